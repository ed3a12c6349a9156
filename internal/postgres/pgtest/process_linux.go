package pgtest

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// dropPrivileges has cmd run as nobody, who is given dir, if this is root: Postgres refuses to run as that. It also
// ends cmd when this process ends.
func dropPrivileges(cmd *exec.Cmd, dir string) error {
	cmd.SysProcAttr = (&syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT})
	if os.Geteuid() != 0 {
		return nil
	}
	uid, gid, err := nobody()
	if err != nil {
		return err
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(dir, uid, gid)
}

// handOver gives a file to the user that Postgres runs as.
func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	uid, gid, err := nobody()
	if err != nil {
		return err
	}
	return os.Chown(path, uid, gid)
}

func nobody() (uid, gid int, err error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return 0, 0, err
	}
	uid, _ = strconv.Atoi(account.Uid) // on Linux they are numbers
	gid, _ = strconv.Atoi(account.Gid)
	return uid, gid, nil
}
