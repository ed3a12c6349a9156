package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/server"
)

const mutations = `
-- name: note public
INSERT INTO issue (author, title) VALUES (:auth_sub, :title) RETURNING id;
-- name: notes public
SELECT title FROM issue WHERE id > 2 ORDER BY id;
-- name: join
INSERT INTO member VALUES (:auth_sub, :project);
-- name: big public
INSERT INTO issue (title) VALUES (printf('%.*c', :length, 'x')) RETURNING title;
-- name: endless public
INSERT INTO issue (title) WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n;
`

func withMutations() server.Options {
	return server.Options{Queries: mutations, JWTSecret: []byte(secret)}
}

// numbered returns a request as that of a mutate, with any further members.
func numbered(request object, number int, more ...object) object {
	all := object{"client": "a client of the test", "number": number}
	for _, members := range append(more, request) {
		maps.Copy(all, members)
	}
	return all
}

func note(title any) object { return name("note", object{"title": title}) }

func lacking(oldest int) object { return object{"oldest": oldest} }

var resent = object{"age": 50}

func (s *site) scalar(query string) (text string) {
	s.Helper()
	s.must(s.db.SQL().QueryRowContext(s.ctx, query).Scan(&text))
	return text
}

func (s *site) wantPart(got, part string) {
	if s.Helper(); !strings.Contains(got, part) {
		s.Errorf("got %.300s, want %s in it", got, part)
	}
}

func jsonOf(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// outcome is an answer without its version.
func (a answer) outcome() string {
	if a.Error != nil {
		return fmt.Sprint(*a.Error)
	}
	_, rest, _ := strings.Cut(string(a.Result), `"changes"`)
	return rest
}

// Each client has two sockets, which send the same numbers at once. Some fail, so that the riders of a shared commit run again.
func TestSocketsThatSendTheSameNumbersAgree(t *testing.T) {
	const clients, count = 4, 90
	s := newSite(t, withMutations())
	var answers [clients][2][count]string
	var sockets sync.WaitGroup
	for i := range clients * 2 {
		c, mine := s.dial(bearer(tokenOf("otter"))), &answers[i/2][i%2]
		of := object{"client": fmt.Sprintf("client number %03d", i/2), "oldest": 1}
		if i%2 == 1 {
			of["age"] = 1
		}
		sockets.Go(func() {
			for n := 1; n <= count; n++ {
				request := note(fmt.Sprint(i/2, " ", n))
				if n%5 == 0 { // of the clients, only the first to come succeeds
					request = name("join", object{"project": n})
				}
				c.send("mutate", numbered(request, n, of))
			}
			for n := range mine {
				mine[n] = c.next().outcome()
			}
		})
	}
	sockets.Wait()
	for i, pair := range answers {
		if pair[0] != pair[1] {
			t.Errorf("client %d was told\n%v\nand\n%v", i, pair[0], pair[1])
		}
		var want []string
		for n := 1; n <= count; n++ {
			if n%5 != 0 {
				want = append(want, fmt.Sprint(i, " ", n))
			}
		}
		got := s.scalar(fmt.Sprintf("SELECT group_concat(title ORDER BY id) FROM issue WHERE title GLOB '%d *'", i))
		if got != strings.Join(want, ",") {
			t.Errorf("client %d wrote %s", i, got)
		}
	}
	if failures := strings.Count(fmt.Sprint(answers), "UNIQUE"); failures != (clients-1)*2*count/5 {
		t.Errorf("%d answers were failures", failures)
	}
}

func TestReceiptsBelongToTheirUser(t *testing.T) {
	s := newSite(t, withMutations())
	request := jsonOf(numbered(note("mine"), 1, resent))
	for range 2 {
		s.post("/v1/mutate", request, bearer(tokenOf("otter"))).want(200, `"rows":[{"id":3}]`)
		s.post("/v1/mutate", request, bearer(tokenOf("heron"))).want(200, `"rows":[{"id":4}]`)
		s.post("/v1/mutate", request).want(200, `"rows":[{"id":5}]`)
	}
	s.post("/v1/mutate", jsonOf(numbered(note("early"), 3, lacking(2)))).want(409, "-32009")
	s.post("/v1/mutate", jsonOf(numbered(note("next"), 2))).want(200, `"changes":1`)
	s.post("/v1/mutate", request).want(410, "-32008")

	c := s.dial(bearer(briefToken("otter")))
	c.call("mutate", numbered(note("mine"), 1))
	s.await("the token expired", func() bool { return c.try("mutate", numbered(note("mine"), 1, resent)).Error != nil })
	c.refused("mutate", numbered(note("mine"), 1, resent), -32001, "expired")
	c.call("auth", object{"token": tokenOf("otter")})
	c.call("mutate", numbered(note("same user"), 2, lacking(1)))
	c.call("auth", object{"token": tokenOf("heron")})
	c.refused("mutate", numbered(note("other user"), 3, lacking(1)), -32009, "out of turn")
}

func TestAPassingErrorHoldsBackLaterMutations(t *testing.T) {
	opts := withMutations()
	opts.MaxRate = 2 // and so ten at once
	s := newSite(t, opts)
	c := s.dial()
	c.refused("mutate", numbered(name("join", object{"project": 7}), 1), -32001, "token")
	for range 50 {
		c.refused("mutate", numbered(note("second"), 2, lacking(1)), -32009, "after number 1")
	}
	c.call("auth", object{"token": tokenOf("otter")})
	c.call("mutate", numbered(name("join", object{"project": 7}), 1))
	c.refused("mutate", numbered(name("nothing", nil), 2, lacking(1)), -32004, "nothing")
	n := 3
	for c.try("mutate", numbered(note(n), n, lacking(1))).Error == nil {
		n++
	}
	if n == 3 {
		t.Error("the calls that were out of turn have used up the rate")
	}
	c.refused("mutate", numbered(note("later"), n+1, lacking(1)), -32009, "out of turn")
}

func TestATimeoutIsAnOutcome(t *testing.T) {
	opts := withMutations()
	opts.MutationTimeout = 200 * time.Millisecond
	s := newSite(t, opts)
	c := s.dial(bearer(tokenOf("otter")))
	c.refused("mutate", numbered(name("endless", nil), 1), -32000, "longer than its limit")
	c.refused("mutate", numbered(name("endless", nil), 1, resent), -32000, "longer than its limit") // though the name is barred
	c.refused("mutate", numbered(note("in its place"), 1), -32000, "longer than its limit")
}

func TestAnInterruptedMutationHasNoOutcome(t *testing.T) {
	s := newSite(t, withMutations())
	s.dial().send("mutate", numbered(name("endless", nil), 1))
	s.await("it had the write lock", func() bool {
		ctx, cancel := context.WithTimeout(s.ctx, 100*time.Millisecond)
		defer cancel()
		_, err := s.db.SQL().ExecContext(ctx, "DELETE FROM member")
		return err != nil
	})
	s.server.Close()
	s.serve(withMutations()).dial().call("mutate", numbered(note("in its place"), 1, resent))
}

func TestRowsThatDoNotFitAreLeftOutOfAReplay(t *testing.T) {
	s := newSite(t, withMutations())
	c := s.dial()
	for _, again := range []object{nil, resent} {
		for i, length := range []int{200_000, 100_000, 300_000, 10} {
			want := `"columns":["title"],"rows":[{"title":"x`
			if again != nil && (i == 1 || i == 2) {
				want = `"changes":1,"columns":["title"],"rowsDropped":true}`
			}
			s.wantPart(c.call("mutate", numbered(name("big", object{"length": length}), i+1, lacking(1), again)), want)
		}
	}
}

func TestMakingTheTableOfReceiptsRebuildsNoView(t *testing.T) {
	for _, path := range []string{"app.db", ":memory:"} {
		s := newDatabase(t)
		if path == ":memory:" {
			var err error
			s.db, err = freshet.Open(s.ctx, path, freshet.Options{})
			s.must(err)
			s.write(schema)
		}
		c := s.serve(withMutations()).dial()
		notes := c.subscribe(name("notes", nil))
		before := s.db.Stats()
		c.send("mutate", numbered(note("first"), 1))
		if update := c.next(); update.Params.Mutation != 1 {
			t.Errorf("in %s, the update was %+v", path, update)
		}
		notes.want(`[{"title":"first"}]`)
		if after := s.db.Stats(); after.Builds != before.Builds {
			t.Errorf("in %s, the counts went from %+v to %+v", path, before, after)
		}
	}
}

func TestASocketIsToldTheUserOfItsCookie(t *testing.T) {
	s, _ := withSessions(t, server.Options{})
	add := name("add", object{"project": 1, "title": "new"})
	for user, c := range map[string]*client{"otter": s.dial(cookie), "": s.dial()} {
		if first := c.next(); first.Method != "session" || first.Params.User == nil || *first.Params.User != user {
			t.Errorf("%q was first sent %+v", user, first)
		}
		c.refused("mutate", numbered(add, 1, object{"user": "heron"}), -32003, "another user")
	}
	c := s.dial(cookie)
	c.call("mutate", numbered(add, 1, object{"user": "otter"}))
	c.refused("mutate", numbered(add, 1, object{"user": ""}, resent), -32003, "another user")
}
