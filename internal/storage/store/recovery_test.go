package store

import (
	"os"
	"testing"
)

// A writer publishes a commit in two copies of the wal-index's header. If it dies between them,
// the next connection to read recovers that commit from the WAL, and counts commits from 0 again.
func TestCommitOfAWriterThatDiedPublishingIt(t *testing.T) {
	for _, test := range []struct {
		name, before, after, want string
		rows                      int64
	}{
		{"nobody has read since", insertRow, "", "t: +(2 _)", 2},
		{"a read has recovered it", insertRow, "SELECT * FROM t", "t: +(2 _)", 2},
		{"the count was 0 before too", "", "SELECT * FROM t", "t: not kept", 1},
		{"a write has recovered it", "", insertRow, "t: +(2 _); t: not kept", 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			path := tempPath(t)
			if err := newHarness(t, path, Options{}, simple).Close(); err != nil {
				t.Fatal(err)
			}
			var index *os.File
			t.Cleanup(func() { index.Close() }) // last, since it may drop the connections' locks
			h := newHarness(t, path, Options{}, test.before)
			index = must(os.OpenFile(path+"-shm", os.O_RDWR, 0))

			firstCopy := make([]byte, 48)
			must(index.ReadAt(firstCopy, 0))
			outsider(t, path)(insertRow)
			must(index.WriteAt(firstCopy, 0))

			h.run(test.after)
			h.expect(test.want)
			if n := count(t, h.snapshot(true)); n != test.rows {
				t.Errorf("%d rows, want %d", n, test.rows)
			}
		})
	}
}
