package engine

import (
	"cmp"
	"slices"

	"github.com/freshet/freshet/internal/base/footprint"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// ViewInfo describes one view.
type ViewInfo struct {
	ViewReport
	Query
	Args sqlite.Args
	// Mode is empty if the query cannot be prepared.
	Mode string
	Idle bool
	// Bytes is the view's own memory, without its statement's shared subplans.
	Bytes int64
}

// Views returns how many views there are, and describes those with the most subscribers, and then the most work.
func (e *Engine) Views(limit int) (total int, busiest []ViewInfo) {
	type entry struct {
		view        *view
		subscribers int
		work        int64
	}
	var entries []entry
	e.lock.take()
	for _, s := range e.statements {
		for v := range s.views.All() {
			entries = append(entries, entry{v, v.subscriberCount, v.work.Offers + v.work.RowsRead + v.work.Changes})
		}
	}
	e.lock.release()
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.subscribers, a.subscribers), cmp.Compare(b.work, a.work),
			cmp.Compare(a.view.statement.SQL, b.view.statement.SQL), cmp.Compare(a.view.key, b.view.key))
	})
	for _, n := range entries[:min(limit, len(entries))] {
		busiest = append(busiest, e.describe(n.view))
	}
	return len(entries), busiest
}

func (e *Engine) describe(v *view) ViewInfo {
	e.lock.take()
	defer e.lock.release()
	var m footprint.Meter
	v.measure(&m)
	info := ViewInfo{ViewReport: v.report(), Query: v.statement.Query, Args: v.args, Idle: v.subscribers == nil, Bytes: m.Bytes}
	if q := v.statement.query; q != nil {
		info.Mode = q.Mode.String()
	}
	return info
}
