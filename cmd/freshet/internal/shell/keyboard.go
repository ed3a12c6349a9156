package shell

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
)

// keyboard reads a raw terminal all the time, so that Ctrl-C is seen while a statement runs.
type keyboard struct {
	arrived chan struct{}

	mu        sync.Mutex
	keys      []byte
	err       error
	interrupt context.CancelFunc // of what is running
}

// newKeyboard reads in until that fails. A read cannot be interrupted, so one stays pending when the shell ends.
func newKeyboard(in io.Reader) *keyboard {
	k := &keyboard{arrived: make(chan struct{}, 1)}
	go func() {
		buffer := make([]byte, 4096)
		for err := error(nil); err == nil; {
			var n int
			n, err = in.Read(buffer)
			k.mu.Lock()
			k.keys, k.err = append(k.keys, buffer[:n]...), err
			k.checkInterrupt()
			k.mu.Unlock()
			select {
			case k.arrived <- struct{}{}:
			default:
			}
		}
	}()
	return k
}

// checkInterrupt acts on Ctrl-C as a terminal does, and so drops what was typed ahead of it.
func (k *keyboard) checkInterrupt() {
	if i := bytes.LastIndexByte(k.keys, terminal.CtrlC); i >= 0 && k.interrupt != nil {
		k.interrupt()
		k.keys = k.keys[i+1:]
	}
}

// next returns a byte if one is waiting.
func (k *keyboard) next() (key byte, ok bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.keys) == 0 {
		return 0, false, k.err
	}
	key, k.keys = k.keys[0], k.keys[1:]
	return key, true, nil
}

// pasteGap is a longer pause than any between the pieces in which a terminal delivers one paste.
const pasteGap = 200 * time.Millisecond

// dropPending drops the keys that are waiting, and the rest of a paste that is still arriving. So a pasted script
// stops at an error, and its COMMIT is not run. It reports whether there was more than blanks.
func (k *keyboard) dropPending() bool {
	if len(bytes.TrimSpace(k.take())) == 0 {
		return false
	}
	for more := true; more; more = len(k.take()) > 0 {
		time.Sleep(pasteGap)
	}
	return true
}

func (k *keyboard) take() []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	keys := k.keys
	k.keys = nil
	return keys
}

// during runs work under a context that Ctrl-C cancels.
func (k *keyboard) during(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	k.setInterrupt(cancel)
	defer k.setInterrupt(nil)
	return work(ctx)
}

func (k *keyboard) setInterrupt(cancel context.CancelFunc) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.interrupt = cancel
	k.checkInterrupt()
}
