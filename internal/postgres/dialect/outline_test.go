package dialect

import (
	"slices"
	"testing"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/builtin"
	"github.com/freshet/freshet/internal/postgres/pgtest/samples"
	"github.com/freshet/freshet/internal/postgres/types"
)

// A function that is missing from givesNull would get a generated type that is wrong.
func TestGivesNullKnowsEveryFunction(t *testing.T) {
	source, answers := samples.New(1), 0
	for _, o := range builtin.All() {
		if o.Call == nil || o.Result == nil || givesNull(o) {
			continue
		}
		for range 100 {
			args := make(value.Row, len(o.Args))
			for i, typ := range o.Args {
				if typ.Scalar() == builtin.AnyElement {
					typ = map[bool]*types.Type{true: textType, false: types.ArrayOf(textType)}[typ == builtin.AnyElement]
				}
				text := source.Value(typ)
				if typ.Kind.IsInteger() { // a large one may be a size
					text = source.Word("-3 -1 0 1 2 9")
				}
				args[i], _ = typ.Parse(text) // a failure leaves NULL
			}
			if slices.ContainsFunc(args, value.Value.IsNull) {
				continue
			}
			result, err := o.Apply(textType, args)
			if err == nil && result.IsNull() {
				t.Errorf("%s gives NULL for %v", functionName(o), args)
				break
			} else if err == nil {
				answers++
			}
		}
	}
	if answers < 10_000 {
		t.Errorf("only %d calls had an answer", answers)
	}
}
