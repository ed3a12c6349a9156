package page

import (
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// keyHeader has a command's key. An answer has it too, if it is the outcome of that command.
	keyHeader = "Freshet-Key"
	// repeatHeader marks a command that may have been received before.
	repeatHeader = "Freshet-Repeat"
	// ticketHeader has a ticket that the browser got before it first posted the command.
	ticketHeader = "Freshet-Ticket"
	// uptimeHeader has the handler's age in milliseconds. One that is younger than a request may have got it from a browser that sent it
	// again by itself, after an earlier run of the server took it and died.
	uptimeHeader = "Freshet-Uptime"

	mostOutcomes = 10_000
	outcomeTime  = 10 * time.Minute
)

// outcome is how a command ended. It may be read once done is closed.
type outcome struct {
	key   string
	began time.Time
	done  chan struct{}
	// failure is nil for success.
	failure *refusal
}

// outcomes remembers the latest commands, so that one which is posted again runs once. It is safe for concurrent use.
//
// A repeat whose key is unknown may have been lost on its way, or have run elsewhere, or have been forgotten. A ticket tells the first case
// from the others. It names this handler and the number of its next command, and a command that bears one runs nowhere else.
// So if nothing from that number on is forgotten, the command has not run.
type outcomes struct {
	id      string
	started time.Time

	mu        sync.Mutex
	byKey     map[string]*outcome
	order     []*outcome
	forgotten int
}

func newOutcomes() *outcomes {
	return &outcomes{id: rand.Text(), started: time.Now(), byKey: map[string]*outcome{}}
}

func (o *outcomes) ticket() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.id + "." + strconv.Itoa(o.forgotten+len(o.order))
}

// begin returns the outcome of a key, and whether the caller is to run the command and complete that. It returns nil for a command
// that must not run, and of which nothing is known.
func (o *outcomes) begin(key string, header http.Header) (result *outcome, first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.order) > 0 && time.Since(o.order[0].began) > outcomeTime {
		o.forgetOldest()
	}
	if known := o.byKey[key]; known != nil || !o.isNew(header) {
		return known, false
	}
	if len(o.order) == mostOutcomes {
		o.forgetOldest()
	}
	result = &outcome{key: key, began: time.Now(), done: make(chan struct{})}
	o.byKey[key], o.order = result, append(o.order, result)
	return result, true
}

func (o *outcomes) isNew(header http.Header) bool {
	ticket := header.Get(ticketHeader)
	if ticket == "" {
		return header.Get(repeatHeader) == ""
	}
	id, number, _ := strings.Cut(ticket, ".")
	next, err := strconv.Atoi(number)
	return id == o.id && err == nil && next >= o.forgotten
}

func (o *outcomes) forgetOldest() {
	delete(o.byKey, o.order[0].key)
	o.order[0] = nil
	o.order = o.order[1:]
	o.forgotten++
}
