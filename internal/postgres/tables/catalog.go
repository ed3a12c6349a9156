// Package tables decides, from the catalogs of Postgres, which tables are followed, in what shape, and how all is described to queries.
package tables

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/types"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

var (
	//go:embed catalog.sql
	catalogSQL string
	// FingerprintSQL returns one value, which differs whenever the Catalog may.
	//go:embed fingerprint.sql
	FingerprintSQL string
)

// CatalogSQL returns the query whose one value Parse reads. It has no parameters, since a replication
// connection takes none. With sizes it finds the empty partitions, for which it must lock them for a moment.
func CatalogSQL(publication string, sizes bool) string {
	return strings.NewReplacer("$1", Literal(publication), "$2", strconv.FormatBool(sizes)).Replace(catalogSQL)
}

// Literal returns s as a string of Postgres.
func Literal(s string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(s) + "'"
}

// Catalog is a database's schema at one moment.
type Catalog struct {
	// LSN is past the commit of all that it shows.
	LSN          upstream.LSN
	Role         string // quoted
	User         string
	Encoding     string
	ConfigLoaded string       // when the server last read its configuration
	RolePath     *string      // the search_path that is set for the role or the database
	Schemas      []string     // those that the role may use
	Publication  *Publication // nil if there is none of that name
	Relations    []*relation  // the tables, by OID
	Types        map[uint32]pgType
	Collation    types.CatalogCollation
	Collations   map[uint32]types.CatalogCollation
	Overloads    []overload
	Definitions  map[string]definition
	// Shared is set by the caller if the publication is the one that nodes make, and so not the user's own.
	Shared bool `json:"-"`
	// Texts is set by the caller to those that it has been able to fetch.
	Texts Texts `json:"-"`
	// ServerPath is set by the caller, if it knows that.
	ServerPath *ServerPath `json:"-"`

	byOID map[uint32]*relation
	views []*relation
}

// Publication is what a publication says of all its tables.
type Publication struct {
	OID   uint32
	Stamp string
	// Complete is false if it leaves out inserts, updates, deletes or truncates.
	All, ViaRoot, Complete, Generated bool
}

type relation struct {
	OID                  uint32
	Schema, Name         string
	QuotedSchema, Source string
	Kind                 string // as in pg_class.relkind
	Partitioned, Logged  bool
	Identity             string // as in pg_class.relreplident
	File                 uint32
	Parent               uint32   // of a partition
	Inherits             []uint32 // its Parent, or the tables that it inherits from
	Attached             string
	Empty                bool
	Truncated            bool // its File is known to have begun with no rows
	Rows                 int64
	Owned, Reachable     bool
	Selectable           bool // as a whole, and not only column by column
	RowSecurity          bool // row-level security is on
	Secured              bool // row-level security applies to the role
	Extension            bool
	Entry, SchemaEntry   uint32 // the rows that put it in the publication
	Listed               []int16
	Filtered             bool
	Columns              []attribute
	Unvalidated          []int16 // the columns whose NOT NULL is NOT VALID
	Indexes              []index

	children []*relation // its partitions
	heirs    []*relation // the other tables that inherit straight from it
}

type attribute struct {
	Name              string
	Number            int16
	Type              uint32
	Modifier          int32
	Generated, Stamp  string
	Collation         uint32
	Readable, NotNull bool
}

type index struct {
	OID                           uint32
	Name                          string
	Columns, Options              []int16 // an expression is column 0
	Primary, Deferrable, Identity bool
	Searchable                    bool // it is a B-tree or a hash
	Unique                        bool // at all times, in all rows, and by the equality of its columns
}

// Parse reads the value of CatalogSQL.
func Parse(text []byte) (*Catalog, error) {
	c := &Catalog{byOID: map[uint32]*relation{}}
	if err := json.Unmarshal(text, c); err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	all := c.Relations
	c.Relations = nil
	for _, r := range all {
		if r.Kind == "v" || r.Kind == "m" {
			c.views = append(c.views, r)
		} else {
			c.Relations, c.byOID[r.OID] = append(c.Relations, r), r
		}
	}
	for _, r := range c.Relations {
		for _, oid := range r.Inherits {
			if parent := c.byOID[oid]; parent != nil && oid == r.Parent {
				parent.children = append(parent.children, r)
			} else if parent != nil {
				parent.heirs = append(parent.heirs, r)
			}
		}
	}
	return c, nil
}

func (r *relation) name() pgschema.Name { return pgschema.Name{Schema: r.Schema, Name: r.Name} }

// family returns r and all the partitions under it.
func (r *relation) family() []*relation {
	family := []*relation{r}
	for i := 0; i < len(family); i++ {
		family = append(family, family[i].children...)
	}
	return family
}

// key returns the columns that tell its rows apart in the stream, or nil if there are none or it takes them all.
func (r *relation) key() (names []string) {
	for _, x := range r.Indexes {
		if x.Identity && r.Identity == "i" || x.Primary && !x.Deferrable && r.Identity != "i" {
			for _, number := range x.Columns {
				names = append(names, r.column(number).Name)
			}
		}
	}
	return names
}

func (r *relation) column(number int16) attribute {
	if i := slices.IndexFunc(r.Columns, func(a attribute) bool { return a.Number == number }); i >= 0 {
		return r.Columns[i]
	}
	return attribute{}
}
