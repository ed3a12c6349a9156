package store

import (
	"fmt"
	"hash/maphash"
	"time"
)

// A sample of the file is this many blocks of this size, evenly spread. It is taken once the file has been still for a while.
const (
	sampleBlocks, sampleBlockSize = 256, 4 << 10
	stillFor                      = 100 * time.Millisecond
)

var sampleSeed = maphash.MakeSeed()

// sample is the hash of some of the file in one state.
type sample struct {
	of   fileState
	hash uint64
}

// readSample reports false if the file cannot be read, or has changed meanwhile.
func (s *Store) readSample(of fileState) (sample, bool) {
	var h maphash.Hash
	h.SetSeed(sampleSeed)
	block, stride := make([]byte, sampleBlockSize), max(sampleBlockSize, of.size/sampleBlocks)
	m := &s.monitor
	for offset := int64(0); offset < of.size; offset += stride {
		part := block[:min(sampleBlockSize, of.size-offset)]
		m.mu.Lock()
		ok := m.conn != nil && m.conn.ReadFile(part, offset) == nil
		if m.mu.Unlock(); !ok {
			return sample{}, false
		}
		_, _ = h.Write(part)
	}
	now, ok := s.fileState()
	return sample{of, h.Sum64()}, ok && now == of
}

// keepSample samples a file in WAL mode that has not been since it last changed. It needs files.mu.
func (s *Store) keepSample(now fileState) {
	w := &s.monitor.files
	if w.sample.of != now && now.wal.Path != "" && !now.wal.Checkpointing && (w.sample == sample{} || time.Since(w.since) >= stillFor) {
		if taken, ok := s.readSample(now); ok {
			w.sample = taken
		}
	}
}

// judgeChange returns an error if a change of the file that no checkpoint explains may have been a copy over it. It then keeps this
// process from applying the WAL. That is moved only on proof, since otherwise it holds commits that belong to the file.
func (s *Store) judgeChange(before, now fileState) error {
	certain, same := now.size != before.size || now.header != before.header, false
	if known := s.monitor.files.sample; !certain && known.of == before {
		taken, ok := s.readSample(now)
		certain = ok && taken.hash != known.hash
		same = ok && !certain && now.size <= sampleBlocks*sampleBlockSize
	}
	if same || !certain && now.writes == before.writes {
		return nil
	}
	s.monitor.abandonWAL()
	const remedy = "close it in every program, delete its -wal and -shm files, and copy the backup again"
	if !certain {
		return fmt.Errorf("%s may have been overwritten while it was open: if so, %s; if not, just open it again", s.path, remedy)
	} else if aside, moved := s.monitor.moveWALAside(now.wal); moved {
		return fmt.Errorf("%s was overwritten while it was open: open it again; the last writes to its old contents are set aside in %s",
			s.path, aside)
	}
	return fmt.Errorf("%s was overwritten while it was open: %s", s.path, remedy)
}
