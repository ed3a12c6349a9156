package engine

import (
	"math"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/store"
)

// journal holds the steps that some view has yet to catch up on. Nothing in it
// is done for each such view, so a write costs the same however many there are.
type journal struct {
	store   *store.Store
	now     entry // of the step in progress
	entries []entry
	first   int64   // the position of entries[0]
	total   int64   // changes so far, and one more for each entry
	marks   []*mark // in order of position
}

// entry is what one step did.
type entry struct {
	moved   bool // there was a commit
	batch   source.Batch
	derived map[*schema.Table]*source.TableBatch
	bytes   int64 // of the store's budget
}

func (n *entry) find(table *schema.Table) *source.TableBatch {
	if table.Derived {
		return n.derived[table]
	}
	return n.batch.Find(table.Name)
}

// mark is a position in the journal, from which on it is kept.
type mark struct {
	position, total int64
	holders         int
	mayMiss         int64
	spoiled         Reason // why what followed it was not kept, if it was not
}

const unlimited = math.MaxInt64

// hold returns a mark before the step in progress, or else before the next one. It is spoiled once it has missed too many changes.
func (j *journal) hold(mayMiss int64) *mark {
	if n := len(j.marks); n == 0 || j.marks[n-1].position != j.end() || (j.marks[n-1].mayMiss == unlimited) != (mayMiss == unlimited) {
		j.marks = append(j.marks, &mark{position: j.end(), total: j.total})
	}
	m := j.marks[len(j.marks)-1]
	m.holders, m.mayMiss = m.holders+1, max(m.mayMiss, mayMiss)
	return m
}

func (m *mark) share() *mark {
	m.holders++
	return m
}

// release gives up a hold on m, which may be nil.
func (j *journal) release(m *mark) {
	if m != nil {
		if m.holders--; m.holders == 0 {
			j.trim()
		}
	}
}

func (j *journal) end() int64 { return j.first + int64(len(j.entries)) }

// atEnd reports whether nothing has happened since m. No step may be in progress.
func (j *journal) atEnd(m *mark) bool { return m.spoiled == noReason && m.position == j.end() }

// since returns how many changes have been made since m.
func (j *journal) since(m *mark) int64 {
	if m.spoiled != noReason {
		return unlimited
	}
	return j.total - m.total
}

// each visits what has happened since m, which is not spoiled, the step in progress included.
func (j *journal) each(m *mark, visit func(*entry)) {
	for i := range j.entries[m.position-j.first:] {
		visit(&j.entries[m.position-j.first+int64(i)])
	}
	visit(&j.now)
}

// finish ends the step in progress.
func (j *journal) finish() {
	if len(j.marks) == 0 || !j.now.moved && len(j.now.derived) == 0 {
		if j.now.bytes > 0 {
			j.store.Free(j.now.bytes)
		}
		j.now.batch.Reset()
		j.now.moved, j.now.derived, j.now.bytes = false, nil, 0
		return
	}
	j.total++
	for _, t := range j.now.batch.Tables {
		j.total += int64(len(t.Changes))
	}
	for _, t := range j.now.derived {
		j.total += int64(len(t.Changes))
	}
	j.entries, j.now = append(j.entries, j.now), entry{}
	j.trim()
}

// spoil gives up on every mark.
func (j *journal) spoil(why Reason) {
	for _, m := range j.marks {
		m.spoiled = why
	}
	j.trim()
}

// trim drops the oldest marks that are no longer worth keeping, and the entries that only they needed.
func (j *journal) trim() {
	for {
		keep := j.end()
		if len(j.marks) > 0 {
			keep = j.marks[0].position
		}
		for ; j.first < keep; j.first++ {
			j.store.Free(j.entries[0].bytes)
			j.entries[0], j.entries = entry{}, j.entries[1:]
		}
		if len(j.marks) == 0 {
			j.entries, j.marks = nil, nil
			return
		}
		switch m := j.marks[0]; {
		case m.holders == 0 || m.spoiled != noReason:
		case j.since(m) > m.mayMiss:
			m.spoiled = Idled
		case len(j.entries) > 0 && j.store.Queued() > j.store.Budget()/2:
			// The journal shares the budget with the queue. It gives way first, so that a slow view costs the others nothing.
			m.spoiled = Overflow
		default:
			return
		}
		j.marks[0], j.marks = nil, j.marks[1:]
	}
}
