package op

import (
	"encoding/binary"

	"github.com/freshet/freshet/internal/base/btree"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
)

// WindowFunction is what a WindowCall computes.
type WindowFunction uint8

// The window functions. Those from FirstValue on read a frame. lag and lead are a FirstValue with a frame of one row.
const (
	RowNumber WindowFunction = iota
	Rank
	DenseRank
	PercentRank
	CumeDist
	Ntile
	FirstValue
	LastValue
	NthValue   // of a frame whose start is Unbounded
	PeerGroups // how many different values of the order the frame has
	Aggregated
)

// WindowCall is one function over the rows of Partitions. Its columns are those of the rows in a partition.
type WindowCall struct {
	Function WindowFunction
	// Aggregate is one of Count to Max, if the function is Aggregated.
	Aggregate Function
	// Arg is the column of the argument, and Default that of the value for an empty frame. Either may be -1.
	Arg, Default int
	Collation    value.Collation
	Frame        Frame
	// Offsets has those of the frame's two bounds, and Number is that of ntile or nth_value. They read no row, and may be nil.
	Offsets [2]expr.Func
	Number  expr.Func

	order   value.Order
	summary btree.Summary[value.Item, frameSummary]
}

// WindowCalls is the calls over one order.
type WindowCalls []*WindowCall

// NewWindowCalls completes some calls, given the order of the rows in a partition without its ties.
func NewWindowCalls(order value.Order, calls []*WindowCall) WindowCalls {
	for _, c := range calls {
		c.order = order
		c.summary.Add, c.summary.Merge = c.add, func(s, later *frameSummary) { c.merge(s, later, 1) }
	}
	return calls
}

// windowCall is a WindowCall with the values of its constants.
type windowCall struct {
	*WindowCall
	offsets [2]value.Value
	number  int
}

// bind evaluates the constants. It leaves to SQLite whatever that would convert or refuse.
func (calls WindowCalls) bind(env *expr.Env) []windowCall {
	constant := func(f expr.Func, least int64, mayBeReal bool) value.Value {
		if f == nil {
			return value.NewInt(0)
		}
		v := f(env, nil)
		if v.Kind() != value.Integer && (v.Kind() != value.Real || !mayBeReal) || v.AsReal() < float64(least) {
			env.Fail(expr.ErrAmbiguous)
		}
		return v
	}
	bound := make([]windowCall, len(calls))
	for i, c := range calls {
		offsets := [2]value.Value{constant(c.Offsets[0], 0, c.Frame.ByValue), constant(c.Offsets[1], 0, c.Frame.ByValue)}
		bound[i] = windowCall{c, offsets, int(constant(c.Number, 1, false).Int())}
	}
	return bound
}

// frameSummary sums up some neighbouring rows. Which fields are in use depends on the call.
type frameSummary struct {
	sum
	best value.Value
	// spellings means that the rows have other values that are equal to best, as 1.0 is to 1.
	spellings   bool
	groups      int
	first, last value.Row
}

func (c *WindowCall) add(s *frameSummary, item value.Item) {
	switch row := item.Row(); {
	case c.Function != Aggregated:
		c.merge(s, &frameSummary{groups: 1, first: row, last: row}, 1)
	case c.Aggregate >= Min:
		c.merge(s, &frameSummary{best: row[c.Arg]}, 1)
	case c.Aggregate != Count:
		s.add(row[c.Arg], 1)
	case !row[c.Arg].IsNull():
		s.values++
	}
}

// invertible reports whether merge takes a sign of -1.
func (c *WindowCall) invertible() bool { return c.Function == Aggregated && c.Aggregate < Min }

func (c *WindowCall) merge(s, later *frameSummary, sign int) {
	switch {
	case c.invertible():
		s.merge(&later.sum, sign)
	case c.Function != Aggregated:
		s.groups += later.groups
		if s.first == nil {
			s.first = later.first
		} else if c.order.Compare(s.last, later.first) == 0 {
			s.groups--
		}
		s.last = later.last
	case !later.best.IsNull():
		order := value.Term{Collation: c.Collation, Desc: c.Aggregate == Max}.Compare(later.best, s.best)
		if s.best.IsNull() || order < 0 {
			s.best, s.spellings = later.best, later.spellings
		} else if order == 0 {
			s.spellings = s.spellings || later.spellings || !value.Identical(s.best, later.best)
		}
	}
}

// slidingFrame is the summary of the last frame, from which that of the next row's is seldom far.
type slidingFrame struct {
	span
	frameSummary
}

func (f *slidingFrame) moveTo(c *WindowCall, rows value.List, next span) *frameSummary {
	switch {
	case next.to < f.to || next.from < f.from || next.from >= f.to || next.from > f.from && !c.invertible():
		*f = slidingFrame{span: span{next.from, next.from}}
	case next.from > f.from:
		var left frameSummary
		c.summary.Fold(&left, rows, f.from, next.from)
		c.merge(&f.frameSummary, &left, -1)
	}
	c.summary.Fold(&f.frameSummary, rows, f.to, next.to)
	f.span = next
	return &f.frameSummary
}

// windowReader computes some calls over one version of one partition. It is quickest when asked for rows in order.
type windowReader struct {
	calls []windowCall
	// frames has two for each call: its own, and one that has the same end and no start.
	frames [][2]slidingFrame
}

func newWindowReader(calls []windowCall) windowReader {
	return windowReader{calls, make([][2]slidingFrame, len(calls))}
}

// extend returns row with the values of the calls at a spot.
func (r windowReader) extend(scope *Scope, row value.Row, s *spot) value.Row {
	extended := widened(row, len(row)+len(r.calls))
	for i := range r.calls {
		extended[len(row)+i] = r.value(&scope.Env, i, s)
	}
	return extended
}

func (r windowReader) value(env *expr.Env, i int, s *spot) value.Value {
	c, n := &r.calls[i], s.rows.Len()
	switch c.Function {
	case PercentRank:
		return value.NewReal(float64(s.peers().from) / float64(max(n-1, 1)))
	case CumeDist:
		return value.NewReal(float64(s.peers().to) / float64(n))
	case Ntile:
		return value.NewInt(int64(tile(s.at, n, c.number)))
	case FirstValue, LastValue, NthValue:
		return c.pick(s)
	case Aggregated:
		return r.aggregate(env, i, s)
	}
	return value.NewInt(int64(r.rank(i, s)))
}

// rank returns the value of a call that counts rows or groups of peers.
func (r windowReader) rank(i int, s *spot) int {
	switch c := &r.calls[i]; c.Function {
	case Rank, PercentRank:
		return s.peers().from + 1
	case CumeDist:
		return s.peers().to
	case DenseRank:
		return r.frames[i][0].moveTo(c.WindowCall, s.rows, span{0, s.peers().from}).groups + 1
	case PeerGroups:
		return r.frames[i][0].moveTo(c.WindowCall, s.rows, c.frame(s)).groups
	}
	return s.at + 1
}

// tile deals n rows into tiles, of which the first have one row more if they do not come out even.
func tile(at, n, tiles int) int {
	size, larger := n/tiles, n%tiles
	if size == 0 || at < larger*(size+1) {
		return at/(size+1) + 1
	}
	return (at-larger)/size + 1
}

func (c *windowCall) pick(s *spot) value.Value {
	frame := c.frame(s)
	at := frame.from + max(c.number-1, 0)
	if c.Function == LastValue {
		at = frame.to - 1
	}
	switch {
	case frame.from <= at && at < frame.to:
		return s.rows.At(at).Row()[c.Arg]
	case c.Default >= 0 && s.row != nil:
		return s.row[c.Default]
	}
	return value.Value{}
}

// summaries returns that of a call's frame, and that of all the rows that SQLite has added up on its way there.
func (r windowReader) summaries(i int, s *spot) (own, passed *frameSummary) {
	c := &r.calls[i]
	frame := c.frame(s)
	if c.Arg < 0 {
		own = &r.frames[i][0].frameSummary
		own.values = int64(frame.to - frame.from)
		return own, own
	}
	own = r.frames[i][0].moveTo(c.WindowCall, s.rows, frame)
	if frame.from == 0 || c.Aggregate == Count || !c.invertible() {
		return own, own
	}
	return own, r.frames[i][1].moveTo(c.WindowCall, s.rows, span{0, frame.to})
}

func (r windowReader) aggregate(env *expr.Env, i int, s *spot) value.Value {
	own, passed := r.summaries(i, s)
	switch f := r.calls[i].Aggregate; {
	case f == Count:
		return value.NewInt(own.values)
	case own.spellings || own != passed && passed.leavesResidue():
		env.Fail(expr.ErrAmbiguous)
		return value.Value{}
	case f >= Min:
		return own.best
	case f == Sum && own.values > 0 && passed.inexact > 0: // once SQLite's sum has seen a REAL, it stays one
		return value.NewReal(own.real())
	default:
		return own.value(env, f)
	}
}

// appendState appends all that the calls' values at a spot come from, with nothing rounded. Take a run of rows with no
// change within their reach. If two versions give its first row one state, and its last row too, no value in it differs.
func (r windowReader) appendState(dst []byte, s *spot) []byte {
	number := func(n int) { dst = binary.AppendVarint(dst, int64(n)) }
	for i := range r.calls {
		switch c := &r.calls[i]; c.Function {
		case FirstValue, LastValue, NthValue:
			frame := c.frame(s)
			number(min(frame.to-frame.from, c.number))
			dst = value.AppendExactKey(dst, c.pick(s))
		case Aggregated:
			own, passed := r.summaries(i, s)
			dst = own.appendState(value.AppendExactKey(dst, own.best))
			for _, flag := range [...]bool{own.spellings, passed.inexact > 0, passed.leavesResidue()} {
				dst = value.AppendExactKey(dst, value.NewBool(flag))
			}
		case PercentRank, CumeDist, Ntile:
			number(s.rows.Len())
			number(r.rank(i, s))
		default:
			number(r.rank(i, s))
		}
	}
	return dst
}
