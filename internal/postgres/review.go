package postgres

import "github.com/freshet/freshet/internal/postgres/tables"

// review makes the changes to the replica's schema that need no copy, or fails with errOutdated.
func (a *applier) review(now *observation) error {
	if now.choice == a.reviewed {
		return nil
	} else if a.source(now.choice) != a.replica.State.Source {
		return errOutdated
	}
	for oid, t := range now.choice.Tables {
		if !t.Continues(a.replica.Tables[oid]) {
			return errOutdated
		}
	}
	for _, t := range a.replica.Tables {
		if now.choice.Withholds(t) != "" { // The next commit may have to wait, and dropGuarded does not.
			return errOutdated
		}
	}
	if err := a.dropOthers(now.choice); err != nil {
		return err
	}
	a.reviewed, a.owners = now.choice, map[uint32]*tables.Table{}
	a.notePending()
	for _, t := range now.choice.Tables {
		a.owners[t.OID] = t
		for _, p := range t.Parts {
			a.owners[p.OID] = t
		}
	}
	return a.describe(nil)
}

// describe stores the reviewed tables, with those of their constraints that hold for the replica's rows, and all descriptions.
// passed, unless it is nil, has the awaited tables.
func (a *applier) describe(passed map[uint32]*tables.Table) error {
	if passed != nil {
		a.awaited = nil
	}
	for oid, t := range a.reviewed.Tables {
		next := t.Following(a.replica.Tables[oid], passed[oid])
		if a.awaited == nil && len(next.Constraints) < len(t.Constraints) {
			a.awaited = a.reviewed
		}
		if err := a.replica.Define(next); err != nil {
			return err
		}
	}
	return a.replica.Describe(a.descriptions())
}

// redescribe brings the descriptions up to date with the rows that are about to be committed.
func (a *applier) redescribe() (err error) {
	changed := false
	if a.replica.Writing() {
		if changed, err = a.replica.ReviewUnreadable(); err != nil {
			return err
		}
	}
	if a.awaited != nil && a.position >= a.watcher.layout.End(a.awaited.LSN) {
		return a.describe(a.awaited.Tables)
	} else if changed {
		return a.describe(nil)
	}
	return nil
}
