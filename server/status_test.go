package server_test

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/freshet/freshet/server"
)

// asEventSource is a header that browsers send.
const asEventSource = "Accept: text/event-stream"

func TestEventSourceOutlastsAPassingTrouble(t *testing.T) {
	s := newSite(t, server.Options{Queries: openQueries, MaxConnections: 1})
	s.get("/v1/live?name=other", asEventSource).want(404, "other")
	s.awaitMetric(`freshet_connections{transport="events"} 0`)

	c := s.dial()
	refused := s.listen("name=total", nil, asEventSource)
	refused.wantFailure(-32005, "limit of 1")
	refused.wantEnd()
	c.ws.CloseNow()
	s.awaitMetric(`freshet_connections{transport="websocket"} 0`)

	events := s.listen("name=total", refused.copyOf)
	events.want(`[{"n":2}]`)
	s.must(s.server.Shutdown(s.ctx))
	events.wantEnd()
	refused = s.listen("name=total", events.copyOf)
	refused.wantFailure(-32002, "shutting down")
	refused.wantEnd()
}

func TestDamagedStorageIsTheServersFault(t *testing.T) {
	s := newSite(t, server.Options{Queries: queries, Dev: true})
	s.write("CREATE VIRTUAL TABLE words USING fts5(text); INSERT INTO words VALUES ('otter'); DELETE FROM words_content")
	s.post("/v1/query", `{"sql":"SELECT text FROM words('otter')"}`).want(500, "-32603")
	s.post("/v1/exec", `{"sql":"SELECT text FROM words('otter')"}`).want(500, "-32603")
	s.get("/v1/live?sql=SELECT+text+FROM+words('otter')").want(500, "-32603")
	s.listen("sql=SELECT+text+FROM+words('otter')", nil, asEventSource).wantFailure(-32603, "")
}

func TestBodyThatIsNotJSON(t *testing.T) {
	newSite(t, server.Options{Dev: true}).post("/v1/query", "SELECT 1").want(400, "-32700")
}

func TestInterruptedWriteIsNotToBeRepeated(t *testing.T) {
	s := newSite(t, server.Options{Dev: true})
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	for path, want := range map[string]int{"/v1/query": 503, "/v1/exec": 500} {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, "POST", s.url+path, strings.NewReader(`{"sql":"`+endless+`"}`))
		r.RemoteAddr = "127.0.0.1:1"
		if s.server.ServeHTTP(w, r); w.Code != want || (w.Header().Get("Retry-After") != "") != (want == 503) {
			t.Errorf("%s: got %d %v %s", path, w.Code, w.Header(), w.Body)
		}
	}
}
