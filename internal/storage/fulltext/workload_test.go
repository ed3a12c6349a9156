package fulltext_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

var tokenizers = []string{
	"unicode61", "unicode61 remove_diacritics 0 tokenchars '-' separators 'x'", "ascii", "porter", "porter ascii",
	"trigram", "trigram case_sensitive 1", "trigram remove_diacritics 1",
}

var vocabulary = strings.Fields("a ab abc Abd b run runs running Éte ete été x-ray oxen 7 日本語 near or " + strings.Repeat("long", 12))

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// The kinds of content, as options.
const (
	own               = ""
	external          = "content = t, content_rowid = id"
	contentless       = "content = ''"
	unindexed         = "content = '', contentless_unindexed = 1"
	deletable         = "content = '', contentless_delete = 1"
	deletableAndStore = "content = '', contentless_delete = 1, contentless_unindexed = 1"
)

// workload makes random statements for a table f(a, b, u UNINDEXED).
type workload struct {
	*rand.Rand
	content string
	// unruly adds misuse, partial rollbacks, and the commands that may change anything.
	unruly bool
	secure bool
	rowids []int64

	// What the documents are, and which the transaction wrote. These are right only if the workload is not unruly.
	documents map[int64]string
	written   map[int64]bool
}

func newWorkload(seed uint64) *workload {
	w := &workload{Rand: rand.New(rand.NewPCG(seed, 0)), documents: map[int64]string{}}
	w.content = pick(w.Rand, own, external, external, contentless, unindexed, deletable, deletableAndStore)
	w.unruly, w.secure = w.oneIn(2), w.oneIn(3)
	w.rowids = []int64{0, -1, 1 << 40, -1 << 40}
	if w.content != deletable && w.content != deletableAndStore && w.oneIn(4) {
		w.rowids = append(w.rowids, math.MinInt64+1, math.MaxInt64)
	}
	for i := range pick(w.Rand, 2, 10, 300) {
		w.rowids = append(w.rowids, int64(i+1))
	}
	return w
}

func (w *workload) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *workload) setup() string {
	options := []string{w.content, `tokenize = "` + pick(w.Rand, tokenizers...) + `"`}
	options = append(options, "detail = "+pick(w.Rand, "full", "full", "column", "none"), pick(w.Rand, "", "prefix = '1 2'"))
	if w.content != deletable && w.content != deletableAndStore && w.oneIn(2) {
		options = append(options, "columnsize = 0")
	}
	script := "CREATE VIRTUAL TABLE f USING fts5(a, b, u UNINDEXED, " + strings.Join(options, ", ") + ");\n" +
		"CREATE VIRTUAL TABLE instances USING fts5vocab(f, instance);\n"
	set := func(name string, values ...int) {
		script += fmt.Sprintf("INSERT INTO f(f, rank) VALUES ('%s', %d);\n", name, pick(w.Rand, values...))
	}
	set("pgsz", 32, 40, 64, 200, 4050)
	set("automerge", 0, 2, 4)
	set("crisismerge", 2, 3, 16)
	set("usermerge", 2, 4)
	set("hashsize", 100, 1<<20)
	if w.secure {
		set("secure-delete", 1)
	}
	if w.content == external {
		script += w.triggers()
	}
	return script
}

func (w *workload) triggers() string {
	const (
		add    = "INSERT INTO f(rowid, a, b) VALUES (new.id, new.a, new.b);"
		remove = "INSERT INTO f(f, rowid, a, b) VALUES ('delete', old.id, old.a, old.b);"
	)
	onUpdate, onDelete := remove+add, remove
	if w.unruly {
		onUpdate = pick(w.Rand, onUpdate, add, add+remove, "DELETE FROM f WHERE rowid = old.id;"+add,
			"UPDATE f SET a = new.a, b = new.b WHERE rowid = old.id;")
		onDelete = pick(w.Rand, onDelete, "SELECT 0;", "DELETE FROM f WHERE rowid = old.id;")
	}
	return fmt.Sprintf(`CREATE TABLE t(id INTEGER PRIMARY KEY, a, b, u);
		CREATE TRIGGER i AFTER INSERT ON t BEGIN %s END;
		CREATE TRIGGER u AFTER UPDATE ON t BEGIN %s END;
		CREATE TRIGGER d AFTER DELETE ON t BEGIN %s END;`, add, onUpdate, onDelete)
}

func randomText(r *rand.Rand, words int) string {
	text := make([]string, words)
	for i := range text {
		text[i] = pick(r, vocabulary...)
	}
	return strings.Join(text, " ")
}

// columns returns values for a and b, which have a term under every tokenizer.
func (w *workload) columns() string {
	words := pick(w.Rand, 0, 1, 2, 3, 5)
	if w.oneIn(30) {
		words = 150
	}
	return fmt.Sprintf("'%s', 'w%02d'", randomText(w.Rand, words), w.IntN(40))
}

// transaction returns statements that commit at most once.
func (w *workload) transaction() []string {
	w.written = map[int64]bool{}
	if w.oneIn(3) {
		return []string{w.statement()}
	}
	statements := []string{"BEGIN"}
	for range pick(w.Rand, 1, 2, 4, 8, 30) {
		switch {
		case w.oneIn(8):
			statements = append(statements, pick(w.Rand, "SAVEPOINT x", "SAVEPOINT y"))
		case w.unruly && w.oneIn(6):
			statements = append(statements, pick(w.Rand, "ROLLBACK TO x", "ROLLBACK TO y", "RELEASE x"))
		default:
			statements = append(statements, w.statement())
		}
	}
	if w.unruly && w.oneIn(15) {
		return append(statements, "ROLLBACK")
	}
	return append(statements, "COMMIT")
}

func (w *workload) statement() string {
	switch {
	case w.oneIn(25):
		return "INSERT INTO f(f) VALUES ('optimize')"
	case w.oneIn(12):
		return fmt.Sprintf("INSERT INTO f(f, rank) VALUES ('merge', %d)", pick(w.Rand, -2, -1, 1, 3, 100))
	case w.unruly && w.oneIn(100):
		return "INSERT INTO f(f) VALUES ('" + pick(w.Rand, "rebuild", "delete-all") + "')"
	case w.unruly && w.oneIn(4):
		return w.misuse()
	}
	return w.write()
}

func (w *workload) target() string {
	if w.content == external {
		return "t"
	}
	return "f"
}

// insertion is a REPLACE where a second insert of a rowid would be accepted and then partly hidden by a tombstone. A merge
// that drops the tombstone brings back the first insert's terms, and no event shows that.
func (w *workload) insertion() string {
	if w.content == deletable && w.unruly {
		return "REPLACE"
	}
	return "INSERT"
}

func (w *workload) write() string {
	rowid, other, columns := pick(w.Rand, w.rowids...), pick(w.Rand, w.rowids...), w.columns()
	old, exists := w.documents[rowid]
	_, taken := w.documents[other]
	w.written[rowid] = true
	w.documents[rowid] = columns
	switch {
	case !exists:
		return fmt.Sprintf("%s INTO %s(rowid, a, b) VALUES (%d, %s)", w.insertion(), w.target(), rowid, columns)
	case w.content == contentless || w.content == unindexed:
		delete(w.documents, rowid)
		return fmt.Sprintf("INSERT INTO f(f, rowid, a, b) VALUES ('delete', %d, %s)", rowid, old)
	case w.oneIn(3):
		delete(w.documents, rowid)
		return fmt.Sprintf("DELETE FROM %s WHERE rowid = %d", w.target(), rowid)
	case w.oneIn(4) && (w.content == own || w.content == deletableAndStore):
		w.documents[rowid] = old
		return fmt.Sprintf("UPDATE f SET u = %d WHERE rowid = %d", w.Int64(), rowid)
	case w.oneIn(3) && w.content != external:
		return fmt.Sprintf("REPLACE INTO f(rowid, a, b) VALUES (%d, %s)", rowid, columns)
	case w.oneIn(3) && !taken:
		delete(w.documents, rowid)
		w.written[other] = true
		w.documents[other] = columns
		return fmt.Sprintf("UPDATE OR REPLACE %s SET rowid = %d, (a, b) = (%s) WHERE rowid = %d", w.target(), other, columns, rowid)
	}
	return fmt.Sprintf("UPDATE %s SET (a, b) = (%s) WHERE rowid = %d", w.target(), columns, rowid)
}

// misuse returns a statement that may fail, or leave the index at odds with its content.
func (w *workload) misuse() string {
	rowid, other := pick(w.Rand, w.rowids...), pick(w.Rand, w.rowids...)
	table := pick(w.Rand, "f", w.target())
	insertion := pick(w.Rand, "INSERT", "INSERT OR FAIL", "INSERT OR IGNORE", "REPLACE")
	if w.content == deletable {
		insertion = w.insertion()
	}
	return pick(w.Rand,
		fmt.Sprintf("INSERT INTO f(f, rowid, a, b) VALUES ('delete', %d, %s)", rowid, w.columns()),
		fmt.Sprintf("%s INTO %s(rowid, a, b) VALUES (%d, %s), (%d, %s)", insertion, table, rowid, w.columns(), other, w.columns()),
		fmt.Sprintf("UPDATE %s SET a = iif(rowid < %d, 'oxen', json('')), b = 'ab' WHERE rowid > %d", table, rowid, other),
		fmt.Sprintf("UPDATE OR REPLACE %s SET rowid = %d, (a, b) = (%s) WHERE rowid = %d", table, other, w.columns(), rowid),
		fmt.Sprintf("DELETE FROM %s WHERE rowid %% 5 = %d", table, w.IntN(5)),
	)
}

func (w *workload) writtenRowids() []int64 { return slices.Sorted(maps.Keys(w.written)) }
