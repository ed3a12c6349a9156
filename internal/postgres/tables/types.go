package tables

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/types"
)

type pgType struct {
	Schema, Name           string
	Class                  string // as in pg_type.typtype
	Base, Element, Subtype uint32 // of a domain, of an array, and of a range or a multirange
	Modifier               int32
	Collation              uint32
	Delimiter              string
	Labels                 []string
	Stamp                  string // of the Labels
	Fields                 []attribute
	OfTable                bool // it is the type of a relation's rows
	Citext                 bool // it is that of the extension
	OwnJSON, Checked       bool
}

const (
	systemSchema = "pg_catalog"
	noModifier   = -1
)

// resolve returns the type of the values that are declared with a type, a modifier and a collation.
func (c *Catalog) resolve(oid uint32, modifier int32, collation uint32) *types.Type {
	t := c.Types[oid]
	collation = cmp.Or(collation, t.Collation)
	name := t.Schema + "." + t.Name
	switch kind := t.baseKind(); {
	case t.Base != 0:
		return c.resolve(t.Base, max(modifier, t.Modifier), collation)
	case t.Element != 0:
		array := types.ArrayOf(c.resolve(t.Element, modifier, collation))
		if array.Element.Kind == types.Array { // by way of a domain
			return &types.Type{Kind: types.Opaque, Name: name, OwnJSON: true}
		}
		if delimiter := c.Types[t.Element].Delimiter; delimiter != "," {
			array.Delimiter = delimiter
		}
		return array
	case t.Class == "e":
		return &types.Type{Kind: types.Enum, Name: name, Labels: t.Labels, OwnJSON: t.OwnJSON}
	case t.Class == "c":
		record := &types.Type{Kind: types.Record, Name: name}
		for _, a := range t.Fields {
			record.Fields = append(record.Fields, types.Field{Name: a.Name, Type: c.resolve(a.Type, a.Modifier, a.Collation)})
		}
		return record
	case kind == types.Citext:
		return &types.Type{Kind: kind, Collation: c.citextCollation(collation)}
	case kind.IsString():
		return &types.Type{Kind: kind, Modifiers: modifiers(kind, modifier), Collation: c.collation(collation)}
	case kind != "":
		return &types.Type{Kind: kind, Modifiers: modifiers(kind, modifier)}
	}
	return &types.Type{Kind: types.Opaque, Name: name, OwnJSON: t.OwnJSON}
}

// baseKind returns "" unless t is one of types.BaseKinds, and not merely named like one.
func (t pgType) baseKind() types.Kind {
	switch kind := types.Kind(t.Name); {
	case t.Citext:
		return types.Citext
	case t.Schema != systemSchema:
	case t.Name == "name":
		return types.Text
	case types.Of(kind) != nil:
		return kind
	}
	return ""
}

// equals returns the = of a type. That of an extension's is in the type's schema, which is not on a node's search path.
func (c *Catalog) equals(oid uint32) string {
	switch t := c.Types[oid]; {
	case t.Base != 0:
		return c.equals(t.Base)
	case t.Class == "b" && t.Element == 0:
		return "OPERATOR(" + schema.Quote(t.Schema) + ".=)"
	}
	return "="
}

// modifiers unpacks a pg_attribute.atttypmod.
func modifiers(kind types.Kind, packed int32) []int {
	const header, anyPrecision = 4, 0xffff
	switch m := int(packed); {
	case m < 0:
		return nil
	case kind == types.Numeric:
		const scaleBits = 11 // with a sign
		return []int{(m - header) >> 16, int((packed - header) << (32 - scaleBits) >> (32 - scaleBits))}
	case kind == types.Varchar, kind == types.Bpchar:
		return []int{m - header}
	case kind == types.Interval && m&anyPrecision == anyPrecision:
		return []int{m >> 16}
	case kind == types.Interval:
		return []int{m >> 16, m & anyPrecision}
	default:
		return []int{m}
	}
}

// collation takes an OID that the catalog does not list for the database's own.
func (c *Catalog) collation(oid uint32) types.Collation {
	row, named := c.Collations[oid]
	if !named {
		row = c.Collation
	}
	row.Encoding = c.Encoding
	collation := row.Collation()
	collation.Default = !named
	return collation
}

// citextCollation returns the database's own, by which citext lowers its values whatever a column's collation is.
func (c *Catalog) citextCollation(oid uint32) types.Collation {
	collation, own := c.collation(0), c.collation(oid)
	collation.Default = own.Default
	if own != collation {
		collation.Unknown, collation.Nondeterministic = c.Collations[oid].Name, own.Nondeterministic
	}
	return collation
}

// typeStamp returns a text that changes with some types, and with any type inside them.
func (c *Catalog) typeStamp(oids ...uint32) string {
	hash, seen := sha256.New(), map[uint32]bool{0: true}
	for _, oid := range oids {
		c.writeType(hash, oid, seen)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

func (c *Catalog) writeType(w io.Writer, oid uint32, seen map[uint32]bool) {
	if seen[oid] {
		return
	}
	seen[oid] = true
	t := c.Types[oid]
	fmt.Fprintln(w, oid, t.Schema, t.Name, t.Stamp)
	c.writeType(w, cmp.Or(t.Base, t.Element, t.Subtype), seen)
	for _, a := range t.Fields {
		fmt.Fprintln(w, a.Number, a.Name, a.Type)
		c.writeType(w, a.Type, seen)
	}
}

// checked reports whether a cast to a type runs the constraints of a domain.
func (c *Catalog) checked(oid uint32) bool {
	t := c.Types[oid]
	return oid != 0 && (t.Checked || c.checked(cmp.Or(t.Base, t.Element)) ||
		slices.ContainsFunc(t.Fields, func(a attribute) bool { return c.checked(a.Type) }))
}
