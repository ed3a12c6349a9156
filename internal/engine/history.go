package engine

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/base/retain"
	"github.com/freshet/freshet/internal/codec/deflate"
	"github.com/freshet/freshet/internal/codec/patch"
)

// Outcome is a query's result, or why it has none.
type Outcome struct {
	Result patch.Result
	// Err is a *query.Error.
	Err error

	history *history
	serial  uint64 // distinguishes it from the view's other outcomes
	reader  uint64 // to which its cursors are tied, if it has passed a gate
}

// retention is the setting and the counter that all the histories of an engine share.
type retention struct {
	results int          // how many each history retains
	patches atomic.Int64 // computed so far
}

// history is the part of a view that subscribers use without the engine's lock. It has the results that they may resume
// from, and the patches that they have in common.
type history struct {
	*retention
	retain.History[patch.Result]
	serial  uint64      // the last one given; the engine's lock guards it
	shared  atomic.Bool // the view has several subscribers
	encoded []*Patch    // oldest first
}

// keptPatches is how many encoded patches a view keeps. Several are needed when subscribers are a few versions apart.
const keptPatches = 4

func newHistory(k *retention) *history {
	h := &history{retention: k}
	h.Start()
	return h
}

func (h *history) next() uint64 {
	h.serial++
	return h.serial
}

func (h *history) end() {
	h.End()
	h.Lock()
	defer h.Unlock()
	h.encoded = nil
}

// Cursor returns a name for the result, and retains it. A result that nobody has named
// cannot be resumed from, and so is not kept. An outcome with no result has the cursor "".
func (o *Outcome) Cursor() string { return string(o.AppendCursor(nil)) }

// AppendCursor appends the Cursor, which needs no escaping in JSON or in a URL.
func (o *Outcome) AppendCursor(dst []byte) []byte {
	h := o.history
	if h == nil || o.Err != nil {
		return dst
	}
	return h.AppendCursor(dst, o.reader, o.Result, o.serial, h.results)
}

// Resume returns the result of the same view that has a cursor, if it is retained.
func (o *Outcome) Resume(cursor string) (Outcome, bool) {
	h := o.history
	if h == nil {
		return Outcome{}, false
	}
	switch serial, given := h.Serial(cursor, o.reader); {
	case !given:
	case o.Err == nil && serial == o.serial:
		return *o, true
	default:
		if result, found := h.Find(serial); found {
			return Outcome{Result: result, history: h, serial: serial, reader: o.reader}, true
		}
	}
	return Outcome{}, false
}

// Patch takes one result to another. Subscribers share it, so nothing in it may be changed.
type Patch struct {
	Ops  []patch.Op
	JSON []byte
	// Omitted is how many operations there are, if they are too long to be here.
	Omitted int
	// Deflated keeps JSON as it is compressed.
	Deflated deflate.Cache

	between  patchKey
	computed sync.Once
}

type patchKey struct {
	token, from, to uint64
	maxBytes        int
}

// PatchFrom returns the patch from since, which may be of another view or zero.
// Subscribers of one view that ask for the same patch at about the same time get it computed once.
func (o *Outcome) PatchFrom(since *Outcome) *Patch { return o.PatchWithin(since, math.MaxInt) }

// PatchWithin is PatchFrom for a patch of up to about maxBytes. Of a longer one it only counts the operations.
func (o *Outcome) PatchWithin(since *Outcome, maxBytes int) *Patch {
	h := o.history
	key := patchKey{from: since.serial, to: o.serial, maxBytes: maxBytes}
	if since.history != nil {
		key.token = since.history.Token
	}
	p := h.patchFor(key)
	p.computed.Do(func() {
		const punctuation = 32
		bytes := 0
		patch.Each(since.Result, o.Result, func(op patch.Op) {
			if bytes += punctuation + len(op.Path) + len(op.Value); bytes > maxBytes {
				p.Omitted, p.Ops = p.Omitted+len(p.Ops)+1, nil
			} else {
				p.Ops = append(p.Ops, op)
			}
		})
		p.JSON = patch.AppendJSON(nil, p.Ops)
		if h != nil {
			h.patches.Add(1)
		}
	})
	return p
}

func (h *history) patchFor(key patchKey) *Patch {
	if h == nil || !h.shared.Load() {
		return new(Patch)
	}
	h.Lock()
	defer h.Unlock()
	if i := slices.IndexFunc(h.encoded, func(p *Patch) bool { return p.between == key }); i >= 0 {
		return h.encoded[i]
	}
	p := &Patch{between: key}
	if !h.Ended {
		h.encoded = retain.AppendBounded(h.encoded, p, keptPatches)
	}
	return p
}
