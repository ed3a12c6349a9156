package tables

import (
	"fmt"
	"strings"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// The replica's own tables.
const (
	StateTable = "freshet_replica"
	ListTable  = "freshet_table"
)

// Names gives out names that differ even to SQLite, which ignores the case of letters. It holds the folded ones that are taken.
type Names map[string]bool

// Take returns name, with a number if that is needed.
func (taken Names) Take(name string) string {
	free := name
	for n := 2; taken[value.Fold(free)]; n++ {
		free = fmt.Sprint(name, "~", n)
	}
	taken[value.Fold(free)] = true
	return free
}

// tableNames keeps "pg" back, since an index is named table:index, and that must not start with pgschema.Prefix.
func tableNames() Names { return Names{StateTable: true, ListTable: true, "pg": true} }

// columnNames keeps every name of the rowid free, by which a table with no key is changed.
func columnNames() Names {
	taken := Names{}
	for _, name := range schema.RowidNames {
		taken[name] = true
	}
	return taken
}

// ofTable returns a table's name in the replica. It has no colon, as the names of indexes and descriptions do.
func (taken Names) ofTable(r *relation) string {
	name := r.Name
	if r.Schema != "public" {
		name = r.Schema + "." + name
	}
	if strings.HasPrefix(value.Fold(name), "sqlite_") { // which SQLite keeps for itself
		name = "." + name
	}
	return taken.Take(strings.ReplaceAll(name, ":", "_"))
}
