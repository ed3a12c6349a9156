package plan

import (
	"slices"

	"github.com/freshet/freshet/internal/ivm/op"
)

// merged returns s as the input of an operator that pays for each batch, with a merge if s may push many in a step.
func (p *planner) merged(s *stream) *stream {
	if s.repeats < op.FewBatches {
		return s
	}
	return p.merge(s)
}

// probed is merged for an input from which the same rows may be fetched again and again.
func (p *planner) probed(s *stream) *stream {
	if s.wide {
		return p.merge(s)
	}
	return p.merged(s)
}

func (p *planner) merge(s *stream) *stream {
	info := &Operator{Name: "merge", Reason: "a commit that changes many of the scans below goes on as one change to each row"}
	identity := s.columns.order(s.identity(nil))
	m := over(s, info, func(inputs []op.Node, rank int) op.Node {
		return &op.Merge{Input: inputs[0], Identity: identity, Rank: rank}
	})
	m.repeats, m.wide, m.joins = 0, false, s.joins
	// Equal accesses get one path, by which the merge knows a request that it has answered before.
	var (
		accesses []access
		paths    []*op.Path
	)
	m.commit = func(a access) *op.Path {
		if i := slices.IndexFunc(accesses, a.equal); i >= 0 {
			return paths[i]
		}
		via := s.path(a)
		path := forwards(s.columns.order(a.match), s.columns.order(a.order))
		path.Via, path.Unindexed, path.Multi = []*op.Path{via}, via.Unindexed, false
		accesses, paths = append(accesses, a), append(paths, path)
		return path
	}
	return m
}
