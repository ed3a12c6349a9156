package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// object is a JSON object. Unlike a struct, it matches names by their exact case.
type object map[string]json.RawMessage

func (o object) text(name string) (s string, ok bool) {
	raw := o[name]
	return s, len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &s) == nil
}

type request struct {
	id     json.RawMessage // nil for a notification
	method string
	params object // nil if there are none
	// byPosition is set if the params are an array that is not empty, which no method takes.
	byPosition bool
}

var null = json.RawMessage("null")

// parseRequest reads valid JSON. An invalid request is always answered, so with an error the id is set.
func parseRequest(raw []byte) (request, error) {
	var members object
	if json.Unmarshal(raw, &members) != nil || members == nil {
		return request{id: null}, Errorf(CodeInvalidRequest, "invalid request: it must be an object")
	}
	r, params := request{id: members["id"]}, members["params"]
	version, _ := members.text("jsonrpc")
	method, hasMethod := members.text("method")
	var fault string
	switch {
	case r.id != nil && slices.Contains([]byte("{[tf"), r.id[0]):
		r.id, fault = nil, `"id" must be a string, a number or null`
	case version != "2.0":
		fault = `"jsonrpc" must be "2.0"`
	case !hasMethod:
		fault = `"method" must be a string`
	case params != nil && !slices.Contains([]byte("{[n"), params[0]):
		fault = `"params" must be an object`
	default:
		r.method = method
		if params != nil && json.Unmarshal(params, &r.params) != nil {
			r.byPosition = bytes.TrimSpace(params[1:])[0] != ']'
		}
		return r, nil
	}
	if r.id == nil {
		r.id = null
	}
	return r, Errorf(CodeInvalidRequest, "invalid request: %s", fault)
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

func queryOf(r access.Request) engine.Query { return engine.Query{SQL: r.SQL, Refresh: r.Refresh} }

func (r request) statement() (s statement, err error) {
	params := r.params
	sql, hasSQL := params.text("sql")
	name, _ := params.text("name")
	if hasSQL == (name != "") {
		return s, Errorf(CodeInvalidParams, `invalid params: %s takes an object with one of the strings "sql" and "name"`, r.method)
	}
	s.SQL = sql
	s.Name = name
	s.Writes = r.method == "exec"
	s.Args, err = params.args()
	if err != nil {
		return s, err
	}
	var milliseconds *uint32
	if raw := params["refresh"]; raw != nil && (json.Unmarshal(raw, &milliseconds) != nil || milliseconds != nil && *milliseconds == 0) {
		return s, Errorf(CodeInvalidParams, `invalid params: "refresh" must be a positive whole number of milliseconds`)
	} else if milliseconds != nil {
		s.Refresh = time.Duration(*milliseconds) * time.Millisecond
	}
	if raw := params["cursor"]; raw != nil && json.Unmarshal(raw, &s.cursor) != nil {
		return s, Errorf(CodeInvalidParams, `invalid params: "cursor" must be a string`)
	}
	return s, nil
}

func (o object) args() (sqlite.Args, error) {
	args, err := parseArgs(o["params"])
	if err != nil {
		return args, Errorf(CodeInvalidParams, "invalid params: %v", err)
	}
	return args, nil
}

func parseArgs(raw json.RawMessage) (args sqlite.Args, err error) {
	var (
		positional []json.RawMessage
		named      object
	)
	if raw != nil && json.Unmarshal(raw, &positional) != nil && json.Unmarshal(raw, &named) != nil {
		return args, errors.New(`"params" must be an array or an object`)
	}
	for i, raw := range positional {
		v, err := wire.ParseValue(raw)
		if err != nil {
			return args, fmt.Errorf("parameter %d: %w", i+1, err)
		}
		args.Positional = append(args.Positional, v)
	}
	if len(named) > 0 {
		args.Named = make(map[string]value.Value, len(named))
		for _, name := range slices.Sorted(maps.Keys(named)) {
			args.Named[name], err = wire.ParseValue(named[name])
			if err != nil {
				return args, fmt.Errorf("parameter %q: %w", name, err)
			}
		}
	}
	return args, nil
}

// result is that of a request. Its functions are called once the whole message has been carried out.
type result struct {
	// failed, if set, returns the error to answer with after all, or nil.
	failed func() error
	append func(dst []byte) []byte
}

var emptyResult = result{append: func(dst []byte) []byte { return append(dst, "{}"...) }}

type response struct {
	id     json.RawMessage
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
