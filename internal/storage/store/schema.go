package store

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// Schema is what a run of versions have in common, from one possible change of the schema to the next.
type Schema struct {
	options catalog.Options
	earlier *catalog.Catalog // the last that was loaded before it, or nil

	loading sync.Mutex
	loaded  atomic.Pointer[catalog.Catalog]
}

// Catalog always returns the same one. conn must be pinned at one of the schema's versions.
func (s *Schema) Catalog(conn *sqlite.Conn) (*catalog.Catalog, error) {
	if c := s.Loaded(); c != nil {
		return c, nil
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	if s.Loaded() == nil {
		c, err := catalog.Load(conn, s.earlier, s.options)
		if err != nil {
			return nil, err
		}
		s.loaded.Store(c)
	}
	return s.Loaded(), nil
}

// Loaded returns the catalog, or nil if nobody has needed it yet.
func (s *Schema) Loaded() *catalog.Catalog { return s.loaded.Load() }

func (s *Schema) next() *Schema {
	return &Schema{options: s.options, earlier: cmp.Or(s.Loaded(), s.earlier)}
}
