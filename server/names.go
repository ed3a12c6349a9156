package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// reloadInterval is how often the queries file is read. Comparing its content sees every way of
// replacing a file, through links and mounts too, which times and notifications do not.
const reloadInterval = 200 * time.Millisecond

// recheckAfter is how many of those pass before a broken file is tried again, since a migration may have mended it.
const recheckAfter = 10

// startNames loads the names, and has their file and the schema watched.
func (s *Server) startNames() error {
	source, text := "the queries", s.opts.Queries
	if s.opts.QueriesFile != "" {
		content, err := os.ReadFile(s.opts.QueriesFile)
		if err != nil {
			return fmt.Errorf("cannot read the queries: %w", err)
		}
		source, text = s.opts.QueriesFile, string(content)
	}
	set, err := s.compileNames(source, text, true)
	if err != nil {
		return err
	}
	if err := s.gate.CheckNames(set); err != nil {
		return err
	}
	s.useNames(set)
	if s.opts.QueriesFile != "" || text != "" {
		s.busy.Go(func() { s.watchNames(text) })
	}
	return nil
}

// reloadNames puts the names of a changed file to use, unless any is at fault.
func (s *Server) reloadNames(text string, settled bool) error {
	set, err := s.compileNames(s.opts.QueriesFile, text, settled)
	if err != nil {
		return err
	}
	// Such a file is loaded all the same. Keeping the old one could leave public a name that no longer is.
	if err := s.gate.CheckNames(set); err != nil {
		s.log.Error("no client can call some of the names, and the server would not start with them", "error", err)
	}
	s.useNames(set)
	return nil
}

func (s *Server) compileNames(source, text string, settled bool) (*named.Set, error) {
	set, err := named.Parse(s.syntax, text)
	if err == nil {
		err = set.CheckWhole(s.gate.Names(), settled)
	}
	if err == nil && len(set.Entries) > 0 {
		err = s.engine.Inspect(s.running, func(conn *sqlite.Conn, schema *catalog.Catalog) error {
			if err := set.Check(conn, schema, s.log); err != nil {
				return err
			}
			set.FindGates(conn, schema, access.IsClaim)
			return nil
		})
	}
	if err == nil {
		if err = s.checkMutations(s.running, set); errors.Is(err, upstream.ErrUnavailable) {
			s.log.Warn("the mutations could not be checked in Postgres", "error", err)
			err = nil
		}
	}
	if fault, ok := errors.AsType[*named.Error](err); ok {
		return nil, fmt.Errorf("%s, %w", source, fault)
	} else if err != nil {
		return nil, fmt.Errorf("cannot check %s: %w", source, err)
	}
	return set, nil
}

// checkMutations does on a node what a set's Check cannot.
func (s *Server) checkMutations(ctx context.Context, set *named.Set) error {
	if s.syntax == nil {
		return nil
	}
	return set.CheckMutations(ctx, upstream.Of(s.engine.Store()).Writer())
}

func (s *Server) useNames(set *named.Set) {
	s.warnOfClaims(set)
	s.warnOfPending(set)
	s.replaceNames(set)
}

func (s *Server) warnOfClaims(set *named.Set) {
	if s.gate.AuthIsOn() {
		return
	}
	for _, e := range set.Entries {
		for _, param := range e.Params {
			if access.IsClaim(param) {
				s.log.Warn("a name reads a claim, but auth is off, so no client has any", "name", e.Name)
				return
			}
		}
	}
}

// warnOfPending tells of each name that cannot be answered just now, once for as long as its reason lasts.
func (s *Server) warnOfPending(set *named.Set) {
	pending := map[string]string{}
	for _, e := range set.Entries {
		if e.Pending == nil {
			continue
		}
		pending[e.Name] = e.Pending.Error()
		if pending[e.Name] != s.pendingNames[e.Name] {
			s.log.Warn("a name cannot be answered for now", "name", e.Name, "reason", e.Pending)
		}
	}
	s.pendingNames = pending
}

// watchNames loads the file once it has read the same twice running. Half of a file could be valid SQL with no WHERE.
func (s *Server) watchNames(loaded string) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	last := loaded
	unchanged := 0
	complaint := ""
	var fit schemaFit
	for {
		select {
		case <-s.draining.Done():
			return
		case <-ticker.C:
		}
		content, err := []byte(loaded), error(nil)
		if s.opts.QueriesFile != "" {
			content, err = os.ReadFile(s.opts.QueriesFile)
		}
		unchanged++
		if string(content) != last {
			last, unchanged = string(content), 0
		}
		if err == nil && last == loaded {
			complaint = ""
		} else if unchanged%recheckAfter == 1 {
			if err == nil {
				err = s.reloadNames(last, unchanged > recheckAfter)
			}
			if err == nil {
				loaded, fit, complaint = last, schemaFit{}, ""
				s.log.Info("the queries were reloaded", "file", s.opts.QueriesFile)
			} else if !errors.Is(err, named.ErrUnsettled) && err.Error() != complaint && s.draining.Err() == nil {
				complaint = err.Error()
				s.log.Error("the queries were not reloaded, and the old ones stay", "error", err)
			}
		}
		s.checkSchema(&fit, loaded)
		if complaint != "" || fit.fault != "" {
			s.metrics.namesBroken.Set(1)
		} else {
			s.metrics.namesBroken.Set(0)
		}
	}
}

// schemaFit is what is known of how the names in use fit the schema.
type schemaFit struct {
	version uint64           // of the store, when that was last looked at
	schema  *catalog.Catalog // nil before the first look
	fault   string
	retry   time.Time // when to ask again, if Postgres could not be asked
}

// checkSchema tells of a migration that has broken a name, which would otherwise show only when that is called, or at the next start.
func (s *Server) checkSchema(fit *schemaFit, text string) {
	store := s.engine.Store()
	if due := fit.schema == nil || !store.At(fit.version) || !fit.retry.IsZero(); due && time.Now().After(fit.retry) {
		fit.version, fit.retry = store.Version(), time.Time{}
		if schema, err := s.recheckNames(fit.schema, text); schema != fit.schema && schema != nil {
			fit.record(schema, err, s.log)
		}
	}
}

// recheckNames returns the schema, or nil if that cannot be read. Unless it is the known one, the names are checked against it.
func (s *Server) recheckNames(known *catalog.Catalog, text string) (current *catalog.Catalog, err error) {
	var set *named.Set // one that is in use must not be checked again
	var faults []error
	err = s.engine.Inspect(s.draining, func(conn *sqlite.Conn, schema *catalog.Catalog) (err error) {
		if current = schema; schema == known {
			return nil
		} else if set, err = named.Parse(s.syntax, text); err != nil {
			return err
		}
		faults = s.gate.Names().DefinitionFaults(conn, schema)
		return set.Check(conn, schema, slog.New(slog.DiscardHandler))
	})
	if set == nil {
		return current, err
	}
	s.withdrawNames(faults)
	if err == nil {
		s.warnOfPending(set)
		err = s.checkMutations(s.draining, set)
	}
	return current, err
}

// withdrawNames takes the names whose definitions have faults out of use, and brings the others back.
func (s *Server) withdrawNames(faults []error) {
	if s.syntax != nil {
		// Postgres may be slow to answer. Until it has, names go as they would if it were out of reach.
		s.replaceNames(s.gate.Names().Withdraw(append(slices.Clip(faults), upstream.ErrUnavailable)))
		faults = append(faults, s.gate.Names().DefinitionFaultsInPostgres(s.draining, upstream.Of(s.engine.Store()).Writer())...)
	}
	s.replaceNames(s.gate.Names().Withdraw(faults))
}

func (s *Server) replaceNames(set *named.Set) {
	if set != s.gate.Names() {
		s.gate.SetNames(set)
		s.reviewConnections()
	}
}

// record takes the outcome of a check. One that could not be made is tried again.
func (fit *schemaFit) record(schema *catalog.Catalog, err error, log *slog.Logger) {
	if fault, broken := errors.AsType[*named.Error](err); broken {
		if fault.Error() != fit.fault {
			log.Error("a change of the schema has broken a name, and the server would not start with it", "error", fault)
		}
		fit.schema, fit.fault = schema, fault.Error()
	} else if errors.Is(err, upstream.ErrUnavailable) {
		fit.retry = time.Now().Add(recheckAfter * reloadInterval)
	} else if err == nil {
		if fit.fault != "" {
			log.Info("all the names fit the schema again")
		}
		fit.schema, fit.fault = schema, ""
	}
}
