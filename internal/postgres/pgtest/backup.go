package pgtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup stops the server for long enough to copy its files, slots included.
// restore recovers from them once, as from an archive, which starts a new timeline.
func (s *Server) Backup() (restore func() error, err error) {
	return s.backUp("fast", func(data string) error {
		s.settings = append(s.settings, "restore_command=false", "hot_standby=off")
		return os.WriteFile(filepath.Join(data, "recovery.signal"), nil, 0o644)
	})
}

// Snapshot stops the server in a mode of Stop for long enough to copy its files.
// restore puts them back once, as from a snapshot of the disk, which keeps the timeline.
func (s *Server) Snapshot(mode string) (restore func() error, err error) {
	return s.backUp(mode, func(string) error { return nil })
}

// backUp calls prepare with the restored directory before the server starts from it.
func (s *Server) backUp(mode string, prepare func(data string) error) (restore func() error, err error) {
	data, backup := filepath.Join(s.dir, "data"), filepath.Join(s.dir, "backup")
	if err := s.Stop(mode); err != nil {
		return nil, err
	} else if err := copyCluster(data, backup); err != nil {
		return nil, err
	}
	return func() error {
		if err := s.Stop("immediate"); err != nil {
			return err
		} else if err := os.RemoveAll(data); err != nil {
			return err
		} else if err := os.Rename(backup, data); err != nil {
			return err
		} else if err := prepare(data); err != nil {
			return err
		}
		return s.Start()
	}, s.Start()
}

// copyCluster leaves the copy as Postgres demands: its own, and closed to others.
func copyCluster(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return filepath.WalkDir(to, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.IsDir() {
			return errors.Join(os.Chmod(path, 0o700), handOver(path))
		}
		return errors.Join(os.Chmod(path, 0o600), handOver(path))
	})
}
