package rpc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/serve/receipt"
	"github.com/freshet/freshet/internal/sql/plan"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

type explanation struct {
	Mode      plan.Mode  `json:"mode"`
	Operators []operator `json:"operators"`
}

// operator describes one operator of a plan to the inspector. Its ID is its position in the explanation.
type operator struct {
	ID      int       `json:"id"`
	Name    string    `json:"name"`
	Detail  string    `json:"detail"`
	Mode    plan.Mode `json:"mode"`
	Reason  string    `json:"reason"`
	State   string    `json:"state"`
	Indexes []string  `json:"indexes"`
	Inputs  []int     `json:"inputs"`
}

// add lists o and then its inputs, and returns the ID of o.
func (e *explanation) add(o *plan.Operator) int {
	id := len(e.Operators)
	e.Operators = append(e.Operators, operator{
		ID: id, Name: o.Name, Detail: o.Detail, Mode: o.Mode, Reason: o.Reason, State: o.State,
		Indexes: append([]string{}, o.Indexes...), Inputs: make([]int, len(o.Inputs)),
	})
	inputs := e.Operators[id].Inputs
	for i, input := range o.Inputs {
		inputs[i] = e.add(input)
	}
	return id
}

func (c *Conn) explain(r request) (result, error) {
	stmt, err := r.statement(c.parseValue)
	if err = cmp.Or(c.trust(r), err); err != nil {
		return result{}, err
	}
	granted, err := c.admit(stmt.Request)
	if err != nil {
		return result{}, err
	} else if len(stmt.Args.Positional)+len(stmt.Args.Named) == 0 {
		granted.Args = sqlite.Args{} // claims alone would be too few
	}
	root, err := c.engine.Explain(c.ctx, queryOf(granted), granted.Args)
	if err != nil {
		return result{}, err
	}
	e := explanation{Mode: root.Worst()}
	e.add(root)
	return encoded(e)
}

// stats counts for the database, or for the subscription that the request names.
func (c *Conn) stats(r request) (result, error) {
	if err := c.trust(r); err != nil {
		return result{}, err
	}
	if r.params.get("subscription") == "" {
		return encoded(measured[engine.Report]{c.engine.Stats().Report(), c.engine.Footprint()})
	}
	s, err := c.subscription(r)
	if err != nil {
		return result{}, err
	} else if s.member == nil {
		return result{}, s.err
	}
	return encoded(measured[engine.ViewReport]{s.member.Stats(), s.member.Footprint()})
}

type measured[T any] struct {
	Stats     T                `json:"stats"`
	Footprint engine.Footprint `json:"footprint"`
}

type viewInfo struct {
	SQL     string          `json:"sql"`
	Name    string          `json:"name"`
	Params  json.RawMessage `json:"params"`
	Refresh int64           `json:"refresh"`
	Mode    string          `json:"mode"`
	Idle    bool            `json:"idle"`
	Bytes   int64           `json:"bytes"`
	engine.ViewReport
}

func (c *Conn) views(r request) (result, error) {
	if err := c.trust(r); err != nil {
		return result{}, err
	}
	limit := uint16(100)
	if raw := r.params.get("limit"); raw != "" && json.Unmarshal([]byte(raw), &limit) != nil {
		return result{}, Errorf(CodeInvalidParams, `invalid params: views takes an object, whose "limit" is a whole number up to 65535`)
	}
	names := map[string]string{}
	for _, e := range c.entries() {
		if names[e.SQL] = e.Name; e.Gate != nil {
			names[e.Gate.Check], names[e.Gate.Open], names[e.Gate.Shut] = e.Name, e.Name, e.Name
		}
	}
	total, busiest := c.engine.Views(int(limit))
	views := make([]viewInfo, len(busiest))
	for i, v := range busiest {
		views[i] = viewInfo{v.SQL, names[v.SQL], argsJSON(v.Args), v.Refresh.Milliseconds(), v.Mode, v.Idle, v.Bytes, v.ViewReport}
	}
	return encoded(map[string]any{"total": total, "views": views})
}

// argsJSON gives an array, or if there are names an object, in which ?1 stands for the first by position.
func argsJSON(args sqlite.Args) json.RawMessage {
	var list []json.RawMessage
	byName := map[string]json.RawMessage{}
	for i, v := range args.Positional {
		list = append(list, wire.AppendValue(nil, v, false))
		byName["?"+strconv.Itoa(i+1)] = list[i]
	}
	for name, v := range args.Named {
		byName[name] = wire.AppendValue(nil, v, false)
	}
	var shown any = list
	if len(args.Named) > 0 {
		shown = byName
	}
	text, _ := json.Marshal(shown) // wire writes valid JSON
	return text
}

type nameInfo struct {
	Name    string   `json:"name"`
	SQL     string   `json:"sql"`
	Kind    string   `json:"kind"`
	Public  bool     `json:"public"`
	Params  []string `json:"params"`
	Refresh int64    `json:"refresh"`
}

func (c *Conn) names(r request) (result, error) {
	if err := c.trust(r); err != nil {
		return result{}, err
	}
	names := []nameInfo{}
	for _, e := range c.entries() {
		info := nameInfo{Name: e.Name, SQL: e.SQL, Kind: "query", Public: e.Public, Params: []string{}, Refresh: e.Refresh.Milliseconds()}
		if e.Writes {
			info.Kind = "mutation"
		}
		for _, param := range e.Params {
			if !access.IsClaim(param) {
				info.Params = append(info.Params, param)
			}
		}
		names = append(names, info)
	}
	return encoded(map[string]any{"names": names})
}

// tableLister is a dialect that knows the tables of a replica as its queries do.
type tableLister interface {
	Tables(conn *sqlite.Conn, visit func(label, sql string)) error
}

type tableInfo struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

func (c *Conn) tables(r request) (result, error) {
	if err := c.trust(r); err != nil {
		return result{}, err
	}
	dialect, tables := "sqlite", []tableInfo{}
	add := func(label, sql string) { tables = append(tables, tableInfo{label, sql}) }
	err := c.engine.Inspect(c.ctx, func(conn *sqlite.Conn, _ *catalog.Catalog) error {
		if lister, ok := c.engine.Dialect().(tableLister); ok {
			dialect = "postgres"
			return lister.Tables(conn, add)
		}
		rows, err := conn.Rows(`SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
			AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow') ORDER BY name`)
		for _, row := range rows {
			if name := row[0].AsText(); !receipt.IsTable(name) {
				add(name, schema.Quote(name))
			}
		}
		return err
	})
	if err != nil {
		return result{}, err
	}
	return encoded(map[string]any{"dialect": dialect, "tables": tables})
}

func (c *Conn) entries() []*named.Entry {
	if c.pass == nil {
		return nil
	}
	return c.pass.Names.Entries
}

func encoded(v any) (result, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return result{append: func(dst []byte) []byte { return append(dst, bytes.TrimSuffix(out.Bytes(), []byte("\n"))...) }}, err
}
