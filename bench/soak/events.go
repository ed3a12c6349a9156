package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// newClient returns one whose connections end with a reset half the time, as those of a killed program do.
func newClient() *http.Client {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil && rand.N(2) == 0 {
			_ = conn.(*net.TCPConn).SetLinger(0) // without it the end is only more polite
		}
		return conn, err
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
}

// visitEvents follows a stream of server-sent events, which may be resumed from the last visit.
func (s *soak) visitEvents(ctx context.Context, r *replica) error {
	params, err := json.Marshal(r.args)
	if err != nil {
		return err
	}
	address := s.url + "/v1/live?" + url.Values{"sql": {r.sql}, "params": {string(params)}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Last-Event-ID", r.cursor)
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("a stream of %s was answered %s", r.sql, response.Status)
	}
	s.counts.add(visits)
	stream := bufio.NewReader(response.Body)
	for v := s.newVisit(); v.goesOn(ctx); {
		event, err := readEvent(stream)
		if err != nil {
			return errors.Join(errLost, err)
		}
		d := delivery{Cursor: event["id"]}
		if err := json.Unmarshal([]byte(event["data"]), &d); err != nil {
			return err
		} else if event["event"] != "heartbeat" {
			if err := r.take(d); err != nil {
				return err
			}
		}
		if err := s.sample(ctx, eventPatches, atVersion(d.Version), r.call, r.rows); err != nil {
			return err
		}
	}
	return nil
}

func readEvent(stream *bufio.Reader) (map[string]string, error) {
	for event := map[string]string{}; ; {
		line, err := stream.ReadString('\n')
		if err != nil || line == "\n" {
			return event, err
		}
		name, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		event[name] = text
	}
}
