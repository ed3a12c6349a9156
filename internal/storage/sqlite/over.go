package sqlite

import (
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/data/value"
)

const (
	rowsName  = "sqlite_freshet_rows"
	rowsWidth = 512
)

// Over runs a SELECT that reads table as "sqlite_freshet_rows", and returns all its rows.
//
// The rows are scanned in order, and a rowid is an index into table. The columns
// are c0 to c511, with no type and the BINARY collation; those past the end of a
// row are NULL. Values lose their JSON subtype on the way in and on the way out.
func (c *Conn) Over(sql string, args value.Row, table []value.Row) ([]value.Row, error) {
	if c.lent == nil {
		lent := new(lentRows)
		if err := c.addTable(rowsName, lent); err != nil {
			return nil, err
		}
		c.lent = lent
	}
	c.lent.rows = table
	defer func() { c.lent.rows = nil }()
	return c.Rows(sql, args...)
}

// lentRows is the table of the running Over.
type lentRows struct {
	rows []value.Row
}

func (*lentRows) declaration() string {
	columns := make([]string, rowsWidth)
	for i := range columns {
		columns[i] = fmt.Sprint("c", i)
	}
	return "CREATE TABLE x(" + strings.Join(columns, ", ") + ")"
}

// choose leaves SQLite's default, which is a full scan.
func (*lentRows) choose(uintptr) {}

func (l *lentRows) read(int, []uintptr) ([]value.Row, error) { return l.rows, nil }
