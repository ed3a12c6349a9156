package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Backup copies the database, as it is at one commit, to a new file. That appears only when it is whole and on the disk.
// Writers go on meanwhile, and the WAL keeps what they write until it is done.
func (s *Store) Backup(ctx context.Context, path string) error {
	if s.isClosed() {
		return ErrClosed
	} else if !s.intact() {
		return s.Replaced()
	}
	if err := s.backUp(ctx, path); err != nil {
		return fmt.Errorf("back up to %s: %w", path, err)
	}
	return nil
}

func (s *Store) backUp(ctx context.Context, path string) error {
	if path == "" || path == Memory {
		return errors.New("give the name of a new file")
	} else if err := refuseAddress(path); err != nil {
		return err
	}
	// SQLite would apply a -wal or a -journal that was left there to the copy.
	for _, name := range []string{path, path + "-wal", path + "-journal"} {
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s: %w, and a backup never replaces one", filepath.Base(name), fs.ErrExist)
		}
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return fmt.Errorf("directory %s: %w", filepath.Dir(path), cmp.Or(errors.Unwrap(err), err))
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := s.copyTo(ctx, partial.Name()); err != nil {
		return err
	}
	if s.file != nil { // it is no easier to read than the database, and can be restored
		_ = partial.Chmod(s.file.Mode().Perm() | 0o600) // some file systems have no modes
	}
	if err := errors.Join(partial.Sync(), partial.Close(), s.Replaced()); err != nil {
		return err
	}
	// Unlike a rename, a link replaces no file that has appeared meanwhile. But some file systems have none.
	if err = os.Link(partial.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		return errors.Unwrap(err)
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Windows cannot, and need not
		return dir.Close()
	}
	return nil
}

// copyTo uses no pooled reader, since new views would wait for one of those when the WAL is long.
func (s *Store) copyTo(ctx context.Context, path string) error {
	config := s.config()
	config.ReadOnly, config.Fed = true, nil
	from, err := sqlite.Open(s.path, config)
	if err != nil {
		return err
	}
	defer from.Close()
	defer from.Watch(ctx)()
	return from.CopyToFile(path)
}
