package op

import (
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/source"
)

// A changed document reaches a search by a term of its query, which lets it enter. It leaves by its rowid, since the terms
// that it lost are not always known. Each routing key starts with one of these.
const (
	byTerm     = 't'
	byPrefix   = 'p'
	byRowid    = 'r'
	anyRemoval = 'R'
	anyChange  = 'A'
)

// ifNotFresh goes before a key that only a document which is not Fresh has. One that is shows all its terms, so a search
// needs to hear of it by just one that it requires. Any other may have had that term before, and enter by gaining the rest.
const ifNotFresh = "?"

// mostRowids is how many documents a search may have and still be routed by their rowids. One with more looks at every removal.
const mostRowids = 64

// documentKeys gives the routing keys of a changed document.
var documentKeys = &source.DerivedKey{Keys: func(row value.Row, prefix []byte, visit func([]byte)) bool {
	if row[schema.DocumentColumn].IsNull() {
		return false
	}
	visit(append(prefix, anyChange))
	visit(value.Term{}.AppendKey(append(prefix, byRowid), row[schema.DocumentColumn]))
	visitTermKeys(row, prefix, visit)
	if row[schema.FlagsColumn].Int()&schema.Fresh == 0 {
		visitTermKeys(row, append(prefix, ifNotFresh...), visit)
	}
	return true
}}

// visitTermKeys visits the keys for the terms that a document may have gained or lost.
func visitTermKeys(row value.Row, prefix []byte, visit func([]byte)) {
	if row[schema.FlagsColumn].Int()&schema.Removed != 0 {
		visit(append(prefix, anyRemoval))
	}
	last := ""
	for term := range terms.Set(row[schema.TermsColumn].Bytes()).All() {
		key := append(append(prefix, byTerm), term...)
		visit(key)
		key[len(prefix)] = byPrefix
		for n := len(term); n > 0 && (n > len(last) || term[:n] != last[:n]); n-- { // the shorter ones were the last term's
			visit(key[:len(prefix)+1+n])
		}
		last = term
	}
}

func tokenKey(t terms.Token) string {
	if t.Prefix {
		return string(byPrefix) + t.Term
	}
	return string(byTerm) + t.Term
}

func rowidKey(rowid value.Value) string { return string(value.Term{}.AppendKey(nil, rowid)) }

// searchRouting is a search's connections to the router, which stand in for those of its scans.
type searchRouting struct {
	// only is the value of Search.Rowid, or NULL.
	only   value.Value
	tokens []terms.Token
	// negates and unknown are said of its queries: one has a NOT, or its tokens are not known.
	negates, unknown bool
	rare             *rareTerm // nil from when it may be out of date until the next flush

	changes, content searchListener
}

// searchListener passes on to a scan those of the changes that it is offered that may concern a search.
type searchListener struct {
	owner  *search
	target *scan // nil if there is none
	routes [2]source.Route
	keys   []routed
}

func (r *searchRouting) measure(m *footprint.Meter) {
	footprint.Slice(m, r.tokens)
	if footprint.Of(m, r.rare) {
		footprint.Slice(m, r.rare.rowids)
	}
	measureConnections(m, r.changes.keys)
	measureConnections(m, r.content.keys)
}

func (o *search) startRouting() {
	table := o.ChangesScan.Table
	for _, i := range o.Queries {
		if o.Rowid == nil && !o.Ranked {
			found, err := o.scope.dataflow.resources.Host.Terms(table.Virtual.FullText, o.args[i].AsText())
			o.tokens, o.negates, o.unknown = append(o.tokens, found.Tokens...), o.negates || found.Negates, o.unknown || err != nil
		}
	}
	o.changes = searchListener{owner: o, target: o.scope.opened(o.ChangesScan)}
	o.changes.routes[0] = source.Route{Table: table, Derived: documentKeys}
	if o.Content != nil {
		o.content = searchListener{owner: o, target: o.scope.opened(o.ContentScan)}
		rowid := source.RouteTerm{Column: o.ContentRowid, Affinity: value.NumericAffinity}
		o.content.routes = [2]source.Route{{Table: o.ContentScan.Table, Terms: []source.RouteTerm{rowid}}, {Table: o.ContentScan.Table}}
	}
	o.reroute()
}

// reroute makes the connections anew, for the documents that it now has.
func (o *search) reroute() {
	if o.rare == nil {
		o.rare = o.findRareTerm()
	}
	o.rare.grew = false
	rowids, many := value.Row{o.only}, o.rows.Len() > mostRowids
	if o.Rowid == nil {
		rowids = nil
		o.rows.Fetch(new(source.Request), func(row value.Row) bool {
			if !many {
				rowids = append(rowids, row[0])
			}
			return !many
		})
	}
	var contentKeys []string
	for _, rowid := range rowids {
		contentKeys = append(contentKeys, rowidKey(rowid))
	}
	o.changes.connect(0, o.documentKeys(contentKeys, many))
	if many {
		o.content.connect(1, []string{""})
	} else {
		o.content.connect(0, contentKeys)
	}
}

// documentKeys returns the keys by which changed documents are to reach it. held has those of its rowids, unless it has many.
func (o *search) documentKeys(held []string, many bool) (keys []string) {
	if o.Ranked || o.unknown {
		return []string{string(anyChange)}
	}
	if o.rare.routes() { // a document matters only if it has that term, or gains it
		for _, rowid := range o.rare.rowids {
			keys = append(keys, string(byRowid)+rowidKey(value.NewInt(rowid)))
		}
		return append(keys, tokenKey(o.rare.token))
	}
	for _, key := range held {
		keys = append(keys, string(byRowid)+key)
	}
	for _, t := range o.tokens {
		if o.rare.token.Required && t != o.rare.token {
			keys = append(keys, ifNotFresh+tokenKey(t))
		} else {
			keys = append(keys, tokenKey(t))
		}
	}
	if many {
		keys = append(keys, string(anyRemoval))
	} else if o.negates {
		keys = append(keys, ifNotFresh+string(anyRemoval))
	}
	return keys
}

func (l *searchListener) connect(route int, keys []string) {
	if l.target == nil {
		return
	}
	l.target.disconnect()
	l.keys = make([]routed, len(keys))
	for i, key := range keys {
		l.keys[i] = routed{source.Connection{Listener: l, Key: key}, &l.routes[route]}
	}
	l.target.restriction = l
	l.target.connect()
}

func (l *searchListener) connections(visit func(*source.Route, *source.Connection)) {
	eachConnection(l.keys, visit)
}

// Offer implements source.Listener.
func (l *searchListener) Offer(d *source.Delta, position int) {
	o, c, concerns := l.owner, d.Changes[position], false
	if l == &o.content {
		o.eachHeld(c, func(value.Value) { concerns = true })
	} else {
		concerns = o.mayAlter(c.New)
	}
	if concerns {
		l.target.Offer(d, position)
	}
}

// mayAlter reports whether a changed document may enter the search's rows, leave them or change among them.
func (o *search) mayAlter(document value.Row) bool {
	rowid, flags := document[schema.DocumentColumn], document[schema.FlagsColumn].Int()
	if rowid.IsNull() || o.Rowid != nil || o.Ranked || o.unknown {
		o.rare = nil
		return true
	}
	has := terms.Set(document[schema.TermsColumn].Bytes())
	mayEnter := slices.ContainsFunc(o.tokens, has.Matches)
	if flags&schema.Fresh != 0 {
		mayEnter = mayEnter && !slices.ContainsFunc(o.tokens, func(t terms.Token) bool { return t.Required && !has.Matches(t) })
	} else if o.negates && flags&schema.Removed != 0 {
		mayEnter = true
	}
	mayMatch := o.mayHaveRareTerm(rowid.Int(), has)
	return mayMatch && (mayEnter || o.held(rowid) != nil || o.routesAreStale())
}
