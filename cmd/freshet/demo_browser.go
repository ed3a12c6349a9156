package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet/freshet/cmd/freshet/internal/demo"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/server"
)

const demoAddress = "127.0.0.1:7420"

// runInBrowser serves the tracker for as long as its team works.
func (f demoFlags) runInBrowser(cmd *cobra.Command) error {
	ctx := cmd.Context()
	listener, err := listenForDemo(f.listen, demoAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	db, discard, err := openScratch(ctx)
	if err != nil {
		return err
	}
	defer discard()
	team, err := demo.Create(ctx, db)
	if err == nil && f.paused {
		err = team.Pause(ctx)
	}
	if err != nil {
		return err
	}
	api, err := server.New(ctx, db, server.Options{Queries: demo.Queries, Dev: true})
	if err != nil {
		return err
	}
	defer api.Close()
	if err := f.announce(cmd, "http://"+listener.Addr().String()); err != nil {
		return err
	}

	routes := http.NewServeMux()
	routes.Handle("/", api)
	routes.HandleFunc("GET /{$}", serveDemoPage)
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	ctx, stop := context.WithCancel(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() {
		defer stop()
		f.work(ctx, team, log)
	})
	return serveHTTP(ctx, listener, routes, api, log)
}

// serveDemoPage refuses whom the server's own routes refuse.
func serveDemoPage(w http.ResponseWriter, r *http.Request) {
	if err := (access.Origins{Local: true}).Check(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	demo.ServePage(w, r)
}

// listenForDemo listens on the chosen address. With none, it takes the usual one or else a free port.
func listenForDemo(chosen, usual string) (net.Listener, error) {
	if chosen == "" {
		if listener, err := net.Listen("tcp", usual); err == nil {
			return listener, nil
		}
		chosen = "127.0.0.1:0"
	}
	host, _, err := net.SplitHostPort(chosen)
	if err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, diagnose.WithHint(fmt.Errorf("%q is not a loopback address with a port", chosen),
			"the demo runs any SQL that it is sent, so it stays on this machine: try --listen "+usual)
	}
	return net.Listen("tcp", chosen)
}

// announce prints url, alone on stdout so that a script can read it, and shows it to a person.
func (f demoFlags) announce(cmd *cobra.Command, url string) error {
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), url); err != nil || terminal.Output(cmd.OutOrStdout()) == nil {
		return err
	}
	cmd.PrintErrln("A live issue tracker is at that address, and the inspector at /inspector. Ctrl-C quits.")
	if !f.noOpen {
		openBrowser(url)
	}
	return nil
}

// openBrowser does its best. The opener may last as long as the browser, so nothing waits for it.
func openBrowser(url string) {
	opener := exec.Command("xdg-open", url)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", url)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	if opener.Start() == nil {
		go func() { _ = opener.Wait() }()
	}
}

// work has the team write until a limit is reached or ctx ends.
// A failed write does not end it: the inspector lets a visitor drop a table, and put it back.
func (f demoFlags) work(ctx context.Context, team *demo.Team, log *slog.Logger) {
	if f.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.duration)
		defer cancel()
	}
	failures := map[string]bool{}
	for writes := 0; ctx.Err() == nil && (f.writes == 0 || writes < f.writes); writes++ {
		select {
		case <-time.After(f.interval):
			if err := team.Write(ctx); err != nil && ctx.Err() == nil && !failures[err.Error()] {
				failures[err.Error()] = true
				log.Warn("the simulated team could not write", "error", err)
			}
		case <-ctx.Done():
		}
	}
}
