package terminal

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// FrameInterval is how often a live display is brought up to date. Results that come faster are skipped.
const FrameInterval = 50 * time.Millisecond

// CtrlC is the byte that a raw terminal sends in place of an interrupt.
const CtrlC = 3

const (
	// The alternate screen, with no cursor, and no wrapping in case a character is wider than it was measured.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// Animate fills the terminal out with what draw returns, while work runs in another goroutine.
// If in is a terminal too, q and Ctrl-C cancel the context of work. When work has returned,
// Animate restores the terminal, prints the last frame and returns the error of work.
func Animate(ctx context.Context, in io.Reader, out *os.File, draw func(Canvas) []string, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if keyboard := File(in); keyboard != nil {
		restore, err := Raw(keyboard)
		if err != nil {
			return err
		}
		defer restore()
		go awaitQuit(keyboard, cancel)
	}
	if _, err := io.WriteString(out, enterScreen); err != nil {
		return err
	}
	var s screen
	defer func() { fmt.Fprint(out, leaveScreen, s.transcript()) }()

	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	ticker := time.NewTicker(FrameInterval)
	defer ticker.Stop()
	for {
		var err error
		finished := false
		select {
		case err = <-done:
			finished = true
		case <-ticker.C:
		}
		canvas := Measure(out)
		if edits := s.update(canvas, draw(canvas)); len(edits) > 0 {
			if _, err := out.Write(edits); err != nil {
				cancel()
			}
		}
		if finished && ctx.Err() != nil {
			return nil
		} else if finished {
			return err
		}
	}
}

func awaitQuit(keyboard io.Reader, quit func()) {
	defer quit()
	keys := make([]byte, 64)
	for {
		n, err := keyboard.Read(keys)
		if err != nil || bytes.ContainsAny(keys[:n], "q"+string(rune(CtrlC))) {
			return
		}
	}
}

// screen is what a terminal shows.
type screen struct {
	canvas Canvas
	lines  []string
}

// update returns the bytes that make the terminal show lines. Only lines that differ are
// written, and all in one piece, so nothing flickers.
func (s *screen) update(canvas Canvas, lines []string) (edits []byte) {
	resized := canvas != s.canvas
	next := make([]string, canvas.Height)
	copy(next, lines)
	for i, line := range next {
		if resized || line != s.lines[i] {
			edits = fmt.Appendf(edits, "\x1b[%dH\x1b[K%s", i+1, line)
		}
	}
	s.canvas, s.lines = canvas, next
	return edits
}

// transcript returns the frame as ordinary output, without the blank lines that pad it.
func (s *screen) transcript() string {
	var b strings.Builder
	for i, line := range s.lines {
		if line != "" || i+1 < len(s.lines) && s.lines[i+1] != "" {
			b.WriteString(line + "\r\n")
		}
	}
	return b.String()
}
