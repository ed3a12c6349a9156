package fulltext_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/terms"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/fulltext"
	"github.com/freshet/freshet/internal/storage/store"
)

var (
	seeds     = flag.Uint64("seeds", 60, "how many random tables each test makes")
	firstSeed = flag.Uint64("first", 0, "the first of those seeds")
)

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed) })
	}
}

// contents is all that a search can tell of a table.
type contents struct {
	positions map[int64]map[terms.Token]string
	stored    map[int64]string
}

func (h *harness) contents() (contents, error) {
	c := contents{positions: map[int64]map[terms.Token]string{}, stored: map[int64]string{}}
	table, conn := h.table.Virtual.FullText, h.session.Conn()
	sql := "SELECT doc, term, 0, group_concat(concat('@', col, offset)) FROM instances GROUP BY doc, term"
	if table.Prefixes != nil && table.Tokenizer[0] != "trigram" { // fts5vocab does not show the prefix indexes
		for _, prefix := range []string{"a", "ab", "ru", "w"} {
			sql += fmt.Sprintf(" UNION ALL SELECT rowid, '%s', 1, 'found' FROM f('%[1]s*')", prefix)
		}
	}
	rows, err := conn.Rows(sql)
	for _, row := range rows {
		rowid := row[0].Int()
		if c.positions[rowid] == nil {
			c.positions[rowid] = map[terms.Token]string{}
		}
		c.positions[rowid][terms.Token{Term: row[1].Bytes(), Prefix: row[2].True()}] = row[3].Bytes()
	}
	if table.StoresContent() {
		for _, row := range h.rows("SELECT * FROM f_content") {
			c.stored[row[0].Int()] = fmt.Sprint([]value.Value(row))
		}
	}
	return c, err
}

// checkRows holds the rows of one commit to what schema.TermsColumn and the flags promise.
func checkRows(before, after contents, documents []fulltext.Document) error {
	rows := map[int64]fulltext.Document{}
	for _, d := range documents {
		if _, repeated := rows[d.Rowid]; repeated {
			return fmt.Errorf("document %d has two rows", d.Rowid)
		}
		rows[d.Rowid] = d
	}
	for _, c := range []contents{before, after} {
		for _, rowid := range slices.AppendSeq(slices.Collect(maps.Keys(c.stored)), maps.Keys(c.positions)) {
			had, has := before.positions[rowid], after.positions[rowid]
			row, ok := rows[rowid]
			if !ok && (before.stored[rowid] != after.stored[rowid] || !maps.Equal(had, has)) {
				return fmt.Errorf("document %d has no row, but went from %v to %v", rowid, had, has)
			}
			for token := range c.positions[rowid] {
				switch {
				case row.Terms.Matches(token):
				case has[token] != "" && had[token] == "":
					return fmt.Errorf("document %d gained %v", rowid, token)
				case has[token] != "" && row.Flags&schema.Fresh != 0:
					return fmt.Errorf("document %d is fresh, and has %v", rowid, token)
				case has[token] != had[token] && row.Flags&schema.Removed == 0:
					return fmt.Errorf("document %d is not removed, and lost or moved %v", rowid, token)
				}
			}
		}
	}
	return nil
}

func TestRandomCommits(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorkload(seed)
		log := []string{w.setup()}
		h := newHarness(t, store.Options{}, log[0])
		fail := func(got taken, problem any) {
			t.Fatalf("%s;\n%v\nrows: %v", strings.Join(log, ";\n"), problem, got)
		}
		before := must(h.contents())
		for range 30 {
			version := h.formatVersion()
			statements := w.transaction()
			for _, sql := range statements {
				log = append(log, sql)
				if err := h.try(sql); err != nil && !w.unruly {
					fail(taken{}, err)
				} else if err != nil && statements[0] == "BEGIN" && (sql == "COMMIT" || !h.session.Conn().InTransaction()) {
					_ = h.try("ROLLBACK") // the error may have done that
					break
				}
			}
			got := h.take()
			after, err := h.contents()
			if err != nil {
				fail(got, err)
			}
			script := strings.Join(statements, " ")
			wipes := strings.Contains(script, "rebuild") || strings.Contains(script, "delete-all")
			// The first secure delete changes the version, even if it is undone.
			upgrades := w.secure && version == 4 && (w.unruly || h.formatVersion() == 5)
			if got.byName || got.unknown && !wipes && !upgrades {
				fail(got, "the rows were given up")
			}
			if !got.unknown {
				if err := checkRows(before, after, got.documents); err != nil {
					fail(got, err)
				}
				if err := w.checkExact(h.table.Virtual.FullText, script, got.documents); err != nil {
					fail(got, err)
				}
			}
			before = after
		}
	})
}

func (h *harness) formatVersion() int64 {
	return h.rows("SELECT v FROM f_config WHERE k = 'version'")[0][0].Int()
}

// checkExact checks that ordinary writes give no more rows than they must, and the flags that they can.
func (w *workload) checkExact(table *schema.FullText, script string, documents []fulltext.Document) error {
	// A 'merge' whose output is merged again at once looks like a flush.
	if w.unruly || w.content != own && strings.Contains(script, "'merge'") {
		return nil
	}
	var rowids []int64
	for _, d := range documents {
		rowids = append(rowids, d.Rowid)
		if table.Content == schema.OwnContent && d.Flags&schema.Fresh == 0 {
			return fmt.Errorf("document %d is not fresh", d.Rowid)
		}
	}
	if !slices.Equal(rowids, w.writtenRowids()) {
		return fmt.Errorf("the documents written were %v", w.writtenRowids())
	}
	return nil
}
