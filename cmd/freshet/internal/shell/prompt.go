package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// The prompts are equally wide, so that the lines of a statement align.
const (
	mainPrompt        = "freshet> "
	transactionPrompt = "freshet* "
	morePrompt        = "    ...> "
)

const (
	ctrlL = 12
	// longestLine is where the line editor starts to drop what is typed.
	longestLine = 4096
)

var errCancelled = errors.New("the line was cancelled")

// prompt is the bottom of the screen: a panel of the watches and of the entry's earlier
// lines, and under it the line being edited. Output goes where the panel was, and the
// panel is drawn again below that, so the scrollback holds no stale tables.
//
// The editor reads its keys from the prompt, which redraws while it waits for one.
// So one goroutine does all the drawing.
type prompt struct {
	ctx      context.Context
	shell    *shell
	keyboard *keyboard
	screen   io.Writer
	measure  func() terminal.Canvas
	editor   *term.Terminal
	frames   *time.Ticker

	canvas  terminal.Canvas
	panel   []string // as it is on screen
	typed   []string // the entry's earlier lines, with their prompts
	lastKey byte
}

// converse runs the shell on a terminal that is in raw mode.
func (s *shell) converse(ctx context.Context, keys io.Reader, screen io.Writer, measure func() terminal.Canvas, historyFile string) error {
	s.interactive = true
	s.out, s.errOut = rawLines{screen}, rawLines{screen}
	p := &prompt{
		ctx:      ctx,
		shell:    s,
		keyboard: newKeyboard(keys),
		screen:   screen,
		measure:  measure,
		frames:   time.NewTicker(terminal.FrameInterval),
	}
	defer p.frames.Stop()
	warn := func(err error) {
		if err != nil {
			s.report(fmt.Errorf("history is not being saved: %w", err))
		}
	}
	fmt.Fprintln(s.out, "End SQL with a semicolon. Try .watch SELECT ..., or .help.")
	past, err := loadHistory(historyFile)
	warn(err)
	p.editor = term.NewTerminal(p, "")
	p.editor.History = past

	for {
		in, err := p.readEntry()
		if err == nil {
			for _, line := range oneLine(in.lines) {
				warn(past.remember(line))
			}
			err = p.keyboard.during(ctx, func(ctx context.Context) error { return s.run(ctx, in.take()) })
		} else if !errors.Is(err, errCancelled) {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		switch {
		case err == nil, errors.Is(err, errCancelled):
		case errors.Is(err, errQuit):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, context.Canceled) && errors.Is(err, errRolledBack):
			fmt.Fprintf(s.out, "Interrupted, and %v.\n", errRolledBack)
		case errors.Is(err, context.Canceled):
			fmt.Fprintln(s.out, "Interrupted.")
		default:
			s.report(err)
			if p.keyboard.dropPending() {
				fmt.Fprintln(s.out, "What was pasted or typed after it was not run.")
			}
		}
	}
}

// readEntry reads lines until they make an entry. It leaves them on screen, and the panel off it.
func (p *prompt) readEntry() (in input, err error) {
	in.postgres = p.shell.onReplica()
	label := mainPrompt
	if p.shell.inTransaction() {
		label = transactionPrompt
	}
	for done := false; !done; label = morePrompt {
		p.editor.SetPrompt(label)
		p.redraw()
		var line string
		line, err = p.editor.ReadLine()
		if err != nil {
			_, _ = p.Write([]byte("\r\n")) // as if Enter had been pressed
		}
		p.erase(len(p.panel) + (len(label)+terminal.Width(line))/p.canvas.Width + 1)

		shown := label + terminal.Escape(line)
		switch {
		case err != nil:
		case p.lastKey == terminal.CtrlC:
			shown, err = shown+"^C", errCancelled
		case utf8.RuneCountInString(line) >= longestLine:
			shown += fmt.Sprintf("\nerror: the line was cut at %d characters, so it was not run; break it up, or pipe it in", longestLine)
			err = errCancelled
		}
		p.typed = append(p.typed, shown)
		done = err != nil || in.add(line)
	}
	fmt.Fprintln(p.shell.out, strings.Join(p.typed, "\n"))
	p.typed = nil
	return in, err
}

// erase clears some lines above the cursor, which include the panel.
func (p *prompt) erase(lines int) {
	// Clearing the first line apart keeps terminals from saving the whole screen to their scrollback.
	fmt.Fprintf(p.screen, "%s\x1b[K\x1b[B\x1b[J\x1b[A", up(lines))
	p.panel = nil
}

func up(lines int) string {
	if lines == 0 {
		return "\r"
	}
	return fmt.Sprintf("\r\x1b[%dA", lines)
}

// redraw brings the panel up to date, in place.
func (p *prompt) redraw() {
	canvas := p.measure()
	rewrapped := canvas.Width != p.canvas.Width && len(p.panel) > 0
	if canvas != p.canvas {
		p.canvas = canvas
		_ = p.editor.SetSize(canvas.Width, canvas.Height) // a terminal that is gone fails the next read
	}
	if rewrapped { // in a way that differs between terminals, so the panel cannot be found again
		p.clear()
	} else if panel := p.compose(); !slices.Equal(panel, p.panel) {
		p.paint(up(len(p.panel)), panel)
	}
}

func (p *prompt) clear() { p.paint("\x1b[H\x1b[2J", p.compose()) }

func (p *prompt) paint(start string, panel []string) {
	frame := bytes.NewBufferString(start + "\x1b[?7l")
	for _, line := range panel {
		frame.WriteString("\x1b[K" + line + "\n")
	}
	frame.WriteString("\x1b[?7h\x1b[J")
	p.panel = panel
	// The editor takes its line off the screen, and puts it back below. Its many writes are sent as one.
	screen := p.screen
	var whole bytes.Buffer
	p.screen = &whole
	_, _ = p.editor.Write(frame.Bytes())
	p.screen = screen
	_, _ = screen.Write(whole.Bytes())
}

// compose returns the panel. The watches share two thirds of the screen, and one that needs less leaves it to the next.
func (p *prompt) compose() (panel []string) {
	c := p.canvas
	now := time.Now()
	watches := p.shell.watches
	room := c.Height * 2 / 3
	for i, w := range watches {
		left := room - len(panel)
		panel = append(panel, w.draw(c.WithHeight(min(left, max(left/(len(watches)-i), 1))), now)...)
	}
	if len(panel) > 0 {
		panel = slices.Insert(panel, 0, "")
	}
	const editing = 2 // lines
	earlier := min(len(p.typed), max(c.Height-len(panel)-editing, 0))
	for _, line := range p.typed[len(p.typed)-earlier:] {
		panel = append(panel, c.Line(terminal.Plain, line))
	}
	return panel
}

// Read gives the editor one byte at a time, so that it holds nothing typed after the end of a line.
func (p *prompt) Read(buffer []byte) (int, error) {
	for {
		key, ok, err := p.keyboard.next()
		if err != nil {
			return 0, err
		}
		if !ok {
			select {
			case <-p.keyboard.arrived:
			case <-p.frames.C:
				p.redraw()
			case <-p.ctx.Done():
				return 0, p.ctx.Err()
			}
			continue
		}
		previous := p.lastKey
		p.lastKey = key
		switch {
		case key == '\n' && previous == '\r':
		case key == ctrlL:
			p.clear()
		case key == terminal.CtrlC: // the editor would take it for the end of input
			return copy(buffer, "\r"), nil
		case key == '\t': // the editor would drop it, and join two words
			return copy(buffer, " "), nil
		default:
			return copy(buffer, []byte{key}), nil
		}
	}
}

func (p *prompt) Write(text []byte) (int, error) { return p.screen.Write(text) }

// rawLines ends lines as a terminal in raw mode needs.
type rawLines struct {
	screen io.Writer
}

func (w rawLines) Write(text []byte) (int, error) {
	if _, err := w.screen.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(text), nil
}
