package pages

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/freshet/freshet/internal/data/change"
)

const testPageSize = 512

// sample is a database whose WAL has some commits, and has had no checkpoint.
type sample struct {
	file, wal []byte
	from, to  Position
}

var sampleTrees = []Tree{{Root: 2}, {Root: 3, WithoutRowid: true}}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newSample(t testing.TB) sample {
	path := filepath.Join(t.TempDir(), "test.db")
	db := must(sql.Open("sqlite", path))
	defer db.Close()
	db.SetMaxOpenConns(1)
	must(db.Exec(`PRAGMA page_size = 512; PRAGMA synchronous = OFF; CREATE TABLE a (k, v); CREATE TABLE b (k PRIMARY KEY, v) WITHOUT ROWID;
		WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s LIMIT 90)
		INSERT INTO a SELECT i, printf('%.*c', iif(i % 30, i, 1200), 'x') FROM s;
		INSERT INTO b SELECT * FROM a; PRAGMA journal_mode = WAL;
		UPDATE a SET v = 1.5 WHERE k = 7`))
	s := sample{file: must(os.ReadFile(path)), wal: must(os.ReadFile(path + "-wal"))}
	s.from = s.seal()
	for _, table := range []string{"a", "b"} {
		must(db.Exec(`DELETE FROM ` + table + ` WHERE k BETWEEN 40 AND 55; UPDATE ` + table + ` SET v = v || 'y' WHERE k IN (8, 30);
			INSERT INTO ` + table + ` VALUES (100, zeroblob(700))`))
	}
	s.wal = must(os.ReadFile(path + "-wal"))
	s.to = s.seal()
	return s
}

// seal gives each frame the checksum that its content calls for, and returns the position after the last.
func (s sample) seal() Position {
	at := Position{Salt: [8]byte(s.wal[walHeaderSalt:]), BigEndian: s.wal[3]&1 == 1, PageSize: testPageSize, Usable: testPageSize}
	at.Checksum, at.Pages = checksumAt(s.wal[walHeaderChecksum:]), uint32(len(s.file)/testPageSize)
	for ; frameOffset(at.Frames+1, testPageSize) < int64(len(s.wal)); at.Frames++ {
		frame := s.wal[frameOffset(at.Frames+1, testPageSize):][:frameHeaderSize+testPageSize]
		at.Checksum = addChecksum(addChecksum(at.Checksum, frame[:frameSalt], at.BigEndian), frame[frameHeaderSize:], at.BigEndian)
		binary.BigEndian.PutUint32(frame[frameChecksum:], at.Checksum[0])
		binary.BigEndian.PutUint32(frame[frameChecksum+4:], at.Checksum[1])
		if pages := binary.BigEndian.Uint32(frame[frameCommit:]); pages != 0 {
			at.Pages, at.Commits = min(pages, 1000), at.Commits+1
		}
	}
	return at
}

func (s sample) ReadFile(into []byte, offset int64) error { return readAt(s.file, into, offset) }

func (s sample) ReadWAL(into []byte, offset int64) error { return readAt(s.wal, into, offset) }

func (s sample) Checkpoints() ([8]byte, uint32) { return s.to.Salt, 0 }

func readAt(data, into []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(bytes.NewReader(data), offset, int64(len(into))), into)
	return err
}

// damaged returns a copy in which each four bytes of damage have changed one: three say where, and one how.
func (s sample) damaged(damage []byte) sample {
	all := append(bytes.Clone(s.file), s.wal...)
	for ; len(damage) >= 4; damage = damage[4:] {
		all[int(binary.BigEndian.Uint32(damage)>>8)%len(all)] ^= damage[3]
	}
	s.file, s.wal = all[:len(s.file)], all[len(s.file):]
	return s
}

func (s sample) tracker(scanned bool) *Tracker {
	t := new(Tracker)
	t.Reset(s.from)
	t.Track(sampleTrees)
	if scanned {
		t.Scan(s, mostBytes)
	}
	return t
}

// addDamage seeds a fuzz test, mostly in the first bytes of pages and frames, which say where everything else is.
func addDamage(f *testing.F, s sample) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		var damage []byte
		for range 1 + r.IntN(3) {
			at := r.IntN(len(s.file)/testPageSize) * testPageSize
			if r.IntN(2) == 0 {
				at = len(s.file) + int(frameOffset(1+r.Uint32N(s.to.Frames), testPageSize))
			}
			at += r.IntN([]int{48, testPageSize}[r.IntN(2)])
			damage = binary.BigEndian.AppendUint32(damage, uint32(at<<8|1+r.IntN(255)))
		}
		f.Add(damage)
	}
}

func FuzzDamageGivesTheRightRowsOrNone(f *testing.F) {
	s := newSample(f)
	want := map[uint32]Change{}
	for _, c := range s.tracker(true).Advance(s, s.to) {
		if want[c.Root] = c; c.Lost || len(c.Removed) != 18 || len(c.Added) != 3 {
			f.Fatalf("with no damage, tree %d lost %d rows and gained %d", c.Root, len(c.Removed), len(c.Added))
		}
	}
	addDamage(f, s)
	f.Fuzz(func(t *testing.T, damage []byte) {
		changes := s.tracker(true).Advance(s.damaged(damage), s.to)
		for _, c := range changes {
			if !c.Lost && !reflect.DeepEqual(c, want[c.Root]) {
				t.Errorf("tree %d has other rows", c.Root)
			}
		}
		if len(changes) != len(sampleTrees) {
			t.Errorf("%d trees have changed", len(changes))
		}
	})
}

// Here the checksums and the map vouch for whatever is there, as if the writer had gone wrong.
func FuzzMalformedPagesLeaveASoundMap(f *testing.F) {
	s := newSample(f)
	addDamage(f, s)
	layout := Layout{Fields: []Field{{Column: 0}, {Column: 1, Real: true}}, Width: 2, Rowid: -1}
	f.Fuzz(func(t *testing.T, damage []byte) {
		s := s.damaged(damage)
		s.to = s.seal()
		tracker := s.tracker(len(damage)%8 == 0)
		tracker.Preserve(s)
		for _, c := range tracker.Advance(s, s.to) {
			for _, record := range append(c.Removed, c.Added...) {
				if row, err := layout.Row(record, change.ColumnsOf(0, 1)); err == nil && len(row) != 2 {
					t.Errorf("a row is %v", row)
				}
			}
		}
		tracker.Scan(s, mostBytes)
		m := &tracker.pages
		for page, e := range m.all(0) {
			depth := 0
			for above := e; above.parent != 0 && depth <= m.count; depth++ {
				page, above = above.parent, m.get(above.parent)
			}
			if page != e.root {
				t.Fatalf("a page of tree %d hangs from page %d", e.root, page)
			}
		}
	})
}
