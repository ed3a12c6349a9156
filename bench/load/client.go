package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/golang-jwt/jwt/v5"
)

func (s *server) token(user int) string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{ // HMAC takes any bytes as a key
		"sub": strconv.Itoa(user), "exp": time.Now().Add(24 * time.Hour).Unix(),
	}).SignedString([]byte(s.secret))
	return token
}

func (s *server) dial(ctx context.Context, user int) (*websocket.Conn, error) {
	return s.dialWith(ctx, s.token(user))
}

func (s *server) dialWith(ctx context.Context, token string) (*websocket.Conn, error) {
	options := &websocket.DialOptions{CompressionMode: websocket.CompressionNoContextTakeover}
	ws, _, err := websocket.Dial(ctx, s.URL+"/v1/ws?token="+token, options)
	return ws, err
}

func send(ctx context.Context, ws *websocket.Conn, method, params string) error {
	return ws.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

// delays records how long rows took to reach a client, in microseconds. Each is measured twice: from when its write was
// scheduled, and from when its statement ran, just before the commit.
type delays struct{ due, written []int64 }

// client keeps its messages to apply at the end, since it shares the machine with the server.
type client struct {
	user     int
	stalls   bool
	ws       *websocket.Conn
	messages [][]byte
	mu       sync.Mutex
	delays   delays
	ended    chan error // gets nil at the answer to a ping
}

func (s *server) subscribe(ctx context.Context, user int, stalls bool) (c *client, err error) {
	c = &client{user: user, stalls: stalls, ended: make(chan error, 1)}
	c.ws, err = s.dial(ctx, user)
	if err != nil {
		return nil, err
	}
	if err := send(ctx, c.ws, "subscribe", `{"name":"inbox"}`); err != nil || stalls {
		return c, err
	}
	_, first, err := c.ws.Read(ctx)
	c.messages = append(c.messages, first)
	go func() { c.ended <- c.read() }()
	return c, err
}

func (c *client) read() error {
	for {
		_, message, err := c.ws.Read(context.Background())
		now := time.Now().UnixMicro()
		if err != nil || !bytes.Contains(message, []byte(`"method":"update"`)) {
			return err
		}
		c.messages = append(c.messages, bytes.Clone(message))
		for _, rest := range bytes.Split(message, []byte(`"due":`))[1:] {
			var due, written int64
			if _, err := fmt.Sscanf(string(rest), `%d,"written":%d`, &due, &written); err != nil {
				return err
			}
			if written > 0 { // or else it is an older message
				c.mu.Lock()
				c.delays = delays{append(c.delays.due, now-due), append(c.delays.written, now-written)}
				c.mu.Unlock()
			}
		}
	}
}

// takeDelays returns those of all the clients since the last call.
func takeDelays(clients []*client) (all delays) {
	for _, c := range clients {
		c.mu.Lock()
		all, c.delays = delays{append(all.due, c.delays.due...), append(all.written, c.delays.written...)}, delays{}
		c.mu.Unlock()
	}
	return all
}

// verify compares the rows that the client's patches give with SQLite's.
func (c *client) verify(ctx context.Context, reference *sql.DB) error {
	if err := send(ctx, c.ws, "ping", "{}"); err != nil {
		return fmt.Errorf("client %d: %w", c.user, err)
	} else if err := <-c.ended; err != nil {
		return fmt.Errorf("client %d: %w", c.user, err)
	}
	var first struct {
		Result struct{ Rows json.RawMessage }
	}
	if err := json.Unmarshal(c.messages[0], &first); err != nil || first.Result.Rows == nil {
		return fmt.Errorf("client %d was answered %s", c.user, c.messages[0])
	}
	var patch jsonpatch.Patch
	for _, message := range c.messages[1:] {
		var update struct {
			Params struct {
				Patches []struct{ Patch jsonpatch.Patch }
			}
		}
		if err := json.Unmarshal(message, &update); err != nil {
			return err
		}
		patch = append(patch, update.Params.Patches[0].Patch...)
	}
	rows, err := patch.Apply(first.Result.Rows)
	if err != nil {
		return fmt.Errorf("client %d: %w", c.user, err)
	}
	var want []byte
	const asJSON = `SELECT json_group_array(json_object('id', id, 'body', body, 'due', due, 'written', written)) FROM (` + inbox + `)`
	if err := reference.QueryRowContext(ctx, asJSON, sql.Named("auth_sub", strconv.Itoa(c.user))).Scan(&want); err != nil {
		return err
	} else if !jsonpatch.Equal(rows, want) {
		return fmt.Errorf("client %d has\n%s\nand SQLite\n%s", c.user, rows, want)
	}
	return nil
}

func (c *client) close() {
	if c != nil {
		_ = c.ws.CloseNow()
	}
}
