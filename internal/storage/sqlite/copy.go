package sqlite

import (
	"cmp"
	"errors"

	lib "modernc.org/sqlite/lib"
)

// CopyToFile copies one snapshot of main, page by page, to a new or empty file, and does not sync that. Unlike
// VACUUM INTO it keeps the rowids, and needs none of the functions and collations that the schema names.
func (c *Conn) CopyToFile(path string) error {
	to, err := Open(path, Config{})
	if err != nil {
		return err
	}
	if err = to.Exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF"); err == nil {
		err = c.copyTo(to)
	}
	return errors.Join(err, to.Close())
}

func (c *Conn) copyTo(to *Conn) error {
	const pagesPerStep = 1024
	// With no snapshot, each commit between two steps would start the copy again.
	if err := c.Exec("BEGIN; PRAGMA schema_version"); err != nil {
		return err
	}
	backup := lib.Xsqlite3_backup_init(c.tls, to.db, to.main, c.db, c.main)
	if backup == 0 {
		return errors.Join(to.failure(lib.Xsqlite3_errcode(to.tls, to.db)), c.Exec("COMMIT"))
	}
	code := int32(lib.SQLITE_OK)
	for code == lib.SQLITE_OK && c.Interrupted() == nil {
		code = lib.Xsqlite3_backup_step(c.tls, backup, pagesPerStep)
	}
	lib.Xsqlite3_backup_finish(c.tls, backup) // which repeats the code of the last step
	err := c.Interrupted()
	if err == nil && code != lib.SQLITE_DONE {
		err = codeError(c.tls, code)
	}
	return cmp.Or(err, c.Exec("COMMIT"))
}
