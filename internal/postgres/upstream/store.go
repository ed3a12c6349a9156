package upstream

import "github.com/freshet/freshet/internal/storage/store"

// Attach makes t the tracker that Of returns for s. The follower calls it before any client is served.
func (t *Tracker) Attach(s *store.Store) { s.SetFollowerStatus(t) }

// Of returns the tracker of the follower that writes s, or nil if no follower does.
func Of(s *store.Store) *Tracker {
	t, _ := s.FollowerStatus().(*Tracker)
	return t
}
