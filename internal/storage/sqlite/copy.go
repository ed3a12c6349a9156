package sqlite

import (
	"cmp"
	"errors"

	lib "modernc.org/sqlite/lib"
)

// CopyTo copies one snapshot of main, page by page, over that of another connection. Unlike
// VACUUM INTO it keeps the rowids, and needs none of the functions and collations that the schema names.
func (c *Conn) CopyTo(to *Conn) error {
	const pagesPerStep = 1024
	// With no snapshot, each commit between two steps would start the copy again.
	if err := c.Exec("BEGIN; PRAGMA schema_version"); err != nil {
		return err
	}
	backup := lib.Xsqlite3_backup_init(c.tls, to.db, to.mainName(), c.db, c.mainName())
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
