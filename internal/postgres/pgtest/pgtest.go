// Package pgtest runs a private Postgres on loopback, for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Password is that of the superuser, postgres.
const Password = "hunter2-of-pgtest"

// ErrNoServer reports that Postgres is not installed.
var ErrNoServer = errors.New("there is no Postgres server binary: " +
	"install one, or set FRESHET_TEST_POSTGRES to the directory that has initdb")

// Server is a cluster of its own, in a temporary directory.
type Server struct {
	Port     int
	bin, dir string
	settings []string
	process  *exec.Cmd
	ended    chan struct{}
}

func findBinaries() (string, error) {
	if dir := os.Getenv("FRESHET_TEST_POSTGRES"); dir != "" {
		return dir, nil
	} else if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // where Debian keeps it
	if len(found) == 0 {
		return "", ErrNoServer
	}
	return filepath.Dir(slices.Max(found)), nil
}

// New makes a cluster and starts it, with logical replication and any other settings, such as "fsync=off".
func New(settings ...string) (_ *Server, err error) {
	s := &Server{settings: append([]string{"wal_level=logical", "listen_addresses=127.0.0.1", "unix_socket_directories="}, settings...)}
	s.bin, err = findBinaries()
	if err != nil {
		return nil, err
	}
	s.Port, err = FreePort()
	if err != nil {
		return nil, err
	}
	s.dir, err = os.MkdirTemp("", "pgtest")
	if err != nil {
		return nil, err
	}
	if err = s.create(); err == nil {
		err = s.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// FreePort returns a port of loopback that nothing listens on.
func FreePort() (int, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}

func (s *Server) create() error {
	passwordFile := filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(Password), 0o644); err != nil {
		return err
	}
	initdb, err := s.serverCommand("initdb", "-U", "postgres", "--pwfile", passwordFile, "-A", "scram-sha-256",
		"-E", "UTF8", "--locale", "C", "--no-sync")
	if err != nil {
		return err
	} else if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	return nil
}

func (s *Server) serverCommand(name string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(filepath.Join(s.bin, name), append([]string{"-D", filepath.Join(s.dir, "data")}, args...)...)
	cmd.Dir = s.dir
	return cmd, dropPrivileges(cmd, s.dir)
}

// Start starts a server that has been stopped, and waits until it answers.
func (s *Server) Start() (err error) {
	args := []string{"-p", fmt.Sprint(s.Port)}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd, err := s.serverCommand("postgres", args...)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stderr = log
	if cmd.Start() != nil {
		return fmt.Errorf("cannot start %s", cmd.Path)
	}
	ended := make(chan struct{})
	s.process, s.ended = cmd, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // its log says why
	}()
	for {
		if _, err := s.Query("postgres", "SELECT 1"); err == nil {
			return nil
		}
		select {
		case <-ended:
			return fmt.Errorf("postgres has ended: %s", s.Log())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Stop shuts the server down in one of the modes of pg_ctl: "fast", or "immediate", which is a crash.
func (s *Server) Stop(mode string) error {
	if s.process == nil {
		return nil
	}
	stop, err := s.serverCommand("pg_ctl", "stop", "-m", mode, "-W")
	if err != nil {
		return err
	} else if out, err := stop.CombinedOutput(); err != nil {
		return fmt.Errorf("pg_ctl: %w: %s", err, out)
	}
	select {
	case <-s.ended:
		s.process = nil
		return nil
	case <-time.After(time.Minute):
		return fmt.Errorf("postgres does not shut down: %s", s.Log())
	}
}

// Close stops the server and deletes its files.
func (s *Server) Close() error { return errors.Join(s.Stop("immediate"), os.RemoveAll(s.dir)) }

// Log returns what the server has logged.
func (s *Server) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log")) // there is none before the first start
	return string(log)
}

// URL returns the superuser's address of a database.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", Password, s.Port, database)
}

// Query runs statements on a connection of their own, and returns the rows of the last, with "|" between values.
func (s *Server) Query(database, sql string) (rows []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.URL(database))
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, v := range row {
			values[i] = string(v)
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return rows, nil
}

// Pgbench returns a command that runs pgbench on a database.
func (s *Server) Pgbench(ctx context.Context, database string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(s.bin, "pgbench"), append(args, s.URL(database))...)
}
