package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// writers is how many connections share the writes.
const writers = 8

// write posts to random rooms on a fixed schedule. A row carries the time at which its write was due, which shows any
// time by which the writers fell behind.
func (s settings) write(ctx context.Context, srv *server) (writes int, took time.Duration, err error) {
	writes = int(s.duration.Seconds() * float64(s.rate))
	start := time.Now().Add(100 * time.Millisecond)
	var (
		failures [writers]error
		wg       sync.WaitGroup
	)
	play := func(w int) error {
		ws, err := srv.dial(ctx, 0)
		if err != nil {
			return err
		}
		defer ws.CloseNow()
		random := rand.New(rand.NewPCG(1, uint64(w)))
		for i := w; i < writes; i += writers {
			due := start.Add(time.Duration(i) * time.Second / time.Duration(s.rate))
			time.Sleep(time.Until(due))
			post := fmt.Sprintf(`{"name":"post","params":{"room":%d,"due":%d}}`, random.IntN(s.rooms()), due.UnixMicro())
			if err := send(ctx, ws, "exec", post); err != nil {
				return err
			}
			if _, answer, err := ws.Read(ctx); err != nil || !bytes.Contains(answer, []byte(`"changes":`)) {
				return errors.Join(fmt.Errorf("a write was answered %q", answer), err)
			}
		}
		return nil
	}
	for w := range failures {
		wg.Go(func() { failures[w] = play(w) })
	}
	wg.Wait()
	return writes, time.Since(start), errors.Join(failures[:]...)
}
