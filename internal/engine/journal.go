package engine

import (
	"math"
	"slices"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/ivm/source"
	"github.com/freshet/freshet/internal/storage/store"
)

// journal keeps the changes of past steps for as long as some view has yet to catch up on them. Such a view holds a
// mark in it. The journal does no work for each view, so a write costs the same however many are behind.
type journal struct {
	store   *store.Store
	now     entry // the step in progress
	entries []entry
	first   int64   // the position of entries[0]
	total   int64   // changes so far, and one more for each entry
	marks   []*mark // in order of position
}

// entry is what one step did.
type entry struct {
	moved   bool // there was a commit
	ticked  bool // some statement's clock moved
	batch   source.Batch
	lost    Reason                               // why the batch may lack rows, unless they overflowed
	derived map[*schema.Table]*source.TableBatch // the output of shared subplans
	bytes   int64                                // how much of the store's budget the batch uses
}

func (n *entry) find(table *schema.Table) *source.TableBatch {
	if table.Derived {
		return n.derived[table]
	}
	return n.batch.Find(table.Name)
}

// mark is a position in the journal. The entries after it are kept until it is released or lost.
type mark struct {
	position, total int64
	refs            int
	maxMissed       int64  // the mark is lost once more changes than this have followed it
	lost            Reason // why the entries after it were dropped, if they were
}

const unlimited = math.MaxInt64

// newMark returns a mark before the step in progress, or else before the next step. The caller releases it. Callers at
// one position share a mark, unless only one of them has a limit.
func (j *journal) newMark(maxMissed int64) *mark {
	n := len(j.marks)
	reusable := n > 0 && j.marks[n-1].position == j.end() &&
		(j.marks[n-1].maxMissed == unlimited) == (maxMissed == unlimited)
	if !reusable {
		j.marks = append(j.marks, &mark{position: j.end(), total: j.total})
	}
	m := j.marks[len(j.marks)-1]
	m.refs = m.refs + 1
	m.maxMissed = max(m.maxMissed, maxMissed)
	return m
}

// markLike returns a mark at m, or before the step in progress if that is nil. It is lost once the steps after this one have made
// some number of changes.
func (j *journal) markLike(m *mark, maxMissed int64) *mark {
	for _, t := range j.now.batch.Tables {
		maxMissed += int64(len(t.Changes))
	}
	if m == nil {
		return j.newMark(maxMissed)
	} else if m.lost != noReason {
		return m.ref()
	}
	like := &mark{position: m.position, total: m.total, refs: 1, maxMissed: maxMissed + j.since(m)}
	j.marks = slices.Insert(j.marks, slices.Index(j.marks, m)+1, like)
	return like
}

// ref adds a reference to m, which the caller releases.
func (m *mark) ref() *mark {
	m.refs++
	return m
}

// release drops a reference to m, which may be nil.
func (j *journal) release(m *mark) {
	if m != nil {
		m.refs--
		if m.refs == 0 {
			j.trim()
		}
	}
}

func (j *journal) end() int64 { return j.first + int64(len(j.entries)) }

// atEnd reports whether nothing has happened since m. No step may be in progress.
func (j *journal) atEnd(m *mark) bool { return m.lost == noReason && m.position == j.end() }

// since returns how many changes have been made since m.
func (j *journal) since(m *mark) int64 {
	if m.lost != noReason {
		return unlimited
	}
	return j.total - m.total
}

// each visits the entries since m, including the step in progress. m must not be lost.
func (j *journal) each(m *mark, visit func(*entry)) {
	for i := range j.entries[m.position-j.first:] {
		visit(&j.entries[m.position-j.first+int64(i)])
	}
	visit(&j.now)
}

// finish ends the step in progress.
func (j *journal) finish() {
	if len(j.marks) == 0 || !j.now.moved && !j.now.ticked && len(j.now.derived) == 0 {
		if j.now.bytes > 0 {
			j.store.Free(j.now.bytes)
		}
		j.now.batch.Reset()
		j.now = entry{batch: j.now.batch}
		return
	}
	j.total++
	for _, t := range j.now.batch.Tables {
		j.total += int64(len(t.Changes))
	}
	for _, t := range j.now.derived {
		j.total += int64(len(t.Changes))
	}
	j.entries = append(j.entries, j.now)
	j.now = entry{}
	j.trim()
}

// abandonMarks makes every mark lost, so the views that hold them are built again instead of catching up.
func (j *journal) abandonMarks(why Reason) {
	for _, m := range j.marks {
		m.lost = why
	}
	j.trim()
}

// trim drops the oldest marks that are no longer worth retention, and the entries that only they needed.
func (j *journal) trim() {
	for {
		keep := j.end()
		if len(j.marks) > 0 {
			keep = j.marks[0].position
		}
		for ; j.first < keep; j.first++ {
			j.store.Free(j.entries[0].bytes)
			j.entries[0] = entry{}
			j.entries = j.entries[1:]
		}
		if len(j.marks) == 0 {
			j.entries, j.marks = nil, nil
			return
		}
		switch m := j.marks[0]; {
		case m.refs == 0 || m.lost != noReason:
		case j.since(m) > m.maxMissed:
			m.lost = Idled
		case len(j.entries) > 0 && j.store.Queued() > j.store.Budget()/2:
			// The journal shares its budget with the store's queue. It gives way first, so that a slow view costs the
			// others nothing.
			m.lost = Overflow
		default:
			return
		}
		j.marks[0] = nil
		j.marks = j.marks[1:]
	}
}
