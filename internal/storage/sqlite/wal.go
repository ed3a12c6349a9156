package sqlite

import (
	"strings"
	"sync/atomic"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Offsets and sizes that the format of the wal-index fixes.
const (
	walIndexFrames     = 16
	walIndexSalt       = 32
	walIndexCommits    = 56  // in the second copy of the header, which a writer changes first
	walIndexChecksum   = 72  // of the last frame, likewise
	walIndexCopied     = 96  // frames that checkpoints have copied into the database
	walIndexAttempted  = 128 // frames that they have set out to copy
	walIndexRegionSize = 32 << 10
)

// WALState differs after each checkpoint, by any process, that has written to the database file.
type WALState struct {
	// Path is that of the -wal file. It is empty unless the connection has read main in WAL mode.
	Path string
	// Checkpointing says that a checkpoint may be running. It also holds from a recovery, or a checkpoint that failed,
	// until the next.
	Checkpointing bool
	// Mapped says that the -shm file is mapped into memory, so that to read past its end is a fatal fault.
	Mapped bool

	salt, copied, attempted uint32
}

// IndexPath returns the path of the -shm file.
func (w WALState) IndexPath() string { return strings.TrimSuffix(w.Path, "-wal") + "-shm" }

// IndexIsCut reports whether a -shm file of that size is too short for what was mapped.
func (w WALState) IndexIsCut(size int64) bool { return w.Mapped && size < walIndexRegionSize }

// WALState reads main's wal-index, and takes no lock.
func (c *Conn) WALState() WALState {
	wal, index := c.wal()
	if wal == nil {
		return WALState{}
	}
	path := lib.Xsqlite3_filename_wal(c.tls, lib.Xsqlite3_db_filename(c.tls, c.db, c.main))
	state := WALState{Path: libc.GoString(path), Checkpointing: true}
	if index != 0 {
		state.salt = index.load(walIndexSalt)
		state.copied = index.load(walIndexCopied)
		state.attempted = index.load(walIndexAttempted)
		state.Mapped = true
		state.Checkpointing = state.copied != state.attempted
	}
	return state
}

// WALLength counts the frames of the WAL, and those that checkpoints have set out to copy and have copied. Salt changes each
// time that it starts over.
type WALLength struct{ Frames, Attempted, Copied, Salt uint32 }

// WALLength reads main's wal-index, and takes no lock. It is zero if there is none.
func (c *Conn) WALLength() (length WALLength) {
	if _, index := c.wal(); index != 0 {
		length = WALLength{index.load(walIndexFrames), index.load(walIndexAttempted), index.load(walIndexCopied), index.load(walIndexSalt)}
	}
	return length
}

// indexHeader is the address of the wal-index that all processes share.
type indexHeader uintptr

func (i indexHeader) load(offset uintptr) uint32 {
	return at[atomic.Uint32](uintptr(i) + offset).Load()
}

// LastCommit identifies the newest commit by any process. It changes before readers can see that commit.
type LastCommit struct {
	// Count starts again at 0 if a writer dies as it publishes a commit, and the next reader recovers that from the WAL.
	Count    uint32
	Checksum [2]uint32
}

// LastCommit reads main's wal-index, and takes no lock. It reports false unless that is the one that all processes share.
// Once it is, it stays so until Close.
func (c *Conn) LastCommit() (LastCommit, bool) {
	_, index := c.wal()
	if index == 0 {
		return LastCommit{}, false
	}
	return LastCommit{index.load(walIndexCommits), [2]uint32{index.load(walIndexChecksum), index.load(walIndexChecksum + 4)}}, true
}

// CheckpointMode says how much a checkpoint must achieve.
type CheckpointMode int32

const (
	// Passive copies the frames that no reader's snapshot stands in the way of.
	Passive CheckpointMode = lib.SQLITE_CHECKPOINT_PASSIVE
	// Restart is busy unless it leaves the WAL for the next writer to start over.
	Restart CheckpointMode = lib.SQLITE_CHECKPOINT_RESTART
	// Truncate is Restart, and also leaves the -wal file empty.
	Truncate CheckpointMode = lib.SQLITE_CHECKPOINT_TRUNCATE
)

// Checkpoint copies main's WAL into the database. It never waits for a lock.
func (c *Conn) Checkpoint(mode CheckpointMode) error {
	c.installBusyHandler()
	timeout := c.busyTimeout
	c.busyTimeout = 0
	code := lib.Xsqlite3_wal_checkpoint_v2(c.tls, c.db, c.main, int32(mode), 0, 0)
	c.busyTimeout = timeout
	return c.check(code)
}

// SkipLastCheckpoint makes Close leave the database file and its WAL as they are.
func (c *Conn) SkipLastCheckpoint() {
	lib.Xsqlite3_db_config(c.tls, c.db, lib.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, libc.VaList(c.out, int32(1), uintptr(0)))
}
