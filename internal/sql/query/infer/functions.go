package infer

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/freshet/freshet/internal/data/typeset"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/sql/sqlexpr"
)

// nullRule says when a function gives NULL.
type nullRule uint8

const (
	never nullRule = iota
	// forNull means if any argument is NULL, and forFirstNull if the first is.
	forNull
	forFirstNull
	// forNullOrBlob adds a BLOB, since SQLite takes an empty one for NULL there.
	forNullOrBlob
	sometimes
)

// signature describes a function whose result does not depend on the types of its arguments.
type signature struct {
	result typeset.Set
	null   nullRule
	// takes has a letter for each argument, of which the last repeats: t for text, i for an integer, r for any number, and - for any value.
	takes string
}

var (
	anyReal = typeset.Of(typeset.Real)
	anyBlob = typeset.Of(typeset.Blob)
	// sizes has the length of any value, and any code point.
	sizes    = typeset.IntegersIn(typeset.Range{Max: 1 << 31})
	letters  = map[byte]typeset.Set{'t': anyText, 'i': sizes, 'r': anyReal}
	storages = typeset.OneOf("null", "integer", "real", "text", "blob")
)

var signatures = func() map[string]signature {
	all := map[string]signature{}
	for names, s := range map[string]signature{
		"lower upper":                {anyText, forNull, "t"},
		"trim ltrim rtrim":           {anyText, forNull, "t"},
		"replace":                    {anyText, forNullOrBlob, "t"},
		"unistr":                     {anyText, forNull, "t"},
		"hex quote unistr_quote":     {anyText, never, "-"},
		"concat":                     {anyText, never, "-"},
		"concat_ws":                  {anyText, forFirstNull, "t-"},
		"char":                       {anyText, never, "i"},
		"soundex":                    {anyText, never, "t"},
		"sqlite_version":             {anyText, never, "-"},
		"typeof":                     {storages, never, "-"},
		"length octet_length":        {sizes, forNull, "-"},
		"instr":                      {sizes, forNull, "t"},
		"unicode":                    {sizes, sometimes, "t"},
		"like glob regexp":           {typeset.Truths, forNull, "t"},
		"zeroblob randomblob":        {anyBlob, never, "i"},
		"unhex":                      {anyBlob, sometimes, "t"},
		"random last_insert_rowid":   {typeset.Of(typeset.Integer), never, "-"},
		"changes total_changes":      {typeset.IntegersIn(rowCounts), never, "-"},
		"pi":                         {typeset.RealsIn(typeset.Range{Min: 3, Max: 4}), never, "-"},
		"json_valid":                 {typeset.Truths, forNull, "-"},
		"json_error_position":        {sizes, forNull, "-"},
		"json_pretty":                {anyText, forFirstNull, "-"},
		"exp pow power mod sqrt":     {anyReal, sometimes, "r"},
		"ln log log2 log10":          {anyReal, sometimes, "r"},
		"degrees radians":            {anyReal, sometimes, "r"},
		"sin cos tan sinh cosh tanh": {anyReal, sometimes, "r"},
		"asin acos atan atan2":       {anyReal, sometimes, "r"},
		"asinh acosh atanh":          {anyReal, sometimes, "r"},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = s
		}
	}
	return all
}()

func (s signature) apply(args []operand) operand {
	for i, x := range args {
		x.usedAs(hinted, letters[s.takes[min(i, len(s.takes)-1)]])
	}
	all := anyOf(args...)
	mayBeNull := s.null == sometimes || s.null == forFirstNull && anyNull(args[0]) ||
		s.null == forNull && all.Has(typeset.Null) || s.null == forNullOrBlob && all.Has(typeset.Null|typeset.Blob)
	return plain(s.result.OrNullIf(mayBeNull))
}

func (w *walker) call(e *ast.FuncCall, s *scope) operand {
	name, library := value.Fold(e.Name.Name), w.schema.conn.Library()
	if e.Over != nil || sqlexpr.IsAggregate(e, library) {
		return w.aggregate(name, e, s)
	} else if name == "iif" || name == "if" {
		return w.branches(asCase(e.Args), s)
	}
	args := w.exprs(e.Args, s)
	if result, isAdded := w.added(name, args); isAdded {
		return result
	}
	switch name {
	case "date", "time", "datetime", "strftime", "timediff", "julianday", "unixepoch":
		return w.timeFunction(name, e, args)
	case "bm25", "highlight", "snippet":
		return w.auxiliary(name, e, args, s)
	}
	if sig, ok := signatures[name]; ok {
		return sig.apply(args)
	} else if strings.HasPrefix(name, "json") {
		return jsonFunction(name, args)
	} else if len(args) == 0 {
		return plain(typeset.Unknown)
	}
	return polymorphic(name, args)
}

// added returns the outcome of a function that the program has added, if name is one.
func (w *walker) added(name string, args []operand) (operand, bool) {
	if w.schema.Dialect != nil {
		sets := make([]typeset.Set, len(args))
		for i, x := range args {
			sets[i] = x.Set
		}
		if result, ok := w.schema.Dialect.Function(name, sets); ok {
			return plain(result), true
		}
	}
	return plain(typeset.Unknown), name != "regexp" && w.schema.conn.Library().Function(name, len(args)) != nil
}

// asCase returns the CASE that iif stands for.
func asCase(args []ast.Expr) *ast.CaseExpr {
	e := &ast.CaseExpr{}
	for pair := range slices.Chunk(args, 2) {
		if len(pair) == 2 {
			e.Whens = append(e.Whens, &ast.CaseWhen{When: pair[0], Then: pair[1]})
		} else {
			e.Else = pair[0]
		}
	}
	return e
}

// polymorphic returns the outcome of a function whose result follows its arguments, of which there are some.
func polymorphic(name string, args []operand) operand {
	x := args[0]
	switch name {
	case "coalesce", "ifnull":
		return coalesce(args)
	case "likely", "unlikely", "likelihood":
		return anyOf(x)
	case "nullif":
		compare(equality, args[:1], args[1:])
		return operand{Set: x.OrNullIf(!apart(x.Set, args[len(args)-1].Set)), expect: x.expect}
	case "min", "max":
		return extreme(name, args)
	case "substr", "substring":
		result := signature{anyText, forNullOrBlob, "ti"}.apply(args)
		if x.Only(typeset.Blob | typeset.Null) {
			return plain(anyBlob.OrNullIf(true))
		}
		return plain(typeset.Union(result.Set, x.Keeping(typeset.Blob)))
	case "printf", "format":
		return signature{anyText, forFirstNull, "t-"}.apply(args)
	case "abs", "round", "sign", "ceil", "ceiling", "floor", "trunc":
		x.usedAs(hinted, anyNumber)
		anyOf(args[1:]...).usedAs(hinted, sizes)
		return plain(rounded(name, x.Set).OrNullIf(anyNull(args...)))
	}
	return plain(typeset.Unknown)
}

// apart reports whether two sets have only numbers, and none in common.
func apart(a, b typeset.Set) bool {
	isNumeric := func(s typeset.Set) bool { return s.Has(typeset.Numbers) && s.Only(typeset.Numbers|typeset.Null) }
	return isNumeric(a) && isNumeric(b) && (a.Bounds().Max < b.Bounds().Min || b.Bounds().Max < a.Bounds().Min)
}

// extreme is min or max of several arguments, which is the usual way to bound a number.
func extreme(name string, args []operand) operand {
	hintAlike(args...)
	result := anyOf(args...)
	if !result.Only(typeset.Numbers|typeset.Null) || result.Listed != nil {
		return result
	}
	allowed := typeset.AllReals
	for _, x := range args {
		if x.Has(typeset.Numbers) && name == "min" {
			allowed.Max = min(allowed.Max, x.Bounds().Max)
		} else if x.Has(typeset.Numbers) {
			allowed.Min = max(allowed.Min, x.Bounds().Min)
		}
	}
	result.Integers, result.Reals = typeset.IntegersIn(result.Integers.Clamp(allowed)).Integers, result.Reals.Clamp(allowed)
	return result
}

// rounded returns the outcome of a function whose result is within 1 of the size of its argument.
func rounded(name string, x typeset.Set) (result typeset.Set) {
	number := numeric(x)
	if number.Kinds == 0 {
		return result
	}
	notNumber := x.Has(typeset.Strings | typeset.Blob)
	reals := around(number.Bounds().Magnitude() + 1)
	switch name {
	case "round":
		return typeset.RealsIn(reals)
	case "sign":
		return typeset.IntegersIn(around(1)).OrNullIf(notNumber)
	case "abs":
		number.Integers, number.Reals = typeset.Range{Max: number.Integers.Magnitude()}, typeset.Range{Max: reals.Max}
		return number
	}
	number.Reals = reals
	return number.OrNullIf(notNumber)
}

// timeFunction gives NULL for a time or a modifier that SQLite cannot read, so only SQLite can tell whether it may.
func (w *walker) timeFunction(name string, e *ast.FuncCall, args []operand) operand {
	first := 0
	if name == "strftime" {
		first = 1
	}
	for i, x := range args {
		if i == first || name == "timediff" {
			x.usedAs(hinted, anyTime)
		} else if _, isComputed := e.Args[i].(*ast.BinaryExpr); !isComputed {
			x.usedAs(hinted, anyText)
		}
	}
	result, seconds := anyText, around(1<<38) // to the year 9999
	switch name {
	case "julianday":
		result = typeset.RealsIn(seconds)
	case "unixepoch":
		result = typeset.Union(typeset.IntegersIn(seconds), typeset.RealsIn(seconds))
	}
	if slices.ContainsFunc(e.Args, func(arg ast.Expr) bool { _, isLiteral := constantOf(arg); return !isLiteral }) {
		return plain(result.OrNullIf(true))
	}
	rows, err := w.schema.conn.Rows("SELECT " + w.text[e.Pos():e.End()])
	return plain(result.OrNullIf(err != nil || rows[0][0].IsNull()))
}

// auxiliary returns the outcome of one of FTS5's functions, whose first argument is the table.
func (w *walker) auxiliary(name string, e *ast.FuncCall, args []operand, s *scope) operand {
	if len(args) == 0 {
		return plain(typeset.Unknown)
	}
	table, _, owner := s.resolve(e.Args[0])
	if table == nil || table.source.rank == nil {
		return plain(typeset.Unknown)
	}
	unmatched := anyNull(w.read(table.source.rank, owner))
	if name == "bm25" {
		weights := anyOf(args[1:]...)
		weights.usedAs(hinted, anyReal)
		if numbers := numeric(weights.Set); numbers.Kinds != 0 && !numbers.Bounds().Within(typeset.Range{Max: 1e9}) {
			return plain(anyReal.OrNullIf(true))
		}
		return plain(typeset.RealsIn(scores).OrNullIf(unmatched))
	}
	signature{takes: "-itt" + map[bool]string{true: "ti"}[name == "snippet"]}.apply(args)
	shown := slices.DeleteFunc(slices.Clone(table.source.columns), func(c *column) bool { return c.hidden })
	if len(args) > 1 && args[1].constant && args[1].Kinds == typeset.Integer && args[1].Integers.Min >= 0 {
		position := int(min(args[1].Integers.Min, float64(len(shown))))
		unmatched = unmatched || position == len(shown)
		shown = shown[position:min(position+1, len(shown))]
	}
	mayBeNull := slices.ContainsFunc(shown, func(c *column) bool { return w.read(c, owner).Has(typeset.Null | typeset.Blob) })
	return plain(anyText.OrNullIf(unmatched || mayBeNull))
}
