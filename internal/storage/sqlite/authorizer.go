package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Uses is what the authorizer saw while a statement was compiled, without repeats.
//
// It is not all that the statement reads: SQLite leaves out the columns of USING
// and NATURAL joins. It can also name a view or a CTE as a table.
type Uses struct {
	Reads     []ColumnRead
	Functions []string
	// Views names the views and CTEs through which something was used.
	Views []string
}

// ColumnRead is a use of a column. Column is empty, and Database may be, for a
// table whose rows are only counted.
type ColumnRead struct {
	Database, Table, Column string
}

// authorizerNotes is what the authorizer tells about the statement being compiled.
type authorizerNotes struct {
	savepoint string
	named     bool // savepoint is set; a name may be empty
	// These correct sqlite3_stmt_readonly. PRAGMA optimize writes through statements of
	// its own, and asking for the journal mode uses the instruction that sets it.
	writes, onlyReads bool
	setting           setting
}

// Inspect is Prepare, and also reports what the statement uses.
func (c *Conn) Inspect(sql string) (stmt *Stmt, tail string, uses Uses, err error) {
	c.uses = &uses
	stmt, tail, err = c.prepareMetered(sql)
	c.uses = nil
	return stmt, tail, uses, err
}

// installAuthorizer also makes every statement be compiled again before it next starts.
func (c *Conn) installAuthorizer() {
	lib.Xsqlite3_set_authorizer(c.tls, c.db, callback(onAuthorize), c.self)
}

func onAuthorize(_ *libc.TLS, self uintptr, action int32, first, second, database, view uintptr) int32 {
	c := at[Conn](self)
	if c.uses != nil {
		c.uses.record(action, first, second, database, view)
	}
	switch action {
	case lib.SQLITE_SAVEPOINT:
		c.seen.savepoint = libc.GoString(second)
		c.seen.named = true
	case lib.SQLITE_CREATE_TABLE, lib.SQLITE_CREATE_TEMP_TABLE, lib.SQLITE_CREATE_VTABLE, lib.SQLITE_CREATE_VIEW,
		lib.SQLITE_CREATE_TEMP_VIEW:
		if c.refuseFedName(viewString(first)) {
			return lib.SQLITE_DENY
		}
	case lib.SQLITE_PRAGMA:
		name := strings.ToLower(viewString(first))
		c.seen.writes = c.seen.writes || name == "optimize"
		c.seen.onlyReads = name == "journal_mode" && second == 0
		if c.confined && second != 0 && !slices.Contains(confinedPragmas, name) {
			c.refusal = fmt.Sprintf("PRAGMA %s cannot be set over the network, since it would affect other clients or files", name)
			return lib.SQLITE_DENY
		}
		c.seen.setting.name = strings.Clone(name)
		if second != 0 && (database == 0 || name == "foreign_keys" || strings.EqualFold(viewString(database), "main")) {
			c.seen.setting.literal = value.NewText(viewString(second)).String()
		}
		if c.keepWAL && second != 0 {
			return c.guardWAL(viewString(database), name, viewString(second))
		}
	}
	return lib.SQLITE_OK
}

// confinedPragmas change only the database's content, or last only until the commit.
var confinedPragmas = []string{"application_id", "defer_foreign_keys", "foreign_keys", "incremental_vacuum", "optimize", "user_version"}

// guardWAL judges a pragma here because some take effect as they are compiled.
func (c *Conn) guardWAL(database, name, setting string) int32 {
	switch {
	case name == "wal_autocheckpoint":
		return lib.SQLITE_IGNORE
	case name == "case_sensitive_like" && PragmaBool(setting) == c.library.caseSensitive:
		return lib.SQLITE_IGNORE // or it would replace the program's own like()
	case name == "case_sensitive_like":
		c.refusal = "PRAGMA case_sensitive_like is refused here, since live queries would not follow it: put it in Options.OnConnect"
	case database != "" && !strings.EqualFold(database, "main"):
		return lib.SQLITE_OK
	case name == "journal_mode" && !strings.EqualFold(setting, "wal"):
		c.refusal = fmt.Sprintf("PRAGMA journal_mode = %s is refused: live queries need the database in WAL mode", setting)
	case name == "locking_mode" && strings.EqualFold(setting, "exclusive"):
		c.refusal = "PRAGMA locking_mode = EXCLUSIVE is refused: live queries read through connections of their own"
	default:
		return lib.SQLITE_OK
	}
	return lib.SQLITE_DENY
}

func (u *Uses) record(action int32, first, second, database, view uintptr) {
	switch action {
	case lib.SQLITE_READ:
		u.Reads = appendNew(u.Reads, ColumnRead{libc.GoString(database), libc.GoString(first), libc.GoString(second)})
	case lib.SQLITE_FUNCTION:
		u.Functions = appendNew(u.Functions, libc.GoString(second))
	}
	if view != 0 {
		u.Views = appendNew(u.Views, libc.GoString(view))
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
