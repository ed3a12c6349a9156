// Package catalog reads a database's schema.
package catalog

import (
	"maps"
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/pages"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Catalog is the schema at one version. It is safe for concurrent use.
type Catalog struct {
	Version int64
	// UTF8 is false for a UTF-16 database, whose text SQLite sorts differently.
	UTF8 bool

	options Options
	rows    []value.Row        // of sqlite_schema
	objects map[string]*Object // by folded name
	roots   map[int64]*Object  // by the root page of the table or of an index on it
}

// Options say what a database has besides its stored schema.
type Options struct {
	// InMemory means that the stored tables are mirrored in memory.
	InMemory bool
	// Fed, if set, returns the fed table with a folded name, or nil.
	Fed func(name string) *schema.Table
}

// Object is a table or a view. Catalogs share it for as long as its definition, its indexes and its root page stay the same.
type Object struct {
	Name string
	Kind Kind
	SQL  string

	root     int64
	indexes  map[string]string // their definitions, by name
	inMemory bool
	loading  sync.Mutex
	table    *schema.Table
	layout   *pages.Layout
}

// Kind says what an Object is.
type Kind uint8

// The kinds of object.
const (
	Table Kind = iota
	Fed
	View
	Virtual
	Internal // written by SQLite itself, with no hook to tell
)

// Load reads the schema that conn is pinned at. It takes what has not changed from known, which may be nil, and returns
// known itself if that is everything.
func Load(conn *sqlite.Conn, known *Catalog, options Options) (*Catalog, error) {
	rows, err := conn.Rows("SELECT * FROM pragma_schema_version, pragma_encoding")
	if err != nil {
		return nil, err
	}
	c := &Catalog{Version: rows[0][0].Int(), UTF8: rows[0][1].Bytes() == "UTF-8", options: options}
	rows, err = conn.Rows(`SELECT type, tbl_name, coalesce(rootpage, 0), coalesce(sql, ''), tbl_name LIKE 'sqlite\_%' ESCAPE '\', name
		FROM main.sqlite_schema WHERE type <> 'trigger' ORDER BY type = 'index'`)
	if err != nil {
		return nil, err
	}
	// The version alone cannot tell one file from another that has been copied over it.
	c.rows = rows
	if known != nil && known.Version == c.Version && known.UTF8 == c.UTF8 && slices.EqualFunc(known.rows, rows, sameRow) {
		return known, nil
	}
	c.objects = map[string]*Object{}
	c.roots = map[int64]*Object{}
	for _, row := range rows {
		kind, name, root := row[0].AsText(), row[1].AsText(), row[2].AsInt()
		if kind != "index" {
			o := &Object{Name: name, SQL: row[3].AsText(), root: root, indexes: map[string]string{}, inMemory: options.InMemory}
			switch {
			case kind == "view":
				o.Kind = View
			case root == 0:
				o.Kind = Virtual
			case row[4].True():
				o.Kind = Internal
			}
			c.objects[value.Fold(name)] = o
		} else if o := c.objects[value.Fold(name)]; o != nil {
			o.indexes[row[5].AsText()] = row[3].AsText()
		}
	}
	if known != nil {
		c.share(known)
	}
	for _, row := range rows {
		if root := row[2].AsInt(); root != 0 {
			c.roots[root] = c.Find(row[1].AsText())
		}
	}
	return c, nil
}

func (c *Catalog) share(known *Catalog) {
	for name, o := range c.objects {
		old := known.objects[name]
		if old != nil && old.Name == o.Name && old.SQL == o.SQL && old.root == o.root && maps.Equal(old.indexes, o.indexes) {
			c.objects[name] = old
		}
	}
}

// Agrees reports whether a name means the same stored table or view in another catalog, or none in both.
func (c *Catalog) Agrees(other *Catalog, name string) bool {
	name = value.Fold(name)
	return c.objects[name] == other.objects[name]
}

func sameRow(a, b value.Row) bool { return slices.EqualFunc(a, b, value.Identical) }

// Find returns the object of that name, or nil.
func (c *Catalog) Find(name string) *Object {
	name = value.Fold(name)
	if o := c.objects[name]; o != nil || c.options.Fed == nil {
		return o
	}
	if t := c.options.Fed(name); t != nil {
		return &Object{Name: t.Name, Kind: Fed, table: t}
	}
	return nil
}

// Owner returns the table that the b-tree at a root page belongs to, or nil.
func (c *Catalog) Owner(root int64) *Object { return c.roots[root] }

// Table describes an object whose Kind is Table, Fed or Virtual, always by the same pointer. For a virtual table it
// describes the rows that stand for its changes. conn must be pinned at the catalog's version.
func (o *Object) Table(conn *sqlite.Conn) (*schema.Table, error) {
	o.loading.Lock()
	defer o.loading.Unlock()
	if o.table == nil && o.Kind == Virtual {
		var err error
		if o.table, err = describeVirtual(conn, o); err != nil {
			return nil, err
		}
	}
	if o.table == nil {
		table, err := describe(conn, o)
		if err != nil {
			return nil, err
		}
		table.FindStored()
		table.InMemory = o.inMemory
		o.table = table
	}
	return o.table, nil
}

// Describes reports whether Table has returned table.
func (o *Object) Describes(table *schema.Table) bool {
	o.loading.Lock()
	defer o.loading.Unlock()
	return o.table == table
}
