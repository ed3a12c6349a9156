package sqlite

import (
	"fmt"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// Fed is a set of tables whose rows live in Go. SQL can read them by name, and not
// write them. Connections call it concurrently, and turn a panic into an error.
type Fed interface {
	// Tables returns the tables, a list that only grows at its end. It is called
	// before each statement is compiled or started, so it must be cheap and never block.
	Tables() []*schema.Table
	// Snapshot returns the newest version. A statement calls it at most once, when it
	// first reads a fed table, and may hold the database's write lock at that time.
	Snapshot() FedData
}

// FedData is one version of every fed table.
type FedData interface {
	// Lookup returns, in the order of the table's identity, the rows whose columns equal
	// values under each term's collation, with no conversion. With no columns it returns
	// all rows. The caller does not modify the result.
	//
	// No value is NULL and no column is repeated. Columns of the identity come first,
	// in its order. Lookup may keep its arguments, but must not modify them.
	Lookup(table *schema.Table, columns value.Order, values value.Row) []value.Row
}

// UseFed makes the statements that start before stop is called read data, in place of
// a Snapshot each. Uses nest: call each stop once, innermost first.
func (c *Conn) UseFed(data FedData) (stop func()) {
	outer := c.fed.data
	c.fed.data = data
	return func() { c.fed.data = outer }
}

// fedState is what a connection knows of its Fed.
type fedState struct {
	source Fed
	tables []*schema.Table // the leading ones of source, which are registered
	data   FedData         // given to UseFed
}

// registerFed catches up with the tables that have been declared since it last ran.
func (c *Conn) registerFed() (err error) {
	if c.fed.source == nil {
		return nil
	}
	defer catch(&err, "list the fed tables")
	for tables := c.fed.source.Tables(); len(c.fed.tables) < len(tables); {
		table := tables[len(c.fed.tables)]
		if err := c.addTable(table.Name, &fedTable{conn: c, table: table}); err != nil {
			return err
		}
		c.fed.tables = append(c.fed.tables, table)
		// A CREATE TABLE that was compiled earlier must be judged again.
		c.installAuthorizer()
	}
	return nil
}

// startFed readies a statement for its first step. A cached one may be recompiled
// there, and find that a view now reads a table that the connection has not met.
func (s *Stmt) startFed() error {
	c := s.conn
	if c.fed.source == nil || s.kind != Other && s.kind != Change {
		return nil
	}
	if err := c.registerFed(); err != nil {
		return err
	}
	if s.renamesTo != "" && c.refuseFedName(s.renamesTo) {
		return &Error{Extended: lib.SQLITE_AUTH, Message: c.refusal, Offset: -1}
	}
	s.fed = c.fed.data
	return nil
}

// fedData returns the version that the running statement reads from start to end.
func (c *Conn) fedData() FedData {
	s := c.stepping
	if s.fed == nil {
		s.fed = c.fed.source.Snapshot()
	}
	return s.fed
}

// refuseFedName reports whether a stored table or view called name would hide a fed table.
func (c *Conn) refuseFedName(name string) bool {
	for _, table := range c.fed.tables {
		if value.Fold(table.Name) == value.Fold(name) {
			c.refusal = fmt.Sprintf("the name %s belongs to a fed table: give the table or view another", schema.Identifier(table.Name))
			return true
		}
	}
	return false
}

// explainFed rewords SQLite's refusal to change a fed table. The authorizer cannot
// give the reason, as SQLite refuses an UPDATE or a DELETE before asking it.
func (c *Conn) explainFed(message string) string {
	for _, table := range c.fed.tables {
		if verb, ok := strings.CutPrefix(message, "table "+table.Name+" may not be "); ok {
			return fmt.Sprintf("table %s may not be %s: it is a fed table, and takes changes only from the program",
				schema.Identifier(table.Name), verb)
		}
	}
	return message
}

// catch, when deferred, turns a panic into an error. One that unwound through the
// library would leave the connection in the middle of an instruction.
func catch(err *error, action string) {
	if cause := recover(); cause != nil {
		*err = &Error{Extended: CodeError, Message: fmt.Sprintf("%s: panic: %v", action, cause), Offset: -1}
	}
}
