package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	jsonpatch "github.com/evanphx/json-patch/v5"
)

type transport uint8

const (
	socket transport = iota
	deflatedSocket
	events
)

// audience is clients that follow one room. It keeps each distinct patch once, to apply at the end, since it shares the machine
// with the server.
type audience struct {
	listeners []*listener
	leave     context.CancelFunc
	messages  atomic.Int64

	mu      sync.Mutex
	patches map[string]*string
	samples [][]byte // a message for each of those
}

type listener struct {
	next func() ([]byte, error) // the message is valid until the next call

	mu      sync.Mutex
	rows    string // as they were at first
	patches []*string
	err     error
}

// gather connects n listeners, and has take called with each message that one of them gets.
func gather(ctx context.Context, n int, connect func(context.Context, int) (*listener, error), take takeFunc) (*audience, error) {
	a := &audience{listeners: make([]*listener, n), patches: map[string]*string{}}
	ctx, a.leave = context.WithCancel(ctx)
	return a, inParallel(n, func(i int) error {
		l, err := connect(ctx, i)
		if a.listeners[i] = l; err == nil {
			go a.listen(l, take)
		}
		return err
	})
}

type takeFunc func(*audience, *listener, []byte)

func (a *audience) listen(l *listener, take takeFunc) {
	for {
		message, err := l.next()
		l.mu.Lock()
		if l.err = err; err == nil {
			take(a, l, message)
			a.messages.Add(1)
		}
		if l.mu.Unlock(); err != nil {
			return
		}
	}
}

// takePatch takes a message of Freshet's.
func takePatch(a *audience, l *listener, message []byte) {
	_, patch, found := bytes.Cut(message, []byte(`"patch":`))
	if !found {
		return
	}
	patch = patch[:bytes.LastIndex(patch, []byte("}]"))+2]
	if end := bytes.LastIndex(patch, []byte(`,"cursor":`)); end >= 0 {
		patch = patch[:end]
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	known := a.patches[string(patch)]
	if known == nil {
		known = new(string(patch))
		a.patches[*known], a.samples = known, append(a.samples, bytes.Clone(message))
	}
	l.patches = append(l.patches, known)
}

// typical returns a message whose patch is about as long as those that were received were on average.
func (a *audience) typical() []byte {
	var total, count int
	for _, l := range a.listeners {
		for _, p := range l.patches {
			total, count = total+len(*p), count+1
		}
	}
	const envelope = 100
	distance := func(message []byte) int {
		return max(len(message)-envelope-total/count, total/count+envelope-len(message))
	}
	return slices.MinFunc(a.samples, func(x, y []byte) int { return distance(x) - distance(y) })
}

// await returns once holds is true of every listener.
func (a *audience) await(holds func(*listener) bool) error {
	deadline := time.Now().Add(2 * time.Minute)
	for i := 0; i < len(a.listeners); {
		l := a.listeners[i]
		l.mu.Lock()
		held, err := holds(l), l.err
		l.mu.Unlock()
		switch {
		case held:
			i++
		case err != nil:
			return fmt.Errorf("listener %d: %w", i, err)
		case time.Now().After(deadline):
			return fmt.Errorf("listener %d has not had all the writes", i)
		default:
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

// verify compares the rows that each listener's patches give with SQLite's.
func (a *audience) verify(want []byte) error {
	type step struct {
		rows  string
		patch *string
	}
	after := map[step]string{}
	for i, l := range a.listeners {
		rows := l.rows
		for _, p := range l.patches {
			next, known := after[step{rows, p}]
			if !known {
				patch, err := jsonpatch.DecodePatch([]byte(*p))
				if err != nil {
					return fmt.Errorf("listener %d got %s: %w", i, *p, err)
				}
				patched, err := patch.Apply([]byte(rows))
				if err != nil {
					return fmt.Errorf("listener %d: %w", i, err)
				}
				next = string(patched)
				after[step{rows, p}] = next
			}
			rows = next
		}
		if !jsonpatch.Equal([]byte(rows), want) {
			return fmt.Errorf("listener %d has\n%s\nand SQLite\n%s", i, rows, want)
		}
	}
	return nil
}

// readRows takes a listener's first rows from its first message.
func (l *listener) readRows() error {
	message, err := l.next()
	if err != nil {
		return err
	}
	var rows json.RawMessage
	_, rest, _ := bytes.Cut(message, []byte(`"rows":`))
	if err := json.NewDecoder(bytes.NewReader(rest)).Decode(&rows); err != nil {
		return fmt.Errorf("a listener was answered %s", message)
	}
	l.rows = string(rows)
	return nil
}

// openSocket returns a listener that lasts until ctx ends. It subscribes with params, unless they are empty.
func openSocket(ctx context.Context, url string, deflated bool, params string) (*listener, error) {
	var options websocket.DialOptions
	if deflated {
		options.CompressionMode = websocket.CompressionNoContextTakeover
	}
	ws, _, err := websocket.Dial(ctx, url, &options)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = ws.CloseNow() })
	if params != "" {
		err = send(ctx, ws, "subscribe", params)
	}
	var message bytes.Buffer
	return &listener{next: func() ([]byte, error) {
		_, reader, err := ws.Reader(context.Background())
		if message.Reset(); err == nil {
			_, err = message.ReadFrom(reader)
		}
		return message.Bytes(), err
	}}, err
}

// openEvents is openSocket for an event stream.
func openEvents(ctx context.Context, url string) (*listener, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	stream := bufio.NewScanner(response.Body)
	stream.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.Index(data, []byte("\n\n")); end >= 0 {
			return end + 2, data[:end+2], nil
		}
		return 0, nil, nil
	})
	return &listener{next: func() ([]byte, error) {
		if !stream.Scan() {
			return nil, cmp.Or(stream.Err(), io.EOF)
		}
		return stream.Bytes(), nil
	}}, nil
}
