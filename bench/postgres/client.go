package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// stream is the server-sent events of one query.
type stream struct {
	response *http.Response
	lines    *bufio.Scanner
}

// follow subscribes, and returns the first event, which has all that Postgres had committed.
func (b *bench) follow(ctx context.Context, sql string) (s stream, first string, err error) {
	lsn, err := b.pg.Query(database, "SELECT pg_current_wal_lsn()")
	if err != nil {
		return s, "", err
	}
	address := b.node.URL + "/v1/live?" + url.Values{"sql": {sql}, "after": lsn}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return s, "", err
	}
	s.response, err = http.DefaultClient.Do(request) //nolint:bodyclose // close does
	if err != nil {
		return s, "", err
	}
	s.lines = bufio.NewScanner(s.response.Body)
	first, err = s.until(`"rows":`)
	if err != nil {
		s.close()
	}
	return s, first, err
}

// until returns the next event that has part in it.
func (s stream) until(part string) (string, error) {
	for s.lines.Scan() {
		if line := s.lines.Text(); strings.Contains(line, `"error":`) {
			return "", errors.New(line)
		} else if strings.Contains(line, part) {
			return line, nil
		}
	}
	return "", errors.Join(errors.New("the stream ended"), s.lines.Err())
}

func (s stream) close() { s.response.Body.Close() }

const (
	sums = `SELECT (SELECT sum(abalance) FROM pgbench_accounts) AS a, (SELECT sum(tbalance) FROM pgbench_tellers) AS t,
		(SELECT sum(bbalance) FROM pgbench_branches) AS b, (SELECT count(*) FROM pgbench_history) AS h`
	probeInterval = 10 * time.Millisecond
)

// probe returns the microseconds from sending a write to Postgres until a client has it, for one write after
// another while load runs. The client's query also has the sums, which each transaction of pgbench changes.
func (b *bench) probe(ctx context.Context, load func(context.Context) error) (delays []int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events, _, err := b.follow(ctx, sums+", sent FROM probe")
	if err != nil {
		return nil, err
	}
	defer events.close()
	conn, err := pgconn.Connect(ctx, b.pg.URL(database))
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	loaded := make(chan error, 1)
	go func() { loaded <- load(ctx) }()
	for {
		sent := time.Now()
		mark := strconv.FormatInt(sent.UnixMicro(), 10)
		if err := conn.Exec(ctx, "UPDATE probe SET sent = "+mark).Close(); err != nil {
			return nil, err
		} else if _, err := events.until(mark); err != nil {
			return nil, err
		}
		delays = append(delays, time.Since(sent).Microseconds())
		select {
		case err := <-loaded:
			return delays, err
		case <-time.After(probeInterval):
		}
	}
}

// large times one transaction from its commit until a client has it, on a node that has done nothing else.
func (b *bench) large(ctx context.Context) error {
	b.stopNode()
	if _, _, err := b.startNode(ctx); err != nil {
		return err
	}
	events, _, err := b.follow(ctx, "SELECT count(*) AS n FROM large")
	if err != nil {
		return err
	}
	defer events.close()
	insert := fmt.Sprintf("INSERT INTO large SELECT i, repeat(md5(i::text), 32) FROM generate_series(1, %d) i", b.bulk)
	if _, err := b.pg.Query(database, insert); err != nil {
		return err
	}
	start := time.Now()
	if _, err := events.until(fmt.Sprintf(":%d}", b.bulk)); err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	fmt.Fprintf(b.out, "large:    %d rows of 1 KB in %.1f s, or %.0f a second, with the node at %d MiB at most\n",
		b.bulk, seconds, float64(b.bulk)/seconds, b.node.PeakMemory()>>20)
	return nil
}

var member = regexp.MustCompile(`"[atbh]":(-?\d+)`)

func (b *bench) verify(ctx context.Context) error {
	want, err := b.pg.Query(database, sums)
	if err != nil {
		return err
	}
	events, first, err := b.follow(ctx, sums)
	if err != nil {
		return err
	}
	events.close()
	var got []string
	for _, match := range member.FindAllStringSubmatch(first, -1) {
		got = append(got, match[1])
	}
	if strings.Join(got, "|") != want[0] {
		return fmt.Errorf("the node has %s, and Postgres %s", first, want[0])
	}
	fmt.Fprintln(b.out, "exact:    the sums equal those of Postgres")
	return nil
}
