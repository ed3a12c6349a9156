package driver

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// A program that sends a pragma to the pool means it for every connection, and one that holds a connection means it for the work
// that follows. database/sql does not say which is the case. So a setting is shared if the connection goes back with no more work
// done, and otherwise the connection is dropped.

// sharedPragmas are those that belong to a connection and last.
var sharedPragmas = []string{
	"foreign_keys", "recursive_triggers", "ignore_check_constraints", "legacy_alter_table", "trusted_schema", "query_only",
	"synchronous", "fullfsync", "checkpoint_fullfsync", "secure_delete", "max_page_count", "cell_size_check",
	"busy_timeout", "cache_size", "cache_spill", "temp_store", "mmap_size", "automatic_index", "analysis_limit", "journal_size_limit",
}

// settings is what has been set since the connection left the pool.
type settings struct {
	// fresh has those that no work has followed yet, and used the others.
	fresh, used map[string]string
	// replaced is what the last that were shared took the place of, until any work but a BEGIN.
	replaced map[string]string
	// earlier has those of fresh that came before the text which is running.
	earlier map[string]string
}

// workingPragmas are those that do something, where the others set or report.
var workingPragmas = []string{"foreign_key_check", "incremental_vacuum", "integrity_check", "optimize", "quick_check", "wal_checkpoint"}

func isWork(stmt *sqlite.Stmt) bool {
	name, _ := stmt.Setting()
	return stmt.Kind() != sqlite.Pragma || slices.Contains(workingPragmas, name)
}

// notePragma follows a PRAGMA that has run.
func (c *conn) notePragma(stmt *sqlite.Stmt, inTransaction bool) {
	name, setting := stmt.Setting()
	if setting == "" || !slices.Contains(sharedPragmas, name) || inTransaction && name == "foreign_keys" { // which then ends with it
		return
	}
	s := &c.settings
	if s.fresh == nil {
		s.fresh = map[string]string{}
	}
	s.fresh[name] = setting
	if delete(s.used, name); inTransaction { // so it is for that transaction
		s.use(name)
	}
	if name == "foreign_keys" {
		c.migrating = !sqlite.PragmaBool(setting)
	}
}

// use keeps a fresh setting from being shared.
func (s *settings) use(name string) {
	if s.used == nil {
		s.used = map[string]string{}
	}
	s.used[name] = s.fresh[name]
	delete(s.fresh, name)
}

// noteWork comes before any other statement. A script that sets up a schema starts with the settings that it wants for good, so
// those of the same text stay fresh. But a dump or a bulk load lowers its guard only for itself.
func (s *settings) noteWork(kind sqlite.Kind) {
	if kind != sqlite.Begin {
		s.replaced = nil
	}
	for name, setting := range s.fresh {
		if s.earlier[name] == setting || isRisky(name, setting) {
			s.use(name)
		}
	}
}

func isRisky(name, setting string) bool {
	switch name {
	case "foreign_keys":
		return !sqlite.PragmaBool(setting)
	case "synchronous":
		return slices.Contains([]string{"'0'", "'off'", "'no'", "'false'"}, strings.ToLower(setting))
	case "ignore_check_constraints", "legacy_alter_table", "query_only":
		return sqlite.PragmaBool(setting)
	}
	return false
}

// noteFailure follows a text that has failed, and so may not have undone what it set.
func (s *settings) noteFailure() {
	for name := range s.fresh {
		s.use(name)
	}
}

// beginText comes before each text that the program sends.
func (s *settings) beginText() {
	if s.earlier = nil; len(s.fresh) > 0 {
		s.earlier = maps.Clone(s.fresh)
	}
}

// shareSettings reports whether the connection is then like the others. The only one of its pool shares them all.
func (c *conn) shareSettings(alone bool) bool {
	s := &c.settings
	if alone && len(s.used) > 0 {
		maps.Copy(s.used, s.fresh)
		s.fresh, s.used = s.used, nil
	}
	if len(s.fresh) > 0 {
		s.replaced = c.session.Share(s.fresh)
	}
	s.fresh, s.earlier = nil, nil
	return len(s.used) == 0
}
