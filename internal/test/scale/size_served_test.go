package scale_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/coder/websocket"

	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/fixture"
	"github.com/freshet/freshet/page"
	"github.com/freshet/freshet/server"
)

// largeServings go through the server, typed dataflow or a page.
var largeServings = []largeJob{
	{"named_queries", 100, func(w *workshop, n int) func() {
		queries := fixture.List("-- name: q# public\nSELECT id, # FROM t WHERE a = :a;", "\n", n)
		const request = `{"jsonrpc":"2.0","id":#,"method":"subscribe","params":{"name":"q#","params":{"a":#}}}`
		batch := "[" + fixture.List(request, ",", n) + "]"
		return func() {
			web, stop := w.serve(server.Options{Queries: queries, MaxSubscriptions: n})
			defer stop()
			socket, _, err := websocket.Dial(w.Ctx, web+"/v1/ws", nil) //nolint:bodyclose // Dial closes it
			fixture.Must(w.T, err)
			defer socket.CloseNow()
			socket.SetReadLimit(-1)
			receive := func() {
				_, message, err := socket.Reader(w.Ctx)
				fixture.Must(w.T, err)
				if got := strings.Count(string(checked(io.ReadAll(message))), `"cursor"`); got != n {
					w.T.Errorf("a message has %d results, not %d", got, n)
				}
			}
			fixture.Must(w.T, socket.Write(w.Ctx, websocket.MessageText, []byte(batch)))
			receive()
			w.fill(n)
			receive()
		}
	}},
	{"events", 2000, func(w *workshop, n int) func() {
		type counts = flow.Map[int, int]
		rules := flow.Rules[counts, int]{Name: "counts", Apply: func(m counts, event int) counts { return m.Set(event, -event) }}
		return func() {
			fold := checked(flow.OpenFold(w.Ctx, w.DB, rules))
			defer fold.Close()
			sorted := flow.SortBy(flow.Values(fold.Value()), func(v int) int { return v })
			program := checked(flow.Prepare[int](w.Ctx, flow.Collect(sorted), flow.Options{}))
			defer program.Close()
			sub := checked(program.Subscribe(w.Ctx, 0))
			for i := range n {
				fixture.Must(w.T, fold.Append(w.Ctx, i))
				checked(sub.Latest(w.Ctx))
			}
		}
	}},
	{"stream_rows", 10_000, func(w *workshop, n int) func() {
		w.fill(n)
		return func() {
			web, stop := w.serve(server.Options{Dev: true})
			defer stop()
			w.follow(shuffle, web+"/v1/live?sql="+url.QueryEscape("SELECT id, s FROM t ORDER BY a"))
		}
	}},
	{"streams", 100, func(w *workshop, n int) func() {
		w.fill(n)
		return func() {
			web, stop := w.serve(server.Options{Dev: true})
			defer stop()
			w.follow("UPDATE t SET s = ''",
				strings.Fields(fixture.List(web+"/v1/live?sql=SELECT+s+FROM+t+WHERE+a=?&params=[#]", " ", n))...)
		}
	}},
	{"http_statements", 1000, func(w *workshop, n int) func() {
		w.watch("SELECT id, a FROM t ORDER BY s")
		body := fmt.Sprintf(`{"sql":%s,"params":[7]}`,
			checked(json.Marshal(fixture.List("INSERT INTO t VALUES (#, ?, '')", ";", n))))
		return func() {
			web, stop := w.serve(server.Options{Dev: true})
			defer stop()
			request := checked(http.NewRequestWithContext(w.Ctx, http.MethodPost, web+"/v1/exec", strings.NewReader(body)))
			response := checked(http.DefaultClient.Do(request))
			defer response.Body.Close()
			if reply := checked(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
				w.T.Errorf("the answer is %s", reply)
			}
			w.catchUp()
		}
	}},
	{"page_rows", 10_000, func(w *workshop, n int) func() {
		w.fill(n)
		return func() {
			sorted := flow.SortBy(w.items(), func(i item) int { return i.A })
			web, stop := w.servePage(page.Regions{"list": page.Rows(sorted, showItem)})
			defer stop()
			w.follow(shuffle, web)
		}
	}},
	{"page_regions", 20, func(w *workshop, n int) func() {
		w.fill(200)
		return func() {
			items, regions := w.items(), page.Regions{}
			for i := range n {
				matching := flow.Where(items, func(i item) int { return i.A }, flow.Const(i+1))
				regions[fmt.Sprint("r", i)] = page.Rows(matching, showItem)
			}
			web, stop := w.servePage(regions)
			defer stop()
			w.follow("UPDATE t SET s = ''", web)
		}
	}},
	{"page_sessions", 100, func(w *workshop, n int) func() {
		w.fill(n)
		return func() {
			own := flow.Where(w.items(), func(i item) string { return i.S }, flow.Session[string]())
			web, stop := w.servePage(page.Regions{"own": page.Rows(own, showItem)})
			defer stop()
			w.follow("UPDATE t SET a = -a", strings.Fields(fixture.List(web+"?user=key+#", " ", n))...)
		}
	}},
}

type item struct {
	ID, A int
	S     string
}

var showItem = page.HTML[item](`<p>{{.A}} {{.S}}</p>`)

func (w *workshop) items() flow.List[item] { return flow.Query[item](w.DB, "SELECT id, a, s FROM t") }

func (w *workshop) serve(options server.Options) (address string, stop func()) {
	return listen(checked(server.New(w.Ctx, w.DB, options)))
}

func (w *workshop) servePage(regions page.Regions) (address string, stop func()) {
	return listen(checked(page.New(w.Ctx, page.Config[string]{
		Layout: page.HTML[page.Slots](`{{range .}}{{.}}{{end}}`), Regions: regions,
		Session: func(r *http.Request) (string, error) { return r.URL.Query().Get("user"), nil },
	})))
}

func listen(handler interface {
	http.Handler
	Close()
},
) (address string, stop func()) {
	web := httptest.NewServer(handler)
	return web.URL, func() {
		handler.Close()
		web.Close()
	}
}

// follow opens an event stream at each address, and reads the first result of each and the patch for one write.
func (w *workshop) follow(statement string, addresses ...string) {
	var streams []*bufio.Reader
	next := func(stream *bufio.Reader) {
		for line := ""; !strings.HasPrefix(line, "id:"); {
			line = checked(stream.ReadString('\n'))
		}
		checked(stream.ReadString('\n'))
	}
	for _, address := range addresses {
		request := checked(http.NewRequestWithContext(w.Ctx, http.MethodGet, address, nil))
		request.Header.Set("Accept", "text/event-stream")
		response := checked(http.DefaultClient.Do(request))
		defer response.Body.Close()
		streams = append(streams, bufio.NewReader(response.Body))
		next(streams[len(streams)-1])
	}
	w.Exec(statement)
	for _, stream := range streams {
		next(stream)
	}
}
