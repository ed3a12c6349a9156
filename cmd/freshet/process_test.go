package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/freshet/freshet/internal/test/spawn"
)

// TestMain lets the test binary stand for the command, for tests that kill it or run it as another user.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		main()
		return
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveProcess returns once it has a port.
func serveProcess(t *testing.T, args ...string) *spawn.Server {
	t.Helper()
	binary, err := os.Executable()
	check(t, err)
	s, err := spawn.Serve(t.Context(), binary, args...)
	check(t, err)
	t.Cleanup(func() {
		if s.Kill(); t.Failed() {
			t.Log(s.Log())
		}
	})
	return s
}

// eventually has a deadline only to turn a hang into a failure.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if t.Failed() {
			t.FailNow()
		} else if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}
