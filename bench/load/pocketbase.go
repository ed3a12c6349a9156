package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/freshet/freshet/internal/test/spawn"
)

// buildPocketBase compiles the module beside this package, once.
func (c *comparison) buildPocketBase(ctx context.Context) error {
	if c.pocketBase != "" {
		return nil
	}
	here, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", "github.com/freshet/freshet/bench/load").Output()
	if err != nil {
		return fmt.Errorf("finding the source of this command: %w", err)
	}
	c.pocketBase = filepath.Join(c.dir, "pocketbase.exe")
	build := exec.CommandContext(ctx, "go", "build", "-C", filepath.Join(strings.TrimSpace(string(here)), "pocketbase"), "-o", c.pocketBase)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building PocketBase: %w\n%s", err, out)
	}
	return nil
}

// pocketBaseRoom is a turn on PocketBase, whose clients have no tokens for it to check. Each listener must get each record once.
func (c *comparison) pocketBaseRoom(ctx context.Context, listeners int) (turn, error) {
	dir, err := os.MkdirTemp(c.dir, "")
	if err == nil {
		err = c.buildPocketBase(ctx)
	}
	if err != nil {
		return turn{}, err
	}
	srv, err := spawn.Serve(ctx, c.pocketBase, dir)
	if err != nil {
		return turn{}, err
	}
	defer srv.Kill()
	a, err := gather(ctx, listeners, func(ctx context.Context, _ int) (*listener, error) {
		l, err := openEvents(ctx, srv.URL+"/api/realtime")
		if err != nil {
			return nil, err
		}
		greeting, err := l.next()
		if err != nil {
			return nil, err
		}
		request := `{"subscriptions":["message"],"clientId":"` + field(greeting, "clientId") + `"}`
		p, err := newPoster(srv.URL+"/api/realtime", "", []byte(request))
		if err != nil {
			return nil, err
		}
		defer p.Close()
		return l, p.post()
	}, func(_ *audience, l *listener, message []byte) {
		l.patches = append(l.patches, new(field(message, "id")))
	})
	defer a.leave()
	if err != nil {
		return turn{}, err
	}
	record := []byte(`{"room":0,"body":"` + postedBody + `"}`)
	write := func(int) (*poster, error) { return newPoster(srv.URL+"/api/collections/message/records", "", record) }
	t, err := c.play(srv, a, 0, write, func(writes int64) error {
		return a.await(func(l *listener) bool { return len(l.patches) >= int(writes) })
	})
	for i := 0; i < listeners && err == nil; i++ {
		ids := map[string]bool{}
		for _, id := range a.listeners[i].patches {
			ids[*id] = true
		}
		if len(ids) != int(t.writes) {
			err = fmt.Errorf("a listener of PocketBase got %d records of %d", len(ids), t.writes)
		}
	}
	return t, err
}

// field returns the first string of some name in a message.
func field(message []byte, name string) string {
	_, rest, _ := bytes.Cut(message, []byte(`"`+name+`":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(text)
}
