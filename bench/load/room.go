package main

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freshet/freshet/internal/test/spawn"
)

const (
	// posters is how many clients write, each over HTTP. In the jobs that time messages, they make pacedRate writes a second.
	posters, pacedRate = 16, 500

	postedBody  = "a message of some forty or so characters"
	openRoom    = `SELECT id, body FROM message WHERE room = :room ORDER BY id DESC LIMIT 50`
	roomQueries = `
		-- name: openRoom
		` + openRoom + `;
		-- name: memberRoom
		SELECT id, body FROM message WHERE room = :room AND room IN (SELECT room FROM member WHERE user = :auth_sub)
		ORDER BY id DESC LIMIT 50;
		-- name: say
		INSERT INTO message (room, body, due, written) VALUES (:room, :body, 0, 0) RETURNING id;`
)

// turn is what one run of a job did. It lasts until the listeners have all the writes.
type turn struct {
	writes, messages int64
	took, cpu        time.Duration
	typical          []byte // message
}

func (t turn) rate() float64 { return float64(t.writes) / t.took.Seconds() }

func (t turn) cpuEach() float64 { return float64(t.cpu.Microseconds()) / float64(t.messages) }

// poster makes one request again and again, on a connection of its own. That leaves the server more of the machine than an
// http.Client would.
type poster struct {
	net.Conn
	request []byte
	answers *bufio.Reader
}

func newPoster(url, token string, body []byte) (*poster, error) {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	var text bytes.Buffer
	if err := request.Write(&text); err != nil {
		return nil, err
	}
	conn, err := net.Dial("tcp", request.Host)
	return &poster{conn, text.Bytes(), bufio.NewReader(conn)}, err
}

func (p *poster) post() error {
	if _, err := p.Write(p.request); err != nil {
		return err
	}
	response, err := http.ReadResponse(p.answers, nil)
	if err != nil {
		return err
	} else if response.StatusCode/100 != 2 {
		answer, _ := io.ReadAll(response.Body) // the status is failure enough
		return fmt.Errorf("a write was answered %s: %s", response.Status, answer)
	}
	return response.Body.Close()
}

// play has the posters write for a turn at a rate, or with 0 as fast as they can, and then calls settle with the count of writes.
func (c *comparison) play(
	srv *spawn.Server, a *audience, rate int, open func(int) (*poster, error), settle func(int64) error,
) (turn, error) {
	var writes atomic.Int64
	start, cpu := time.Now(), srv.CPU()
	err := inParallel(posters, func(n int) error {
		p, err := open(n)
		if err != nil {
			return err
		}
		defer p.Close()
		for i := n; err == nil && time.Since(start) < c.turn; i += posters {
			if rate > 0 {
				time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(rate))))
			}
			err = p.post()
			writes.Add(1)
		}
		return err
	})
	if err == nil {
		err = settle(writes.Load())
	}
	return turn{writes: writes.Load(), messages: a.messages.Load(), took: time.Since(start), cpu: srv.CPU() - cpu}, err
}

// room is a turn on Freshet, whose listeners follow a name. Each client has a token of its own.
func (c *comparison) room(ctx context.Context, name string, by transport, listeners, rate int) (turn, error) {
	srv, err := settings{clients: c.listeners, audience: c.listeners, binary: c.crowd.binary}.startServer(ctx)
	if err != nil {
		return turn{}, err
	}
	defer srv.stop()
	a, err := gather(ctx, listeners, func(ctx context.Context, user int) (l *listener, err error) {
		if by == events {
			l, err = openEvents(ctx, srv.URL+"/v1/live?name="+name+"&params="+url.QueryEscape(`{"room":0}`)+"&token="+srv.token(user))
		} else {
			query := `{"name":"` + name + `","params":{"room":0}}`
			l, err = openSocket(ctx, srv.URL+"/v1/ws?token="+srv.token(user), by == deflatedSocket, query)
		}
		if err != nil {
			return nil, err
		}
		return l, l.readRows()
	}, takePatch)
	defer a.leave()
	if err != nil {
		return turn{}, err
	}
	return srv.follow(ctx, c, a, rate)
}

func (s *server) follow(ctx context.Context, c *comparison, a *audience, rate int) (turn, error) {
	say := []byte(`{"name":"say","params":{"room":0,"body":"` + postedBody + `"}}`)
	write := func(user int) (*poster, error) { return newPoster(s.URL+"/v1/exec", s.token(user), say) }
	t, err := c.play(s.Server, a, rate, write, func(writes int64) error {
		var last, stored int64
		row := s.reference.QueryRowContext(ctx, `SELECT max(id), count(*) FROM message WHERE body = ?`, postedBody)
		if err := row.Scan(&last, &stored); err != nil || stored != writes {
			return errors.Join(fmt.Errorf("%d writes were answered, and %d are stored", writes, stored), err)
		}
		return a.await(func(l *listener) bool {
			return len(l.patches) > 0 && strings.Contains(*l.patches[len(l.patches)-1], fmt.Sprintf(`{"id":%d,`, last))
		})
	})
	if err != nil || len(a.listeners) == 0 {
		return t, err
	}
	var want []byte
	const asJSON = `SELECT json_group_array(json_object('id', id, 'body', body)) FROM (` + openRoom + `)`
	if err := s.reference.QueryRowContext(ctx, asJSON, sql.Named("room", 0)).Scan(&want); err != nil {
		return t, err
	}
	t.typical = a.typical()
	return t, a.verify(want)
}

// bareRoom is a turn on the bare server, whose every message is the one given.
func (c *comparison) bareRoom(ctx context.Context, by transport, message []byte) (turn, error) {
	srv, err := spawn.Serve(ctx, c.bare)
	if err != nil {
		return turn{}, err
	}
	defer srv.Kill()
	a, err := gather(ctx, c.listeners, func(ctx context.Context, _ int) (*listener, error) {
		if by == events {
			return openEvents(ctx, srv.URL+"/v1/live")
		}
		return openSocket(ctx, srv.URL+"/v1/ws", by == deflatedSocket, "")
	}, takePatch)
	defer a.leave()
	if err != nil {
		return turn{}, err
	}
	write := func(int) (*poster, error) { return newPoster(srv.URL, "", message) }
	return c.play(srv, a, pacedRate, write, func(int64) error {
		for heard := int64(-1); heard != a.messages.Load(); time.Sleep(50 * time.Millisecond) {
			heard = a.messages.Load()
		}
		return a.await(func(l *listener) bool { return len(l.patches) > 0 })
	})
}
