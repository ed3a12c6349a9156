package rpc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/freshet/freshet/internal/base/quiet"
	"github.com/freshet/freshet/internal/engine"
)

// ServeLines serves one connection whose messages are lines. It returns nil once in has
// ended and every answer is written, and an error if ctx ends or a stream fails.
//
// A read cannot be interrupted, so after an error one may stay pending on in. Its line is ignored.
func ServeLines(ctx context.Context, e *engine.Engine, in io.Reader, out io.Writer, log *slog.Logger) error {
	c := NewConn(ctx, e, Config{Log: quiet.Logger(log), Send: func(p Piece) error {
		if p.Last {
			p.Bytes = append(p.Bytes, '\n')
		}
		_, err := out.Write(p.Bytes)
		return err
	}})
	defer c.Close()

	ended := make(chan error, 1)
	go func() { ended <- handleLines(c, in) }()
	select {
	case err := <-ended:
		return err
	case <-c.ctx.Done():
		return c.Err()
	}
}

func handleLines(c *Conn, in io.Reader) error {
	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("read a request: %w", err)
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if len(line) > 0 {
			if err := c.Receive(line); err != nil {
				return err
			}
		}
		if err != nil {
			c.Finish(c.ctx, false)
			return c.Err()
		}
	}
}
