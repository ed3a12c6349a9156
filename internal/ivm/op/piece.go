package op

import (
	"errors"
	"math"
	"slices"

	"github.com/freshet/freshet/internal/base/align"
	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/ivm/expr"
	"github.com/freshet/freshet/internal/ivm/source"
)

// Piece is the rows of a SELECT that SQLite reruns, once in each step in which one of Triggers pushes anything.
// It keeps them, with an index for each of Paths, and pushes only those that differ from the last run's.
//
// A row is Width columns, a position and a NULL. Positions are numbers with gaps, so a new row seldom moves the others.
type Piece struct {
	// With no SQL it stands for a whole query, which is rerun elsewhere. It has no rows, and a trigger fails it with ErrStale.
	SQL      string
	Args     []expr.Func
	Width    int
	Triggers []Node
	// Guarded means that the first trigger fails if the SQL would never end. It does not read the piece's rows.
	Guarded bool
	// Paths lists those of the piece and of the Workings in its triggers.
	Paths []*Path
	Rank  int
}

// ErrStale ends a dataflow that SQLite has to answer again, outside the step.
var ErrStale = errors.New("something that SQLite reruns has changed")

type piece struct {
	*Piece
	scope    *Scope
	out      Edge
	triggers []Operator
	readers  []Edge
	rows     *source.Set
	cost     int64 // of the last run
	// busy means that a flush is due or under way.
	busy bool
}

// Open implements Node.
func (n *Piece) Open(s *Scope, out Edge) Operator {
	p := &piece{Piece: n, scope: s, out: out, rows: source.NewSet(value.Order{{Column: n.Width}})}
	for _, path := range n.Paths {
		p.rows.Prepare(path.Request())
	}
	if n.Guarded {
		p.triggers = append(p.triggers, n.Triggers[0].Open(s, Edge{To: p}))
	}
	if n.SQL != "" {
		p.rerun()
	}
	resources := s.dataflow.resources
	enclosing := resources.opening
	resources.opening = p
	for _, trigger := range n.Triggers[len(p.triggers):] {
		p.triggers = append(p.triggers, trigger.Open(s, Edge{To: p}))
	}
	resources.opening = enclosing
	return p
}

func (p *piece) addReader(out Edge) { p.readers = append(p.readers, out) }

func (p *piece) Close() {
	for _, trigger := range p.triggers {
		trigger.Close()
	}
}

func (p *piece) measure(m *footprint.Meter) {
	footprint.Of(m, p)
	footprint.Slice(m, p.readers)
	measureAll(m, p.triggers)
	p.rows.Measure(m)
}

func (p *piece) Fetch(req Request, yield func(value.Row) bool) { p.scope.fetchSet(p.rows, req, yield) }

func (p *piece) Push(int, []change.Change) {
	switch {
	case p.SQL == "":
		p.scope.Fail(ErrStale)
	case !p.busy:
		p.busy = true
		p.scope.schedule(p.Rank, p)
	}
}

func (p *piece) flush() {
	changes := p.rerun()
	p.scope.pushToAll(p.readers, changes)
	p.busy = false
	p.scope.push(p.out, changes)
}

// rerun brings the rows up to date, and returns their changes.
func (p *piece) rerun() (changes []change.Change) {
	var before, after []value.Row
	collect := p.scope.collect(&after)
	p.cost = p.scope.query(p.SQL, p.scope.evaluate(p.Args, nil), p.cost, func(row value.Row) bool {
		return collect(widened(row, p.Width+2))
	})
	p.rows.Fetch(new(source.Request), p.scope.collect(&before))
	if p.scope.Err != nil {
		return nil
	}

	kept := p.common(before, after)
	if changes, fits := p.fillGaps(before, after, kept); fits {
		return p.apply(changes)
	}
	changes, _ = p.fillGaps(before, after, nil)
	return p.apply(changes)
}

// query has SQLite run a SELECT on the tables, and returns its cost. expected is that of the last run, or 0.
func (s *Scope) query(sql string, args value.Row, expected int64, yield func(value.Row) bool) (cost int64) {
	if s.Err == nil {
		var err error
		cost, err = s.dataflow.resources.Host.Query(sql, args, expected, func(row value.Row) bool { return s.read() && yield(row) })
		s.afterLeaf(err)
	}
	return cost
}

func (p *piece) apply(changes []change.Change) []change.Change {
	p.scope.keepIn(p.rows, changes, len(p.Paths))
	return changes
}

// keepIn applies changes to a set that has some indexes besides its primary one, and charges for the new rows.
func (s *Scope) keepIn(rows *source.Set, changes []change.Change, indexes int) {
	rows.Apply(changes)
	for _, c := range changes {
		if c.New != nil {
			s.keep(c.New, indexes*EntryBytes)
		}
	}
}

// common pairs the rows that can stay where they are.
func (p *piece) common(before, after []value.Row) []align.Match {
	if len(before) == 0 {
		return nil
	}
	symbols := map[string]int32{}
	spell := func(rows []value.Row) []int32 {
		spelled := make([]int32, len(rows))
		var key []byte
		for i, row := range rows {
			key = key[:0]
			for _, v := range row[:p.Width] {
				key = value.AppendExactKey(key, v)
			}
			symbol, known := symbols[string(key)]
			if !known {
				symbol = int32(len(symbols))
				symbols[string(key)] = symbol
			}
			spelled[i] = symbol
		}
		return spelled
	}
	x, y := spell(before), spell(after)
	return align.Common(x, y, len(symbols))
}

// fillGaps gives positions to the new rows between those that are kept, and returns the changes. Where a gap has as many
// new rows as old ones, they take their places. It reports false if some gap has no room.
func (p *piece) fillGaps(before, after []value.Row, kept []align.Match) (changes []change.Change, fits bool) {
	const widestStep = 1 << 32
	low, was, is := int64(math.MinInt64/2), 0, 0
	for _, next := range append(slices.Clip(kept), align.Match{X: len(before), Y: len(after)}) {
		gone, come, high := before[was:next.X], after[is:next.Y], int64(math.MaxInt64/2)
		if next.X < len(before) {
			high = before[next.X][p.Width].Int()
		}
		step := min((high-low)/int64(len(come)+1), widestStep)
		switch {
		case step == 0 && len(gone) != len(come):
			return nil, false
		case was == 0 && is == 0: // so that there stays room at both ends
			low = min(high-step*int64(len(come)+1), 0)
		}
		for i := range max(len(gone), len(come)) {
			var c change.Change
			if i < len(gone) {
				c.Old = gone[i]
			}
			if i < len(come) {
				c.New = come[i]
				if c.New[p.Width] = value.NewInt(low + step*int64(i+1)); len(gone) == len(come) {
					c.New[p.Width] = c.Old[p.Width]
				}
			}
			changes = appendChange(changes, c.Old, c.New)
		}
		low, was, is = high, next.X+1, next.Y+1
	}
	return changes, true
}
