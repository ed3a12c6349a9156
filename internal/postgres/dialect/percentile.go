package dialect

import (
	"errors"
	"math"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/types"
)

// orderedSet translates an aggregate WITHIN GROUP, as a function of the sorted list of the values that are not NULL.
func (t *translator) orderedSet(name string, a aggregation) *expr {
	if name != "percentile_cont" && name != "percentile_disc" || len(a.args) != 1 || len(a.order) != 1 {
		t.refuse(a.at, "%s() WITHIN GROUP", name)
	}
	x, fraction, float := t.arrayElement(a.order[0].expr), refreshed(a.args[0]), types.Of(types.Float8)
	switch {
	case !fraction.constant && fraction.param == nil || fraction.typ != nil && fraction.typ.Kind == types.Array:
		t.refuse(fraction.at, "%s of a fraction that is computed, or of several", name)
	case name == "percentile_cont" && category(x.typ) != numberCategory:
		t.refuse(x.at, "percentile_cont of the type %s", x.typ)
	case name == "percentile_cont":
		x = t.coerce(x, float)
	}
	present := t.nullTest(x, false)
	if a.filter != nil {
		present = connect("AND", a.filter, present)
	}
	a.filter = present
	continuous := literal(value.NewBool(name == "percentile_cont"))
	sql := callSQL(percentile, t.list(a, x, t.toElement(x)), t.coerce(fraction, float).sql, continuous, descriptor(x.typ.Plain()))
	return derived(sql, x.typ.Plain(), x)
}

// percentileOf takes a sorted array, a fraction, and whether to interpolate.
func percentileOf(t *types.Type, args value.Row) (value.Value, error) {
	values, err := t.Elements(args[0])
	fraction := types.Float(args[1])
	switch {
	case !(fraction >= 0 && fraction <= 1):
		return null, errors.New("percentile value is not between 0 and 1")
	case err != nil || len(values) == 0:
		return null, err
	case !args[2].True():
		return values[max(int(math.Ceil(fraction*float64(len(values))))-1, 0)], nil
	}
	place, part := math.Modf(fraction * float64(len(values)-1))
	if part == 0 {
		return values[int(place)], nil
	}
	low, high := types.Float(values[int(place)]), types.Float(values[int(place)+1])
	return types.NewFloat(low + float64(part*(high-low))), nil // the conversion keeps the two steps from being fused
}
