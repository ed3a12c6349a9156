package freshet

import "github.com/freshet/freshet/internal/storage/sqlite"

// Work counts what keeping queries current has cost, in units that do not depend on the machine.
type Work struct {
	// Offers counts the times that a changed row was taken to a view.
	Offers int64 `json:"offers"`
	// Fetches counts requests for rows of a table.
	Fetches int64 `json:"fetches"`
	// RowsRead counts the rows that they yielded.
	RowsRead int64 `json:"rowsRead"`
	// VMSteps counts the instructions that SQLite ran for them, and for reruns.
	VMSteps int64 `json:"vmSteps"`
	// Changes counts the changes that operators passed to one another.
	Changes int64 `json:"changes"`
}

// Reason is why a result was computed afresh. Later releases may add more.
type Reason string

// The reasons.
const (
	// ReasonRerun is the normal cost of a query whose mode is Recompute, or of one with a large piece that SQLite reruns:
	// something that it reads changed.
	ReasonRerun Reason = "rerun"
	// ReasonTick is the end of a [Refresh] interval, for a query in which only SQLite reads the time.
	ReasonTick Reason = "tick"
	// ReasonIdle is a return to a view that missed many writes while it had no subscriber.
	ReasonIdle Reason = "idle"
	// ReasonCost is a commit whose changes would have cost more than starting again.
	ReasonCost Reason = "cost"
	// ReasonMemory is a view that outgrew Options.MaxViewBytes, and each rerun that follows from that.
	ReasonMemory Reason = "memory"
	// ReasonOverflow is a commit whose rows were not kept, as when it exceeds Options.DeltaBudget.
	ReasonOverflow Reason = "overflow"
	// ReasonSchema is a change to the definition or the indexes of a table or view that the query reads.
	ReasonSchema Reason = "schema"
	// ReasonForeign is a commit that did not go through this DB, and whose rows could not be found in the WAL.
	ReasonForeign Reason = "foreign"
	// ReasonReferral is data on which only SQLite can rule, such as a sum that may overflow.
	ReasonReferral Reason = "referral"
	// ReasonFailure is an error in an operator. If the query itself does not fail, it is a bug in Freshet, and is
	// logged.
	ReasonFailure Reason = "failure"
	// ReasonUnreadable is a failure to read the database.
	ReasonUnreadable Reason = "unreadable"
	// ReasonRetry is another try of a query that had run out of time or memory.
	ReasonRetry Reason = "retry"
)

// Stats counts what a DB has done since it was opened, and what it holds now.
type Stats struct {
	Work Work `json:"work"`
	// Steps counts the times that the views moved to a new version. One step may take several commits.
	Steps int64 `json:"steps"`
	// SharedSteps counts the times that the part of a query which all its views share was advanced.
	SharedSteps int64 `json:"sharedSteps"`
	// Prepared counts the times that a query was parsed and planned.
	Prepared int64 `json:"prepared"`
	// Builds counts the results computed afresh. Rebuilds counts those that were not a view's first.
	Builds   int64            `json:"builds"`
	Rebuilds map[Reason]int64 `json:"rebuilds"`
	// Patches counts the patches computed.
	Patches int64 `json:"patches"`
	// ForeignCommits counts the commits that did not go through this DB. UntracedCommits counts those of them whose changes to
	// some subscribed table could not be found row by row.
	ForeignCommits  int64 `json:"foreignCommits"`
	UntracedCommits int64 `json:"untracedCommits"`

	// Queries is the number of distinct texts in use, and Views the number with distinct arguments, idle ones included.
	Queries       int `json:"queries"`
	Views         int `json:"views"`
	IdleViews     int `json:"idleViews"`
	Subscriptions int `json:"subscriptions"`

	// SQLiteUnbounded says that the process used modernc.org/sqlite before its first Open, which is too late to bound the memory
	// that SQLite takes to compile a query or to build a row.
	SQLiteUnbounded bool `json:"sqliteUnbounded,omitempty"`
}

// Stats returns the counts so far. It does not wait for queued commits to be taken.
func (db *DB) Stats() Stats {
	s := db.engine.Stats().Report()
	return Stats{
		Work: Work(s.Work), Steps: s.Steps, SharedSteps: s.SharedSteps, Prepared: s.Prepared,
		Builds: s.Builds, Rebuilds: byReason(s.Rebuilds), Patches: s.Patches, SQLiteUnbounded: !sqlite.HeapIsBounded(),
		ForeignCommits: s.ForeignCommits, UntracedCommits: s.UntracedCommits,
		Queries: s.Queries, Views: s.Views, IdleViews: s.IdleViews, Subscriptions: s.Subscriptions,
	}
}

func byReason(counts map[string]int64) map[Reason]int64 {
	typed := make(map[Reason]int64, len(counts))
	for reason, n := range counts {
		typed[Reason(reason)] = n
	}
	return typed
}

// SubscriptionStats counts what has been done for a subscription's view, which
// it shares with all that have the same query and arguments.
type SubscriptionStats struct {
	Work Work `json:"work"`
	// Steps counts the steps that brought the view a change.
	Steps    int64            `json:"steps"`
	Rebuilds map[Reason]int64 `json:"rebuilds"`
	// Subscriptions is how many share the view, this one included.
	Subscriptions int `json:"subscriptions"`
}

// Stats returns the counts so far, which are zero once s is closed.
func (s *Subscription) Stats() SubscriptionStats {
	v := s.subscriber.Load().Stats()
	return SubscriptionStats{Work: Work(v.Work), Steps: v.Steps, Rebuilds: byReason(v.Rebuilds), Subscriptions: v.Subscriptions}
}

// Footprint is bytes of memory, counted from the structures themselves, so the same state always
// gives the same count. Whatever is shared counts once, in the first field that has it.
// Prepared plans and SQLite's own caches are left out.
type Footprint struct {
	// Tables is the DB's fed tables, what it has indexed of a database in memory, and its map of the pages that others write.
	Tables int64 `json:"tables"`
	// Shared is the state that all the views of a query share.
	Shared int64 `json:"shared"`
	// Views is each view's own state, its result, and the results retained for resuming.
	Views int64 `json:"views"`
	// Subscriptions is the subscriptions themselves, and the older results that slow ones hold.
	Subscriptions int64 `json:"subscriptions"`
}

// Footprint measures all subscriptions and idle views. It takes time in proportion to the bytes.
func (db *DB) Footprint() Footprint { return Footprint(db.engine.Footprint()) }

// Footprint measures s as though it were the only subscription.
func (s *Subscription) Footprint() Footprint { return Footprint(s.subscriber.Load().Footprint()) }
