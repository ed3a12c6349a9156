// Package spawn runs freshet serve in a process of its own, for tests and benchmarks.
package spawn

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Build compiles the command into dir, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "freshet.exe")
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/freshet/freshet/cmd/freshet")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the command: %w\n%s", err, out)
	}
	return path, nil
}

// Server is a running command.
type Server struct {
	URL string

	cmd     *exec.Cmd
	mu      sync.Mutex
	records []string
	grown   chan struct{} // closed at the next record, or at the end
	ended   chan struct{}
}

// Start starts the command on loopback, and returns at once, with no URL.
func Start(ctx context.Context, binary string, args ...string) (*Server, error) {
	s := &Server{grown: make(chan struct{}), ended: make(chan struct{})}
	s.cmd = exec.CommandContext(ctx, binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--log-format", "json"}, args...)...)
	log, err := s.cmd.StderrPipe()
	if err != nil {
		return nil, err
	} else if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(s.ended)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			s.mu.Lock()
			close(s.grown)
			s.records, s.grown = append(s.records, lines.Text()), make(chan struct{})
			s.mu.Unlock()
		}
		_ = s.cmd.Wait() // its log says why
	}()
	return s, nil
}

// Serve is Start, but returns once the command has a port. A replica is not ready by then: await "listening".
func Serve(ctx context.Context, binary string, args ...string) (*Server, error) {
	s, err := Start(ctx, binary, args...)
	if err != nil {
		return nil, err
	}
	text, err := s.await(`"url":`)
	var record struct{ URL string }
	if err == nil {
		err = json.Unmarshal([]byte(text), &record)
	}
	s.URL = record.URL
	if err != nil {
		s.Kill()
	}
	return s, err
}

// Await returns once the log has had a record with that message, and fails if the process ends first.
func (s *Server) Await(message string) error {
	_, err := s.await(`"msg":` + strconv.Quote(message))
	return err
}

func (s *Server) await(part string) (string, error) {
	for seen, ended := 0, false; ; {
		s.mu.Lock()
		records, grown := s.records, s.grown
		s.mu.Unlock()
		for ; seen < len(records); seen++ {
			if strings.Contains(records[seen], part) {
				return records[seen], nil
			}
		}
		if ended {
			return "", fmt.Errorf("the server ended before it logged %s:\n%s", part, s.Log())
		}
		select {
		case <-grown:
		case <-s.ended:
			ended = true
		}
	}
}

// Log returns what it has logged, a JSON object to a line.
func (s *Server) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.records, "\n")
}

// Kill ends the process with no warning, if it is running, and waits for that.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // it may have ended
	<-s.ended
}

// Metrics returns those of /metrics, by name.
func (s *Server) Metrics(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	m, lines := map[string]float64{}, bufio.NewScanner(response.Body)
	for lines.Scan() {
		name, number, _ := strings.Cut(lines.Text(), " ")
		m[name], _ = strconv.ParseFloat(number, 64) // a comment has none
	}
	return m, lines.Err()
}

// CPU returns the time that its process has used, to within 10 ms. It is 0 except on Linux.
func (s *Server) CPU() time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.cmd.Process.Pid))
	const userTime, tick = 11, 10 * time.Millisecond // counted from the field after the program's name
	var user, system time.Duration
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > userTime+1 {
		_, _ = fmt.Sscan(fields[userTime]+" "+fields[userTime+1], &user, &system)
	}
	return (user + system) * tick
}

// PeakMemory is that of its process.
func (s *Server) PeakMemory() int64 { return PeakMemory(s.cmd.Process.Pid) }

// PeakMemory returns the most bytes that a running process has had resident. It is 0 except on Linux.
func PeakMemory(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kiB int64
	_, _ = fmt.Sscan(line, &kiB)
	return kiB << 10
}
