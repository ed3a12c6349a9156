package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	neighbourBudget = 1 << 30

	neighbourSchema = `CREATE TABLE item (id INTEGER PRIMARY KEY, title TEXT, points INTEGER, rank INTEGER);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000)
		INSERT INTO item SELECT i, hex(randomblob(40)), abs(random()) % 100000, 0 FROM n`
	neighbourQueries = `;
		-- name: items public
		SELECT id, title, points FROM item WHERE id > :after ORDER BY id;
		-- name: titles public
		SELECT count(DISTINCT title) AS n FROM item WHERE id > :after;
		-- name: pairs public
		SELECT count(*) AS n FROM item a JOIN item b ON a.points < b.points + :after;
		-- name: rerank public
		UPDATE item SET rank = (SELECT count(*) FROM item o WHERE o.points > item.points);
		-- name: lookup public
		SELECT title FROM item WHERE id = :after`
)

func requestFor(method, name string, after int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":%q,"subscription":"s1","params":{"after":%d}}}`,
		method, name, after)
}

// neighbour is a kind of client that takes all that it can.
type neighbour struct {
	count int
	// message returns the nth that the ith of them sends on a connection.
	message func(i, n int) string
	// stalls means that it reads nothing. It comes again once it has been dropped.
	stalls bool
}

var neighbours = []neighbour{
	{count: 1, message: func(_, n int) string { return requestFor([]string{"subscribe", "rebind"}[min(n, 1)], "titles", n) }},
	{count: 6, message: func(i, n int) string { return requestFor("subscribe", "items", -1-1000*i-n) }},
	{count: 1, stalls: true, message: func(int, int) string {
		return "[" + strings.Repeat(requestFor("read", "items", 90_000)+",", 999) + requestFor("read", "items", 90_000) + "]"
	}},
	{count: 150, stalls: true, message: func(int, int) string { return requestFor("subscribe", "items", 0) }},
	{count: 32, message: func(i, _ int) string { return requestFor("query", "pairs", i) }},
	{count: 1, message: func(int, int) string { return `{"jsonrpc":"2.0","id":1,"method":"exec","params":{"name":"rerank"}}` }},
	{count: 1, message: func(_, n int) string { return requestFor("read", "lookup", n%100) }},
}

// misbehave runs the neighbours until ctx ends. Meanwhile an ordinary client subscribes to one new row after another, and it
// returns how long each took.
func (s *server) misbehave(ctx context.Context) (micros []int64, err error) {
	// The view that the stalled clients share is opened first, or there would be no room for it.
	ws, err := s.dial(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer ws.CloseNow()
	ws.SetReadLimit(-1)
	if _, err := ask(ctx, ws, requestFor("subscribe", "items", 0)); err != nil {
		return nil, err
	}
	ws.CloseRead(ctx) // which answers pings
	return s.lookUpAmongNeighbours(ctx)
}

func (s *server) lookUpAmongNeighbours(ctx context.Context) (micros []int64, err error) {
	var all sync.WaitGroup
	defer all.Wait()
	for _, kind := range neighbours {
		for i := range kind.count {
			all.Go(func() {
				for ctx.Err() == nil {
					s.visit(ctx, kind, i)
				}
			})
		}
	}
	ws, err := s.dial(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer ws.CloseNow()
	for n := 1; ; n++ {
		start := time.Now()
		answer, err := ask(ctx, ws, requestFor([]string{"subscribe", "rebind"}[min(n-1, 1)], "lookup", 1000+n))
		if ctx.Err() != nil {
			return micros, nil
		} else if err != nil || !bytes.Contains(answer, []byte(`"result":`)) {
			return nil, errors.Join(fmt.Errorf("a lookup was answered %q", answer), err)
		}
		micros = append(micros, time.Since(start).Microseconds())
		time.Sleep(20 * time.Millisecond)
	}
}

// visit lasts for one connection.
func (s *server) visit(ctx context.Context, kind neighbour, i int) {
	const untilDropped = 15 * time.Second
	ws, _, err := websocket.Dial(ctx, s.URL+"/v1/ws", nil)
	if err != nil {
		return
	}
	defer ws.CloseNow()
	ws.SetReadLimit(-1)
	if kind.stalls {
		_ = ws.Write(ctx, websocket.MessageText, []byte(kind.message(i, 0))) // it comes again either way
		select {
		case <-ctx.Done():
		case <-time.After(untilDropped):
		}
		return
	}
	for n := 0; err == nil; n++ {
		_, err = ask(ctx, ws, kind.message(i, n))
	}
}

// ask returns the start of the next message that is not an update.
func ask(ctx context.Context, ws *websocket.Conn, message string) (start []byte, err error) {
	err = ws.Write(ctx, websocket.MessageText, []byte(message))
	for start = []byte(`"method":"update"`); err == nil && bytes.Contains(start, []byte(`"method":"update"`)); {
		var reader io.Reader
		if _, reader, err = ws.Reader(ctx); err == nil {
			start, err = io.ReadAll(io.LimitReader(reader, 200))
		}
		if err == nil {
			_, err = io.Copy(io.Discard, reader)
		}
	}
	return start, err
}
