package main

import (
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

type site struct {
	app
	t     *testing.T
	notes *page.Handler[visit]
}

// newSite has the users otter, heron and vole, each signed in by a cookie that is their name.
func newSite(t *testing.T) site {
	db := pagetest.Must(freshet.Open(t.Context(), filepath.Join(t.TempDir(), "notes.db"), freshet.Options{}))
	t.Cleanup(func() { db.Close() })
	pagetest.Must(db.SQL().Exec(schema))
	for _, name := range []string{"otter", "heron", "vole"} {
		pagetest.Must(db.SQL().Exec(`INSERT INTO user VALUES (?, '', x'')`, name))
		pagetest.Must(db.SQL().Exec(`INSERT INTO login VALUES (?, ?, unixepoch() + 3600)`, digest(name), name))
	}
	s := site{app{db}, t, pagetest.Must(app{db}.newPage(t.Context()))}
	t.Cleanup(s.notes.Close)
	return s
}

// request is a GET, or with a form a POST. headers are names and values in turn.
func (s site) request(token, target string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodGet, target, strings.NewReader(form.Encode()))
	if form != nil {
		r.Method = http.MethodPost
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if token != "" {
		r.AddCookie(&http.Cookie{Name: cookieName, Value: token})
	}
	for header := range slices.Chunk(headers, 2) {
		r.Header.Set(header[0], header[1])
	}
	w := httptest.NewRecorder()
	s.routes(s.notes).ServeHTTP(w, r)
	return w
}

// do reports whether a command was carried out, and fails the test unless it otherwise was rejected.
func (s site) do(user, command string, note int, text string) bool {
	s.t.Helper()
	w := s.request(user, "/", url.Values{"command": {command}, "note": {fmt.Sprint(note)}, "text": {text}})
	if w.Code != http.StatusSeeOther && w.Code != http.StatusUnprocessableEntity {
		s.t.Fatalf("%s gave %d %s", command, w.Code, w.Body)
	}
	return w.Code == http.StatusSeeOther
}

func (s site) html(token, target string) string {
	s.t.Helper()
	w := s.request(token, target, nil)
	if w.Code != http.StatusOK {
		s.t.Fatalf("%s gave %d %s", target, w.Code, w.Body)
	}
	return w.Body.String()
}

var noteText = regexp.MustCompile(`<article>\s*<p>([^<]*)`)

func (s site) wantNotes(user, target string, want ...string) {
	s.t.Helper()
	var got []string
	for _, found := range noteText.FindAllStringSubmatch(s.html(user, target), -1) {
		got = append(got, found[1])
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%s sees %q at %.80s, want %q", user, got, target, want)
	}
}

func TestTheQueryIsIncremental(t *testing.T) {
	s := newSite(t)
	for _, search := range []string{"", "river bank"} {
		plan := pagetest.Must(s.db.Explain(t.Context(), notesSQL, sql.Named("user", "otter"),
			sql.Named("match", match(visit{User: "otter", Search: search})), sql.Named("before", 100), sql.Named("size", pageSize)))
		if plan.Mode != freshet.Incremental || len(plan.Warnings)+len(plan.Indexes) > 0 {
			t.Errorf("the plan for %q is\n%s", search, plan)
		}
	}
}

func TestPermissions(t *testing.T) {
	s := newSite(t)
	for _, step := range []struct {
		user, command, text string
		allowed             bool
		readers             string // of note 1, afterwards
	}{
		{"otter", "write", " ", false, ""},
		{"otter", "write", strings.Repeat("é", 2001), false, ""},
		{"otter", "write", "clams", true, "otter"},
		{"heron", "comment", "hello", false, "otter"},
		{"heron", "share", "heron", false, "otter"},
		{"otter", "share", "nobody", false, "otter"},
		{"otter", "share", "Heron", true, "otter heron"},
		{"otter", "share", "heron", true, "otter heron"},
		{"heron", "comment", "", false, "otter heron"},
		{"heron", "comment", strings.Repeat("é", 2000), true, "otter heron"},
		{"heron", "share", "vole", false, "otter heron"},
		{"heron", "unshare", "otter", false, "otter heron"},
		{"heron", "delete", "", false, "otter heron"},
		{"otter", "unshare", "Otter", false, "otter heron"},
		{"otter", "unshare", "Heron", true, "otter"},
		{"heron", "comment", "hello", false, "otter"},
		{"otter", "delete", "", true, ""},
	} {
		if s.do(step.user, step.command, 1, step.text) != step.allowed {
			t.Fatalf("%s's %s of %.20q: want allowed to be %t", step.user, step.command, step.text, step.allowed)
		}
		for _, user := range []string{"otter", "heron", "vole"} {
			var want []string
			if strings.Contains(step.readers, user) {
				want = []string{"clams"}
			}
			s.wantNotes(user, "/", want...)
			s.wantNotes(user, "/?q=cl", want...)
		}
	}
	var left int
	pagetest.Must(0, s.db.SQL().QueryRow(`SELECT (SELECT count(*) FROM search) + (SELECT count(*) FROM comment)`).Scan(&left))
	if left > 0 {
		t.Errorf("%d rows outlive their note", left)
	}
}

func TestSearchTakesAnyText(t *testing.T) {
	s := newSite(t)
	for _, text := range []string{"Crème brûlée", "cats AND dogs, NOT fish", "नमस्ते"} {
		s.do("otter", "write", 0, text)
	}
	find := func(search string, want ...string) { s.wantNotes("otter", "/?q="+url.QueryEscape(search), want...) }
	for _, search := range []string{"CRE", "brul crème", `"cre`, "-cre*", "(cre", "^cre:", "cre\x00\xff", strings.Repeat("cr ", 5000)} {
		find(search, "Crème brûlée")
	}
	for _, search := range []string{"AND", "NOT cats", "dogs,fish"} {
		find(search, "cats AND dogs, NOT fish")
	}
	find("नम", "नमस्ते")
	find("cats OR crème")
	find("text:cats")
	find(strings.Repeat("w", 100_000))

	random, pieces := rand.New(rand.NewPCG(1, 1)), strings.Split("\"|'|*|(|)|:|^|+|-|{|\\| |NEAR|OR|a|1|²|水|🦦|\u0301|\u19b0|\x00|\xff", "|")
	for range 300 {
		var search string
		for range 1 + random.IntN(5) {
			search += pieces[random.IntN(len(pieces))]
		}
		s.html("otter", "/?q="+url.QueryEscape(search))
	}
}

func TestASearchHoldsNothingOfOthers(t *testing.T) {
	held := func(others int) int64 {
		s := newSite(t)
		s.do("otter", "write", 0, "reed")
		pagetest.Must(s.db.SQL().Exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
			INSERT INTO note (author, text) SELECT 'heron', 'reed' FROM n`, others))
		pagetest.View(t, s.notes, visit{"otter", "re", math.MaxInt64})
		return s.db.Footprint().Views
	}
	if few, many := held(1), held(2000); many > 2*few {
		t.Errorf("a search holds %d bytes beside one note of another user's, and %d beside 2,000", few, many)
	}
}

func TestPaging(t *testing.T) {
	s := newSite(t)
	var newest []string
	for i := range 2 * pageSize {
		newest = slices.Insert(newest, 0, fmt.Sprint("reed ", i))
		s.do("otter", "write", 0, newest[0])
		s.do("otter", "write", 0, "willow")
	}
	older := regexp.MustCompile(`href="(\?[^"]*)">Older`)
	s.wantNotes("otter", "/?q=reed&before=junk", newest[:pageSize]...)
	second := "/" + older.FindStringSubmatch(s.html("otter", "/?q=reed"))[1]
	s.wantNotes("otter", second, newest[pageSize:]...)
	if older.MatchString(s.html("otter", second)) {
		t.Error("the last page links to an older one")
	}
}

func TestThePageEqualsAFreshRender(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(1, 1))
	visits := []visit{{"otter", "", math.MaxInt64}, {"otter", "re", math.MaxInt64}, {"heron", "", 15}}
	var viewers []*pagetest.Viewer
	for _, v := range visits {
		viewers = append(viewers, pagetest.View(t, s.notes, v))
	}
	// Another handle on the file keeps no view, so it computes each page from the tables.
	var path string
	pagetest.Must(0, s.db.SQL().QueryRow(`SELECT file FROM pragma_database_list`).Scan(&path))
	db := pagetest.Must(freshet.Open(t.Context(), path, freshet.Options{ReadOnly: true, IdleTime: -1}))
	defer db.Close()

	for i := range 200 {
		user := []string{"otter", "otter", "heron"}[random.IntN(3)]
		command := []string{"write", "write", "comment", "comment", "share", "share", "unshare", "delete"}[random.IntN(8)]
		s.do(user, command, i/4-random.IntN(6), []string{"otter", "heron", "heron", "<b>reed"}[random.IntN(4)])
		cold := pagetest.Must(app{db}.newPage(t.Context()))
		for n, v := range visits {
			viewers[n].Want(string(pagetest.Must(cold.Program().Read(t.Context(), v)).Value().AppendHTML(nil)))
		}
		cold.Close()
	}
	if ops := viewers[0].Ops; ops["inner insert"] == 0 || ops["keep"] == 0 || ops["remove"] == 0 {
		t.Errorf("the patches had %v", ops)
	}
}

func TestSigningInReadsABoundedBody(t *testing.T) {
	s := newSite(t)
	for contentType, start := range map[string]string{
		"application/x-www-form-urlencoded": "new=&name=mink&password=",
		"multipart/form-data; boundary=b":   "--b\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\n",
	} {
		body := strings.NewReader(start + strings.Repeat("x", 1<<20))
		r, w := httptest.NewRequest(http.MethodPost, "/signin", body), httptest.NewRecorder()
		r.Header.Set("Content-Type", contentType)
		s.routes(s.notes).ServeHTTP(w, r)
		if read := body.Size() - int64(body.Len()); read > maxSignInBytes+1 || w.Code/100 != 4 {
			t.Errorf("%s gave %d after %d bytes", contentType, w.Code, read)
		}
	}
}

func TestSigningInAndOut(t *testing.T) {
	s := newSite(t)
	refuse := func(form url.Values, problem string) {
		t.Helper()
		if w := s.request("", "/signin", form); !strings.Contains(w.Body.String(), problem) || len(w.Result().Cookies()) > 0 {
			t.Errorf("%v gave %d %v %s", form, w.Code, w.Header(), w.Body)
		}
	}
	first := s.request("", "/signin", url.Values{"name": {"mink"}, "password": {"wet stones"}, "new": {""}}).Result().Cookies()[0]
	refuse(url.Values{"name": {"Mink"}, "password": {"dry stones"}, "new": {""}}, "is taken")
	refuse(url.Values{"name": {"newt"}, "password": {"short"}, "new": {""}}, "at least 8")
	refuse(url.Values{"name": {"<newt>"}, "password": {"wet stones"}, "new": {""}}, "up to 20")
	refuse(url.Values{"name": {"mink"}, "password": {"dry stones"}}, "is wrong")
	refuse(url.Values{"name": {"newt"}, "password": {""}}, "is wrong")
	mink := url.Values{"name": {" Mink"}, "password": {"wet stones"}}
	second := s.request("", "/signin", mink, "Origin", "https://example.com").Result().Cookies()[0]
	if !first.HttpOnly || first.Secure || !second.Secure {
		t.Errorf("the cookies are %v by HTTP, and %v by HTTPS", first, second)
	}
	if w := s.request("", "/signin", mink, "Sec-Fetch-Site", "cross-site"); w.Code != http.StatusForbidden {
		t.Errorf("a form on another site got %d", w.Code)
	}

	s.do(first.Value, "write", 0, "eels")
	s.request(first.Value, "/signout", url.Values{})
	s.wantNotes(second.Value, "/", "eels")
	pagetest.Must(s.db.SQL().Exec(`UPDATE login SET expires = unixepoch() WHERE user = 'mink'`))
	for _, token := range []string{"", "mink", first.Value, second.Value} {
		got := []int{
			s.request(token, "/", nil, "Accept", "text/html").Code,
			s.request(token, "/", nil, "Accept", "text/event-stream").Code,
			s.request(token, "/", url.Values{"command": {"write"}, "text": {"eels"}}).Code,
		}
		if !slices.Equal(got, []int{http.StatusSeeOther, http.StatusForbidden, http.StatusForbidden}) {
			t.Errorf("with the cookie %q, the page, its stream and a command gave %v", token, got)
		}
	}
}
