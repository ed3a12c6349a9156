package store

import (
	"runtime"
	"time"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

const (
	// longestWay bounds how long a Take makes way.
	longestWay = 50 * time.Millisecond
	// silentLooks is how often it looks for a new frame before it takes the writer to have paused. That is about 2 ms.
	silentLooks = 1000
	// wayFrames is how far the WAL grows before a Take makes way again.
	wayFrames = passiveFrames / 4
)

// way is the state of makeWay, which belongs to the one who takes.
type way struct{ last sqlite.WALLength }

// makeWay lets a foreign writer start its WAL over. That needs a commit, its checkpoint and the start of the next commit with
// no reader in between, and steps that follow a busy writer leave no such gap. So once a checkpoint has been in vain, the next
// pin waits for one that is not. Meanwhile it keeps the old pages that this will overwrite.
func (s *Store) makeWay() {
	if !s.following.Load() || s.readers.pinned.Load() > 0 {
		return
	}
	start := s.walLength()
	if last := s.way.last; start.Attempted == 0 || start.Attempted == start.Frames ||
		start.Salt == last.Salt && start.Frames < last.Frames+wayFrames {
		return
	}
	now, deadline := start, time.Now().Add(longestWay)
	for looks, frames := 0, 0; now.Salt == start.Salt && looks < silentLooks && time.Now().Before(deadline); now = s.walLength() {
		if found := s.preserve(); found != frames {
			looks, frames = 0, found
		}
		if now.Copied < now.Attempted {
			time.Sleep(shortestLook)
		} else {
			looks++
			runtime.Gosched() // a sleep may take longer than a commit and its checkpoint
		}
	}
	s.way.last = now
}
