package change

// Pool lends the small slices in which changes travel between operators, so that a step allocates none.
// It belongs to one goroutine at a time. The zero Pool is empty.
type Pool struct {
	free []*[lent]Change
}

const (
	lent     = 4
	mostFree = 64
)

// Get returns an empty slice.
func (p *Pool) Get() []Change {
	last := len(p.free) - 1
	if last < 0 {
		return make([]Change, 0, lent)
	}
	block := p.free[last]
	p.free = p.free[:last]
	return block[:0]
}

// Put takes back a slice that Get returned, and that nothing uses any more. One that has grown is dropped.
func (p *Pool) Put(changes []Change) {
	if cap(changes) == lent && len(p.free) < mostFree {
		block := (*[lent]Change)(changes[:lent])
		*block = [lent]Change{}
		p.free = append(p.free, block)
	}
}
