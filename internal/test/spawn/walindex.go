package spawn

import (
	"encoding/binary"
	"os"
)

// WALIndex is the header of a database's -shm file. It shows what the process that writes the database is doing, or was
// doing when it was killed. See https://www.sqlite.org/walformat.html.
type WALIndex struct {
	// Recovering is set from when the first connection empties the file until it has read the whole WAL.
	Recovering bool
	// Copied counts the frames that checkpoints have finished with. Attempted is where the last one, or else recovery, meant to stop.
	Copied, Attempted uint32
}

// ReadWALIndex returns the zero value if there is no such file. The caller must not have the database open, or it loses its locks.
func ReadWALIndex(database string) WALIndex {
	file, err := os.Open(database + "-shm")
	if err != nil {
		return WALIndex{}
	}
	defer file.Close()
	word := func(offset int64) uint32 {
		var b [4]byte
		_, _ = file.ReadAt(b[:], offset) // past the end it is zero
		return binary.NativeEndian.Uint32(b[:])
	}
	const isInit, backfill, backfillAttempted = 12, 96, 128
	return WALIndex{Recovering: word(isInit) == 0, Copied: word(backfill), Attempted: word(backfillAttempted)}
}

// Checkpointing reports whether a checkpoint that began after the earlier reading is unfinished.
func (w WALIndex) Checkpointing(earlier WALIndex) bool {
	return w.Attempted != earlier.Attempted && w.Attempted > w.Copied
}
