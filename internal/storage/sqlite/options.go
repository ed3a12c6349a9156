package sqlite

import (
	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// setOption sets one of the on-or-off options of sqlite3_db_config.
// If that is a change, every statement is compiled again before it next starts.
func (c *Conn) setOption(option int32, on bool) { c.dbConfig(option, libc.Bool32(on)) }

func (c *Conn) option(option int32) bool { return c.dbConfig(option, -1) }

// dbConfig returns the option's state afterwards. It fails only for an option that SQLite does not know.
func (c *Conn) dbConfig(option, setting int32) bool {
	state := c.out + 2*pointerSize // after the two arguments
	lib.Xsqlite3_db_config(c.tls, c.db, option, libc.VaList(c.out, setting, state))
	return *at[int32](state) != 0
}
