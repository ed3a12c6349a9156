package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

const historySize = 1000

// history holds past entries, oldest first. Its file has one entry on each line and is appended to, so that several
// shells can share it.
type history struct {
	path    string // empty if nothing is saved
	entries []string
}

// loadHistory returns a usable history even with an error.
func loadHistory(path string) (*history, error) {
	h := &history{}
	if path == "" {
		return h, nil
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return h, err
	}
	h.path = path
	for line := range strings.Lines(string(text)) {
		h.entries = append(h.entries, terminal.Escape(strings.TrimRight(line, "\r\n")))
	}
	if len(h.entries) > 2*historySize {
		h.entries = h.entries[len(h.entries)-historySize:]
		err = os.WriteFile(path, []byte(strings.Join(h.entries, "\n")+"\n"), 0o600)
	}
	return h, err
}

// remember adds an entry. After one failure to save, it stops trying.
func (h *history) remember(entry string) error {
	if strings.TrimSpace(entry) == "" || h.Len() > 0 && h.At(0) == entry {
		return nil
	}
	h.entries = append(h.entries, entry)
	if h.path == "" {
		return nil
	}
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = f.WriteString(entry + "\n")
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		h.path = ""
	}
	return err
}

// Add ignores the line editor, which offers single lines and cancelled ones.
func (h *history) Add(string) {}

func (h *history) Len() int { return len(h.entries) }

// At counts back from the newest entry.
func (h *history) At(i int) string { return h.entries[len(h.entries)-1-i] }
