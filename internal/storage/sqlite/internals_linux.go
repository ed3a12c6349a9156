package sqlite

import lib "modernc.org/sqlite/lib"

// descriptor returns that of main, which must be one of the system's files, and how many connections of this copy of SQLite
// have that file open.
func (c *Conn) descriptor() (fd, users int32) {
	file := at[lib.TunixFile](c.file)
	return file.Fh, at[lib.TunixInodeInfo](file.FpInode).FnRef
}
