// Package quiet keeps a log readable when the same thing goes wrong many times.
package quiet

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Each message may be logged burst times at once, and then once in each interval.
const burst, interval = 10, 10 * time.Second

// Logger returns a logger that leaves out the repeats of a message, and gives their number as "skipped" with the next that it
// logs. Messages must be constants. Debugging messages are all logged. With nil, nothing is.
func Logger(log *slog.Logger) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(handler{log.Handler(), &counts{byMessage: map[string]*count{}}})
}

type handler struct {
	slog.Handler
	counts *counts
}

type counts struct {
	sync.Mutex
	byMessage map[string]*count
}

type count struct {
	limit   *rate.Limiter
	skipped int
}

// allow also returns how many have been skipped since the last that was allowed.
func (c *counts) allow(message string) (allowed bool, skipped int) {
	c.Lock()
	defer c.Unlock()
	n := c.byMessage[message]
	if n == nil {
		n = &count{limit: rate.NewLimiter(rate.Every(interval), burst)}
		c.byMessage[message] = n
	}
	if !n.limit.Allow() {
		n.skipped++
		return false, 0
	}
	skipped, n.skipped = n.skipped, 0
	return true, skipped
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	if r.Level > slog.LevelDebug {
		allowed, skipped := h.counts.allow(r.Message)
		if !allowed {
			return nil
		} else if skipped > 0 {
			r = r.Clone()
			r.AddAttrs(slog.Int("skipped", skipped))
		}
	}
	return h.Handler.Handle(ctx, r)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.counts}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.counts}
}
