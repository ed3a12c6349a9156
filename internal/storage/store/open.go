package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Memory is the path of a private database that lives until Close.
const Memory = ":memory:"

// DefaultBudget is that of Options.Budget.
const DefaultBudget = 256 << 20

const (
	defaultBusyTimeout = 5 * time.Second
	walRetryInterval   = 5 * time.Millisecond
	// longestPath leaves room for "-journal" in the 512 bytes that SQLite has for a name on Unix.
	longestPath = 504
)

// Options configure a Store. The zero value is a durable, writable database.
type Options struct {
	// ReadOnly never creates or changes the database, its journal mode included.
	ReadOnly bool
	// NoForeignKeys turns foreign keys off on every connection.
	NoForeignKeys bool
	// Synchronous is OFF, NORMAL, FULL or EXTRA. It is FULL if empty.
	Synchronous string
	// BusyTimeout is how long to wait for any one holder of a lock. It is 5s if 0.
	BusyTimeout time.Duration
	// Budget bounds the bytes of captured rows, from capture until Free. It is DefaultBudget if 0.
	Budget int64
	// OnCommit is called after each own commit is queued. It must not block.
	OnCommit func()
	// OnConnect is a script that each Session runs first.
	OnConnect string
	// Library has the functions and collations of every connection. It may be nil.
	Library *sqlite.Library
	// Fed, if set, adds its tables to every session and reader. Open already calls it.
	Fed sqlite.Fed
	// FindFed returns the one of those with a folded name, or nil.
	FindFed func(name string) *schema.Table
}

func (o Options) withDefaults() (Options, error) {
	o.Synchronous = strings.ToUpper(cmp.Or(o.Synchronous, "FULL"))
	o.BusyTimeout = cmp.Or(o.BusyTimeout, defaultBusyTimeout)
	o.Budget = cmp.Or(o.Budget, DefaultBudget)
	if o.OnCommit == nil {
		o.OnCommit = func() {}
	}
	switch {
	case !slices.Contains([]string{"OFF", "NORMAL", "FULL", "EXTRA"}, o.Synchronous):
		return o, fmt.Errorf("synchronous is %q: use OFF, NORMAL, FULL or EXTRA", o.Synchronous)
	case o.BusyTimeout < 0:
		return o, fmt.Errorf("the busy timeout is negative: %v", o.BusyTimeout)
	case o.Budget < 0:
		return o, fmt.Errorf("the budget is negative: %d", o.Budget)
	}
	return o, nil
}

// Open opens the database at path, which is a file name or Memory. Unless it is
// ReadOnly, a missing file is created and the database is switched to WAL mode.
//
// An error may match fs.ErrNotExist, fs.ErrPermission, ErrLocked or ErrNotDatabase.
func Open(ctx context.Context, path string, opts Options) (*Store, error) {
	if path == "" {
		return nil, fmt.Errorf("the database path is empty: give a file name or %q", Memory)
	}
	if err := refuseAddress(path); err != nil {
		return nil, err
	}
	s := &Store{closed: make(chan struct{}), stirred: make(chan struct{}, 1), sessions: map[*Session]struct{}{}}
	s.readPauses.turn = make(chan struct{}, 1)
	if err := s.open(ctx, path, opts); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("open %s: %w", path, s.explain(err))
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, path string, opts Options) (err error) {
	if s.opts, err = opts.withDefaults(); err != nil {
		return err
	}
	s.budget.limit = s.opts.Budget
	s.SetWatches(Watches{})
	s.schema = &Schema{options: catalog.Options{InMemory: path == Memory, Fed: opts.FindFed}}
	if path == Memory {
		if opts.ReadOnly {
			return errors.New("a database in memory starts empty, so it cannot be read-only")
		}
		s.memory = sqlite.NewMemory()
	} else {
		// Connections are opened later too, perhaps after a change of directory.
		if s.path, err = absolute(path); err != nil {
			return err
		}
		if err := checkPath(s.path, s.opts); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.openMonitor(ctx); err != nil {
		return err
	}
	if s.memory == nil {
		if s.file, err = identify(s.path); err != nil {
			return err
		}
		s.monitor.files.writes = countWrites(s.path)
		s.monitor.beforeClose = s.leaveFiles
	}
	s.exec, err = s.NewSession(ctx)
	return err
}

// absolute returns an absolute path, and leaves each .. in it for the system to resolve. Cleaning the path would name
// another file where a .. follows a symbolic link.
func absolute(path string) (string, error) {
	if runtime.GOOS == "windows" { // which cleans paths itself
		return filepath.Abs(path)
	} else if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	return strings.TrimSuffix(dir, "/") + "/" + path, err
}

// checkPath finds the causes that SQLite reports only as "unable to open".
// It must not open the file: closing it again would drop the process's POSIX locks.
func checkPath(path string, opts Options) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return errors.New("is a directory, not a database file")
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%w: it is not a regular file", ErrNotDatabase)
	case errors.Is(err, fs.ErrNotExist) && !opts.ReadOnly:
		dir, _ := filepath.Split(path)
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("directory %s: %w", filepath.Clean(dir), errors.Unwrap(err))
		}
		return nil
	}
	return errors.Unwrap(err) // without the path, which the caller adds
}

// explain says what can be done about a failure to open.
func (s *Store) explain(err error) error {
	switch code := sqlite.PrimaryCode(err); {
	case sqlite.IsHotJournal(err):
		return err
	case code == sqlite.CodeCorrupt:
		return fmt.Errorf("%w: the file is damaged or cut short", err)
	case code == sqlite.CodeCantOpen && len(s.path) > longestPath && runtime.GOOS != "windows":
		return fmt.Errorf("%w: its full path is longer than the %d bytes that SQLite allows", err, longestPath)
	case s.opts.ReadOnly && (code == sqlite.CodeReadOnly || code == sqlite.CodeCantOpen && s.monitor.conn != nil):
		return fmt.Errorf("%w: %s", fs.ErrPermission, sqlite.WALNeeds)
	case code == sqlite.CodeBusy:
		return fmt.Errorf("%w: another connection kept it for longer than the busy timeout", err)
	// A file that cannot be created is then opened read-only, and so reported as missing.
	case code == sqlite.CodeReadOnly, code == sqlite.CodeCantOpen && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: SQLite must be able to create files in its directory, and to write any -wal, "+
			"-shm or -journal file that is there", fs.ErrPermission)
	}
	return err
}

func (s *Store) config() sqlite.Config {
	return sqlite.Config{
		ReadOnly:      s.opts.ReadOnly,
		MustExist:     true,
		NoForeignKeys: s.opts.NoForeignKeys,
		BusyTimeout:   s.opts.BusyTimeout,
		Memory:        s.memory,
		KeepWAL:       true,
		Library:       s.opts.Library,
		Fed:           s.opts.Fed,
	}
}

// openMonitor opens the first connection, which creates the database if need be.
func (s *Store) openMonitor(ctx context.Context) error {
	beforeWAL := s.readOnConnect()
	config := s.config()
	config.MustExist = false
	config.Fed = nil // the monitor reads no table
	conn, err := sqlite.Open(s.path, config)
	if err != nil {
		return err
	}
	m := &s.monitor
	m.conn = conn
	m.path = s.path
	defer conn.Watch(ctx)()

	if !s.opts.ReadOnly {
		if conn.ReadOnly() {
			return fmt.Errorf("%w: the file is not writable, so open it read-only", fs.ErrPermission)
		}
		if err := conn.Exec(beforeWAL); err != nil {
			return err
		}
		if err := enterWAL(conn, s.opts.BusyTimeout); err != nil {
			return err
		}
	}
	// The first read proves that this is a database, and maps the wal-index.
	if err := conn.Exec(touchSQL); err != nil {
		return err
	}
	if err := s.detectReplica(conn); err != nil {
		return err
	}
	// A WAL that has been recovered looks like one whose checkpoint is running, which would hide a copy over the file.
	if wal := conn.WALLength(); !s.opts.ReadOnly && wal.Copied == 0 && wal.Attempted > 0 {
		_ = conn.Checkpoint(sqlite.Passive) // another process may be at it
	}
	version, err := conn.Eval("PRAGMA schema_version", nil)
	if err != nil {
		return err
	}
	s.schemaVersion = uint32(version.Int())
	if at, indexed := conn.WALPosition(); indexed {
		s.tracer.pages.Reset(at)
		m.expect(stampAt(at), true)
		return nil
	}
	return m.advance()
}

// enterWAL switches the database to WAL mode. It retries, because SQLite does not call the busy handler for every lock
// that the switch needs.
func enterWAL(conn *sqlite.Conn, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		mode, err := conn.Eval("PRAGMA journal_mode = WAL", nil)
		switch {
		case err == nil && mode.Bytes() != "wal":
			return fmt.Errorf("cannot switch from journal mode %s to WAL: open it read-only", mode.Bytes())
		case !sqlite.IsBusy(err) || time.Now().After(deadline):
			return err
		}
		time.Sleep(walRetryInterval)
	}
}

// openWriter opens the connection of a Session.
func (s *Store) openWriter(ctx context.Context, hooks sqlite.Hooks) (*sqlite.Conn, error) {
	conn, err := sqlite.Open(s.path, s.config())
	if err != nil || s.opts.ReadOnly {
		return conn, err
	}
	defer conn.Watch(ctx)()
	if err = conn.SetHooks(hooks); err == nil {
		err = conn.Exec("PRAGMA synchronous = " + s.opts.Synchronous + "; PRAGMA journal_size_limit = " + strconv.Itoa(walSizeLimit))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
