package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// object is a JSON object, or nothing if it is the zero value. Unlike a struct, it matches names by their exact case.
type object []member

type member struct{ name, raw string }

// parseObject splits a valid JSON object.
func parseObject(text gjson.Result) object {
	members := make(object, 0, 4)
	text.ForEach(func(name, v gjson.Result) bool {
		members = append(members, member{wire.ParseString(name.Raw), v.Raw})
		return true
	})
	return members
}

// get returns the JSON of the last member with a name, or "".
func (o object) get(name string) string {
	for _, m := range slices.Backward(o) {
		if m.name == name {
			return m.raw
		}
	}
	return ""
}

// has reports whether a member is given, and is not null.
func (o object) has(name string) bool { return cmp.Or(o.get(name), null) != null }

// text returns a string, which may share the memory of the whole request.
func (o object) text(name string) (s string, ok bool) {
	if raw := o.get(name); strings.HasPrefix(raw, `"`) {
		return wire.ParseString(raw), true
	}
	return "", false
}

type request struct {
	id     string // its JSON, or "" for a notification
	method string
	params object
	// byPosition is set if the params are an array that is not empty, which no method takes.
	byPosition bool
}

const null = "null"

// parseRequest reads valid JSON. An invalid request is always answered, so with an error the id is set.
func parseRequest(raw []byte) (request, error) {
	text := gjson.ParseBytes(raw)
	if !text.IsObject() {
		return request{id: null}, invalidRequest("it must be an object")
	}
	members := parseObject(text)
	r := request{id: members.get("id")}
	version, _ := members.text("jsonrpc")
	method, hasMethod := members.text("method")
	var err error
	switch {
	case strings.IndexAny(r.id, "{[tf") == 0:
		r.id, err = "", invalidRequest(`"id" must be a string, a number or null`)
	case version != "2.0":
		err = invalidRequest(`"jsonrpc" must be "2.0"`)
	case !hasMethod:
		err = invalidRequest(`"method" must be a string`)
	default:
		r.method, err = method, r.setParams(gjson.Parse(members.get("params")))
	}
	if err != nil {
		r.id = cmp.Or(r.id, null)
	}
	return r, err
}

func invalidRequest(fault string) error {
	return Errorf(CodeInvalidRequest, "invalid request: %s", fault)
}

func (r *request) setParams(params gjson.Result) error {
	switch {
	case params.IsObject():
		r.params = parseObject(params)
	case params.IsArray():
		r.byPosition = strings.TrimSpace(params.Raw[1:])[0] != ']'
	case params.Type != gjson.Null:
		return invalidRequest(`"params" must be an object`)
	}
	return nil
}

// require returns a string among the params that the method needs.
func (r request) require(name string) (string, error) {
	if s, ok := r.params.text(name); ok {
		return s, nil
	}
	return "", Errorf(CodeInvalidParams, "invalid params: %s takes an object with the string %q", r.method, name)
}

// statement is SQL or a name, with the values of its parameters.
type statement struct {
	access.Request
	cursor string
}

func queryOf(r access.Request) engine.Query {
	return engine.Query{SQL: r.SQL, Refresh: r.Refresh, Gate: r.Gate}
}

// valueParser reads the valid JSON of one parameter.
type valueParser func(raw string) (value.Value, error)

// parseValue leaves the type to a dialect, which can tell it from the query.
func (c *Conn) parseValue(raw string) (value.Value, error) {
	if c.engine.Dialect() != nil {
		return wire.ParseAsText(raw)
	}
	return wire.ParseValid(raw)
}

func (r request) statement(parse valueParser) (s statement, err error) {
	params := r.params
	sql, hasSQL := params.text("sql")
	name, _ := params.text("name")
	if hasSQL == (name != "") {
		return s, Errorf(CodeInvalidParams, `invalid params: %s takes an object with one of the strings "sql" and "name"`, r.method)
	}
	s.SQL, s.Name = strings.Clone(sql), strings.Clone(name) // a subscription keeps them
	s.Writes = r.method == "exec" || r.method == "mutate"
	s.Args, err = params.args(parse)
	if err != nil {
		return s, err
	}
	if raw := cmp.Or(params.get("refresh"), null); raw != null {
		milliseconds, err := strconv.ParseUint(raw, 10, 32)
		if err != nil || milliseconds == 0 {
			return s, Errorf(CodeInvalidParams, `invalid params: "refresh" must be a positive whole number of milliseconds`)
		}
		s.Refresh = time.Duration(milliseconds) * time.Millisecond
	}
	var isText bool
	if s.cursor, isText = params.text("cursor"); !isText && params.has("cursor") {
		return s, Errorf(CodeInvalidParams, `invalid params: "cursor" must be a string`)
	}
	return s, nil
}

func (o object) args(parse valueParser) (sqlite.Args, error) {
	args, err := parseArgs(gjson.Parse(o.get("params")), parse)
	if err != nil {
		return args, Errorf(CodeInvalidParams, "invalid params: %v", err)
	}
	return args, nil
}

func parseArgs(given gjson.Result, parse valueParser) (args sqlite.Args, err error) {
	switch {
	case given.IsArray():
		given.ForEach(func(_, element gjson.Result) bool {
			var v value.Value
			if v, err = parse(element.Raw); err != nil {
				err = fmt.Errorf("parameter %d: %w", len(args.Positional)+1, err)
			}
			args.Positional = append(args.Positional, v)
			return err == nil
		})
	case given.IsObject():
		for _, m := range parseObject(given) {
			if args.Named == nil {
				args.Named = map[string]value.Value{}
			}
			if args.Named[strings.Clone(m.name)], err = parse(m.raw); err != nil {
				return args, fmt.Errorf("parameter %q: %w", m.name, err)
			}
		}
	case given.Type != gjson.Null:
		err = errors.New(`"params" must be an array or an object`)
	}
	return args, err
}

// result is that of a request. Its functions are called once the whole message has been carried out.
type result struct {
	// failed, if set, returns the error to answer with after all, or nil.
	failed func() error
	append func(dst []byte) []byte
}

var emptyResult = result{append: func(dst []byte) []byte { return append(dst, "{}"...) }}

type response struct {
	id     string
	result result
	err    error
}

func (r response) append(dst []byte) []byte {
	dst = append(append(dst, `{"jsonrpc":"2.0","id":`...), r.id...)
	if r.err == nil && r.result.failed != nil {
		r.err = r.result.failed()
	}
	if r.err == nil {
		return append(r.result.append(append(dst, `,"result":`...)), '}')
	}
	return append(AppendError(append(dst, `,"error":`...), r.err), '}')
}

func appendColumns(dst []byte, columns []wire.Column) []byte {
	dst = appendNames(append(dst, `,"columns":`...), columns)
	if nested := jsonColumns(columns); len(nested) > 0 {
		dst = appendNames(append(dst, `,"json":`...), nested)
	}
	return dst
}

// jsonColumns returns those that hold nested JSON. A client needs them to tell a BLOB from an object that looks like one.
func jsonColumns(columns []wire.Column) (nested []wire.Column) {
	for _, c := range columns {
		if c.JSON {
			nested = append(nested, c)
		}
	}
	return nested
}

func appendNames(dst []byte, columns []wire.Column) []byte {
	dst = append(dst, '[')
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = wire.AppendString(dst, c.Name)
	}
	return append(dst, ']')
}
