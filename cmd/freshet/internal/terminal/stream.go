// Package terminal draws text on a terminal: safely, to size, and without flicker.
package terminal

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"
)

// File returns a stream as a file if it is a terminal that can move its cursor, and otherwise nil.
func File(stream any) *os.File {
	if f, ok := stream.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		return f
	}
	return nil
}

// Output is File for a stream that is to be sent escape sequences.
func Output(w io.Writer) *os.File {
	if f := File(w); f != nil && enableEscapes(f) {
		return f
	}
	return nil
}

// Measure returns the canvas of a terminal. It is cheap enough to call for each frame,
// which follows resizing on systems that have no signal for it.
func Measure(f *os.File) Canvas {
	width, height, err := term.GetSize(int(f.Fd()))
	if err != nil || width <= 0 || height <= 0 {
		width, height = 80, 24
	}
	return Canvas{Width: width, Height: height, Color: os.Getenv("NO_COLOR") == ""}
}

// Raw turns off a terminal's echo, line editing and signal keys, until restore is called.
func Raw(f *os.File) (restore func(), err error) {
	fd := int(f.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	return func() { _ = term.Restore(fd, state) }, nil // fails only if the terminal is gone
}

// Interruptible returns a reader of r that fails once ctx ends or it is closed. One read of r may stay pending.
func Interruptible(ctx context.Context, r io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}

// IsClosedPipe reports whether err means that nobody reads the output any more.
func IsClosedPipe(err error) bool { return errors.Is(err, io.ErrClosedPipe) || isBrokenPipe(err) }
