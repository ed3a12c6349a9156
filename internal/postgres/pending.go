package postgres

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/upstream"
)

// The catalog is read ahead of the stream. A view that was replaced may rely on rows that the same migration changed, and show what
// it should hide if it is given earlier ones. So once a description has changed, nothing is committed until the stream has passed the
// catalog that showed it. The same goes for a table's heirs, its generated columns and the search path.

// A commit stops waiting for relations that keep changing once the stream has been overtaken so often, and for so long.
// They are refused until it has caught up with them.
const mostOvertaken, longestOvertaken = 3, 2 * time.Second

// pending tracks the descriptions that are ahead of the rows in the replica's open transaction.
type pending struct {
	// relations has how far the stream must get for each of them, and path has that for the search path.
	relations map[pgschema.Name]upstream.LSN
	path      upstream.LSN
	// until is where they are looked at again.
	until     upstream.LSN
	began     time.Time
	overtaken int
	// refusing is set while the relations are described as unavailable.
	refusing bool
}

// meanings is the part of the descriptions that decides which rows and values a name stands for.
type meanings struct {
	relations map[pgschema.Name]string // "" for one that is unavailable
	path      []string
}

func meaningOf(r *pgschema.Relation) string {
	if r.Unavailable != "" {
		return ""
	}
	// Constraints wait on their own, and hold up no commit.
	plain := *r
	plain.Primary, plain.Unique, plain.Columns = nil, nil, slices.Clone(r.Columns)
	for i := range plain.Columns {
		plain.Columns[i].NotNull = false
	}
	text, _ := json.Marshal(plain) // it has only strings and numbers
	return string(text)
}

func (m *meanings) add(description any) {
	switch d := description.(type) {
	case *pgschema.Relation:
		m.relations[d.Name] = meaningOf(d)
	case *pgschema.Database:
		m.path = d.SearchPath
	}
}

// loadMeanings starts from the descriptions that the replica has, which are right for its rows.
func (a *applier) loadMeanings() error {
	stored, err := a.replica.Descriptions()
	a.meanings = meanings{relations: map[pgschema.Name]string{}}
	a.pending.relations = map[pgschema.Name]upstream.LSN{}
	for _, description := range stored {
		a.meanings.add(description)
	}
	return err
}

// notePending finds the descriptions that the reviewed catalog has changed. A refusal is right for any rows, and so does not wait.
func (a *applier) notePending() {
	next := meanings{relations: map[pgschema.Name]string{}}
	for _, description := range a.reviewed.Descriptions {
		next.add(description)
	}
	for _, t := range a.reviewed.Tables {
		next.add(t.Following(a.replica.Tables[t.OID], nil).Description())
	}
	lsn := a.watcher.layout.End(a.reviewed.LSN)
	for name, meaning := range next.relations {
		if meaning != "" && meaning != a.meanings.relations[name] {
			a.pending.relations[name] = lsn
		}
	}
	for name, meaning := range a.meanings.relations {
		// The name of one that has gone may now stand for another, further along the search path.
		if _, exists := next.relations[name]; !exists && meaning != "" {
			a.pending.relations[name] = lsn
		}
	}
	if !slices.Equal(next.path, a.meanings.path) {
		a.pending.path = lsn
	}
	a.meanings = next
}

// settlePending reports whether the descriptions may be committed with the rows as they are. The stream must have reached until.
func (a *applier) settlePending(ctx context.Context) (bool, error) {
	p := &a.pending
	maps.DeleteFunc(p.relations, func(_ pgschema.Name, lsn upstream.LSN) bool { return lsn <= a.position })
	last := p.path
	for _, lsn := range p.relations {
		last = max(last, lsn)
	}
	if p.until == 0 {
		p.began, p.overtaken = time.Now(), 0
	} else {
		p.overtaken++
	}
	tooLong := p.overtaken >= mostOvertaken && time.Since(p.began) > longestOvertaken && p.path <= a.position
	if last > a.position && !tooLong {
		p.until = last
		return false, a.hasten(ctx, last)
	}
	p.until = 0
	if !p.refusing && len(p.relations) == 0 {
		return true, nil
	}
	p.refusing = len(p.relations) > 0
	return true, a.describe(nil)
}

// descriptions returns what the replica is to store beside those of its tables, or in their place.
func (a *applier) descriptions() map[string]any {
	if !a.pending.refusing {
		return a.reviewed.Descriptions
	}
	all := maps.Clone(a.reviewed.Descriptions)
	for name := range a.pending.relations {
		const reason = "a migration is changing it: try again"
		all[pgschema.RelationView(name)] = &pgschema.Relation{Name: name, Unavailable: reason, Passing: true}
	}
	return all
}

// hasten makes sure that the stream gets to an LSN soon. A quiet server may not flush its log for many seconds.
func (a *applier) hasten(ctx context.Context, lsn upstream.LSN) error {
	if lsn <= max(a.hastened, a.watcher.latest.Load().Sendable) || a.commits != a.feed.commits.Load() {
		return nil
	}
	a.hastened = lsn
	a.watcher.connMu.Lock()
	defer a.watcher.connMu.Unlock()
	_, err := mark(ctx, a.watcher.conn)
	return err
}
