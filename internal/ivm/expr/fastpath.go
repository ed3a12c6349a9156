package expr

import (
	"github.com/freshet/freshet/internal/data/value"
)

// fastPath evaluates a function for its usual arguments. SQLite is asked about any others, one call at a time, so errors
// and rare forms need no second implementation.
type fastPath struct {
	// eval reports false if SQLite has to be asked. It must not keep args.
	eval func(args value.Row) (value.Value, bool)
	// usual holds arguments that eval accepts. The last one repeats.
	usual value.Row
}

var (
	usualJSON     = value.Row{value.NewText("{}"), value.NewText("$")}
	usualDate     = value.Row{value.NewInt(2_451_545), value.NewText("+0 days")} // valid as a Julian day and as Unix time
	usualStrftime = append(value.Row{value.NewText("%Y")}, usualDate...)
	usualPrintf   = value.Row{value.NewText("%s")}
)

var fastPaths = map[string]fastPath{
	"->":                {arrowJSON, usualJSON},
	"->>":               {arrowValue, usualJSON},
	"json_extract":      {jsonExtract, usualJSON},
	"json_type":         {jsonType, usualJSON},
	"json_valid":        {jsonValid, usualJSON},
	"json_array_length": {jsonArrayLength, usualJSON},
	"jsonb":             {toJSONB, usualJSON},
	"jsonb_extract":     {jsonbExtract, usualJSON},

	"date":      {dateFunction(formatDate), usualDate},
	"time":      {dateFunction(formatTime), usualDate},
	"datetime":  {dateFunction(formatDateTime), usualDate},
	"julianday": {dateFunction(julianDay), usualDate},
	"unixepoch": {dateFunction(unixEpoch), usualDate},
	"strftime":  {strftime, usualStrftime},

	"printf": {printf, usualPrintf},
	"format": {printf, usualPrintf},
}

func hasFastPath(name string) bool { return fastPaths[name].eval != nil }

// FastPathCovers reports whether a function has a fast path that accepts the constants among args, and so may be a Call.
// With one such as 'localtime', SQLite would be asked about every row, and the plan should say so.
func FastPathCovers(name string, args []*Expr) bool {
	f, found := fastPaths[name]
	if !found {
		return false
	}
	values := make(value.Row, len(args))
	for i, arg := range args {
		values[i] = f.usual[min(i, len(f.usual)-1)]
		if arg.Op == Const {
			values[i] = arg.Value
		}
	}
	_, ok := f.eval(values)
	return ok
}

func (c compiler) fastCall(e *Expr) Func {
	eval, ask := fastPaths[e.Name].eval, hostFunction(e)
	return c.costlyCall(e, func(env *Env, args value.Row) value.Value {
		// Whether a long result is too big is left to SQLite.
		if v, ok := eval(args); ok && (v.Kind() < value.Text || int64(len(v.Bytes())) < env.maxLength()) {
			return v
		}
		return ask(env, args)
	})
}
