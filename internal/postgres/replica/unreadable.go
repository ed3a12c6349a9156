package replica

import (
	"fmt"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/tables"
	"github.com/freshet/freshet/internal/postgres/types"
)

// A value that cannot be converted is stored as its bytes, in a storage class that its type never has. Its row can then still be
// changed and deleted, and queries are refused only that column, for as long as it has such a value. A partial index finds them.

// Unreadable returns what is stored for such a value. The caller must call MarkUnreadable.
func Unreadable(t *types.Type, raw string) value.Value {
	if t.Kind == types.Bytea {
		return value.NewText(raw)
	}
	return value.NewBlob(raw)
}

func isUnreadable(c tables.Column) string {
	return fmt.Sprintf("typeof(%s) = '%s'", schema.Quote(c.Stored), Unreadable(c.Type, "").Kind())
}

// MarkUnreadable records that a column of one of the Tables may have an Unreadable value.
func (r *Replica) MarkUnreadable(oid uint32, column int) error {
	if slices.Contains(r.Tables[oid].Unreadable, column) {
		return nil
	}
	t := *r.Tables[oid]
	t.Unreadable, r.marked = append(slices.Clip(t.Unreadable), column), true
	r.log.Warn("a column cannot be queried while it has a value that is not valid in UTF-8, or that cannot be read",
		"table", t.Source, "column", t.Columns[column].Name)
	return r.Define(&t)
}

// ReviewUnreadable unmarks the columns that have no such value left. It reports whether any mark has changed, which calls for Describe.
func (r *Replica) ReviewUnreadable() (changed bool, err error) {
	changed, r.marked = r.marked, false
	for _, t := range r.Tables {
		var left []int
		for _, i := range t.Unreadable {
			rows, err := r.query("SELECT 1 FROM " + schema.Quote(t.Name) + " WHERE " + isUnreadable(t.Columns[i]) + " LIMIT 1")
			if err != nil {
				return false, err
			} else if len(rows) > 0 {
				left = append(left, i)
			}
		}
		if len(left) < len(t.Unreadable) {
			next := *t
			next.Unreadable, changed = left, true
			if err := r.Define(&next); err != nil {
				return false, err
			}
		}
	}
	return changed, nil
}
