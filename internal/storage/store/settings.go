package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// settings are the pragmas that a program has set for all sessions since the store was opened.
type settings struct {
	mu sync.Mutex
	// current is replaced and never changed.
	current atomic.Pointer[map[string]string]
}

// Share makes some of the session's settings those of every session, from its next Sync. It returns the ones that they replace.
func (s *Session) Share(changes map[string]string) (replaced map[string]string) {
	shared := &s.store.settings
	shared.mu.Lock()
	defer shared.mu.Unlock()
	all, replaced := map[string]string{}, map[string]string{}
	if old := shared.current.Load(); old != nil {
		maps.Copy(all, *old)
	}
	for name, setting := range changes {
		replaced[name], all[name], s.settings[name] = all[name], setting, setting
	}
	shared.current.Store(&all)
	return replaced
}

// ForeignKeys returns the setting of that pragma with which sessions start.
func (s *Store) ForeignKeys() string { return strconv.FormatBool(!s.opts.NoForeignKeys) }

// Synced reports whether Sync has nothing to do.
func (s *Session) Synced() bool { return s.store.settings.current.Load() == s.synced }

// Sync gives the session the settings that others have shared. It does nothing inside a transaction.
func (s *Session) Sync() error {
	all := s.store.settings.current.Load()
	if all == s.synced || s.conn.InTransaction() {
		return nil
	}
	for name, setting := range *all {
		if s.settings[name] != setting {
			if err := s.conn.Exec("PRAGMA " + name + " = " + setting); err != nil {
				return err
			}
			s.settings[name] = setting
		}
	}
	s.synced = all
	return nil
}

// setUp runs Options.OnConnect, and then gives a new session the shared settings.
func (s *Session) setUp(ctx context.Context) error {
	if err := s.Enter(ctx); err != nil {
		return err
	}
	defer s.Leave()
	script := s.conn.Script(s.store.opts.OnConnect)
	defer script.Close()
	for s.store.opts.OnConnect != "" {
		stmt, err := script.Next()
		if stmt != nil {
			// This one writes to the file, which only Open's own session need do.
			if name, _ := stmt.Setting(); name != "auto_vacuum" || s.store.exec == nil && !s.store.opts.ReadOnly {
				err = s.Run(stmt, nil)
			}
			stmt.Release()
		}
		if err != nil {
			return fmt.Errorf("the SQL for each new connection: %w", err)
		} else if stmt == nil {
			break
		}
	}
	if s.conn.InTransaction() {
		return errors.New("the SQL for each new connection leaves a transaction open")
	}
	return s.Sync()
}

// readOnConnect takes from Options.OnConnect what has to be known before the first connection.
func (s *Store) readOnConnect() (beforeWAL string) {
	for name, setting := range sqlite.Pragmas(s.opts.OnConnect) {
		switch pragma := "PRAGMA " + name + " = " + setting + ";"; name {
		case "page_size":
			beforeWAL += pragma
		case "cache_size", "temp_store":
			s.readerPragmas += pragma
		case "foreign_keys":
			s.opts.NoForeignKeys = !sqlite.PragmaBool(setting)
		case "case_sensitive_like":
			s.opts.Library = s.opts.Library.WithCaseSensitiveLike(sqlite.PragmaBool(setting))
		}
	}
	return beforeWAL
}

// applyAutoVacuum follows a PRAGMA auto_vacuum. SQLite takes that only before the file has a page, and the switch to WAL mode has
// written one. But for as long as there is no table, to VACUUM costs nothing.
func (s *Session) applyAutoVacuum(setting string) error {
	if s.store.opts.ReadOnly || s.conn.InTransaction() {
		return nil
	}
	const due = `SELECT NOT EXISTS (SELECT 1 FROM main.sqlite_schema) AND (auto_vacuum = 0) <> (?1 COLLATE NOCASE IN ('0', 'none'))
		FROM pragma_auto_vacuum`
	if needed, err := s.conn.Eval(due, value.Row{value.NewText(strings.Trim(setting, "'"))}); !needed.True() {
		return err
	}
	return s.RunText("VACUUM")
}
