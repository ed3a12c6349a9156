// Notes is an application on SQL alone. People sign up, write notes, share them, comment on them and search them.
//
// Before you put it on the internet, serve it by HTTPS, and limit how often one address may post to /signin.
package main

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"html/template"
	"log"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

const schema = `
	CREATE TABLE IF NOT EXISTS user (name TEXT PRIMARY KEY, salt TEXT NOT NULL, hash BLOB NOT NULL) STRICT;
	CREATE TABLE IF NOT EXISTS login (hash BLOB PRIMARY KEY, user TEXT NOT NULL REFERENCES user, expires INTEGER NOT NULL) STRICT;
	CREATE TABLE IF NOT EXISTS note (
		id INTEGER PRIMARY KEY AUTOINCREMENT, author TEXT NOT NULL REFERENCES user, text TEXT NOT NULL) STRICT;
	CREATE TABLE IF NOT EXISTS reader (
		id INTEGER PRIMARY KEY, note INTEGER NOT NULL REFERENCES note ON DELETE CASCADE,
		user TEXT NOT NULL REFERENCES user, UNIQUE (user, note)) STRICT;
	CREATE TABLE IF NOT EXISTS comment (
		id INTEGER PRIMARY KEY, note INTEGER NOT NULL REFERENCES note ON DELETE CASCADE,
		author TEXT NOT NULL REFERENCES user, text TEXT NOT NULL) STRICT;
	CREATE INDEX IF NOT EXISTS reader_note ON reader (note);
	CREATE INDEX IF NOT EXISTS comment_note ON comment (note);
	CREATE TRIGGER IF NOT EXISTS note_added AFTER INSERT ON note BEGIN INSERT INTO reader (note, user) VALUES (new.id, new.author); END;

	-- A live search holds all its matches. A note is indexed once for each reader, so that those are only one user's.
	CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (user, text, prefix = '1 2 3');
	CREATE TRIGGER IF NOT EXISTS reader_added AFTER INSERT ON reader BEGIN
		INSERT INTO search (rowid, user, text) SELECT new.id, hex(new.user), text FROM note WHERE id = new.note;
	END;
	CREATE TRIGGER IF NOT EXISTS reader_deleted AFTER DELETE ON reader BEGIN DELETE FROM search WHERE rowid = old.id; END`

const pageSize = 10

// notesSQL gives a page of the notes that a user may read, and one more, which tells whether there is a next page.
const notesSQL = `
	SELECT n.id, n.author, n.text, n.author = :user AS mine,
		(SELECT json_group_array(user) FROM reader WHERE note = n.id AND user != n.author) AS readers,
		(SELECT json_group_array(json_object('id', id, 'author', author, 'text', text) ORDER BY id)
			FROM comment WHERE note = n.id) AS comments
	FROM reader r JOIN note n ON n.id = r.note
	WHERE r.user = :user AND r.note < :before AND (:match = '' OR r.id IN (SELECT rowid FROM search WHERE search MATCH :match))
	ORDER BY r.note DESC LIMIT :size + 1`

type note struct {
	ID           int64
	Author, Text string
	Mine         bool
	Readers      []string
	Comments     []comment
}

type comment struct {
	ID           int64
	Author, Text string
}

// visit is the session: who is looking, and what the address asks for.
type visit struct {
	User, Search string
	Before       int64
}

type pager struct {
	Search       string
	Empty, First bool
	Older        int64 // where the next page starts, or 0
}

type app struct{ db *freshet.DB }

func (a app) newPage(ctx context.Context) (*page.Handler[visit], error) {
	session := flow.Session[visit]()
	notes := flow.Query[note](a.db, notesSQL,
		sql.Named("user", flow.Compute(session, func(v visit) string { return v.User })),
		sql.Named("match", flow.Compute(session, match)),
		sql.Named("before", flow.Compute(session, func(v visit) int64 { return v.Before })),
		sql.Named("size", pageSize))
	pages := flow.Compute2(session, flow.Collect(notes), func(v visit, notes flow.Items[note]) pager {
		p := pager{Search: v.Search, Empty: notes.Len() == 0, First: v.Before == math.MaxInt64}
		if notes.Len() > pageSize {
			p.Older = notes.At(pageSize - 1).ID
		}
		return p
	})
	return page.New(ctx, page.Config[visit]{
		Layout: page.HTML[page.Slots](layoutHTML),
		Regions: page.Regions{
			"header": page.Show(session, page.HTML[visit](headerHTML)),
			"pager":  page.Show(pages, page.HTML[pager](pagerHTML)),
			"notes": page.Rows(flow.Take(notes, flow.Const(pageSize)), page.HTML[note](noteHTML),
				page.Inner("comments", func(n note) []comment { return n.Comments }, func(c comment) int64 { return c.ID },
					page.HTML[comment](commentHTML))),
		},
		Session: a.visit,
		Commands: page.Commands[visit]{
			"write": a.command(`INSERT INTO note (author, text) SELECT :user, :text WHERE :text != ''`,
				"A note needs some text."),
			"delete": a.command(`DELETE FROM note WHERE id = :note AND author = :user`,
				"You have no such note."),
			"comment": a.command(`INSERT INTO comment (note, author, text)
				SELECT note, user, :text FROM reader WHERE note = :note AND user = :user AND :text != ''`,
				"A comment needs some text, and a note that you can read."),
			"share": a.command(`INSERT INTO reader (note, user)
				SELECT id, name FROM note, user WHERE id = :note AND author = :user AND name = lower(:text)
				ON CONFLICT DO UPDATE SET user = user`,
				"Nobody has that name, or the note is not yours."),
			"unshare": a.command(`DELETE FROM reader
				WHERE user = lower(:text) AND user != :user AND note = (SELECT id FROM note WHERE id = :note AND author = :user)`,
				"You do not share that note with them."),
		},
	})
}

// command runs a statement, which may use :user and the form's :note and :text.
// Its WHERE is the permission: if it changes no row, the user is shown the refusal.
func (a app) command(statement, refusal string) func(context.Context, visit, url.Values) error {
	return func(ctx context.Context, v visit, form url.Values) error {
		text := strings.TrimSpace(form.Get("text"))
		if utf8.RuneCountInString(text) > 2000 {
			return flow.Reject("A text has at most 2,000 characters.")
		}
		var args []any
		for name, value := range map[string]string{"user": v.User, "note": form.Get("note"), "text": text} {
			if strings.Contains(statement, ":"+name) {
				args = append(args, sql.Named(name, value))
			}
		}
		result, err := a.db.SQL().ExecContext(ctx, statement, args...)
		if err != nil {
			return err
		} else if n, err := result.RowsAffected(); err != nil || n > 0 {
			return err
		}
		return flow.Reject("%s", refusal)
	}
}

var word = regexp.MustCompile(`[\pL\pN][\pL\pN\pM]*`)

// match returns an FTS5 query for the starts of the first ten words that were typed, or "" if none was. Nothing typed is read as syntax.
func match(v visit) string {
	words := word.FindAllString(v.Search, 10)
	if len(words) == 0 {
		return ""
	}
	return fmt.Sprintf(`user:%X AND text:("%s"*)`, v.User, strings.Join(words, `"* "`))
}

var errSignedOut = flow.Reject("You are signed out. Reload the page to sign in.")

func (a app) visit(r *http.Request) (visit, error) {
	v := visit{Search: r.URL.Query().Get("q"), Before: math.MaxInt64}
	if before, err := strconv.ParseInt(r.URL.Query().Get("before"), 10, 64); err == nil {
		v.Before = before
	}
	row := a.db.SQL().QueryRowContext(r.Context(), `SELECT user FROM login WHERE hash = ? AND expires > unixepoch()`, login(r))
	err := row.Scan(&v.User)
	if errors.Is(err, sql.ErrNoRows) {
		err = errSignedOut
	}
	return v, err
}

const (
	cookieName     = "login"
	maxSignInBytes = 16 << 10
	loginSeconds   = 30 * 24 * 60 * 60
	passwordRounds = 600_000 // of PBKDF2. The stored hashes depend on it.
)

// login returns the hash of a request's cookie. Only that is stored, so a copy of the database signs nobody in.
func login(r *http.Request) []byte {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return nil
	}
	return digest(cookie.Value)
}

func digest(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

var validName = regexp.MustCompile(`^[a-z0-9_]{1,20}$`)

func (a app) signUp(ctx context.Context, name, password string) error {
	if !validName.MatchString(name) || utf8.RuneCountInString(password) < 8 {
		return flow.Reject("A name is up to 20 of a-z, 0-9 and _, and a password is at least 8 characters.")
	}
	salt := rand.Text()
	hash, err := pbkdf2.Key(sha256.New, password, []byte(salt), passwordRounds, sha256.Size)
	if err != nil {
		return err
	}
	err = a.db.SQL().QueryRowContext(ctx, `INSERT OR IGNORE INTO user VALUES (?, ?, ?) RETURNING name`, name, salt, hash).Scan(&name)
	if errors.Is(err, sql.ErrNoRows) {
		return flow.Reject("That name is taken.")
	}
	return err
}

func (a app) checkPassword(ctx context.Context, name, password string) error {
	var salt, want []byte
	err := a.db.SQL().QueryRowContext(ctx, `SELECT salt, hash FROM user WHERE name = ?`, name).Scan(&salt, &want)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	hash, err := pbkdf2.Key(sha256.New, password, salt, passwordRounds, sha256.Size)
	if err == nil && subtle.ConstantTimeCompare(hash, want) == 0 {
		return flow.Reject("The name or the password is wrong.")
	}
	return err
}

// signIn is an ordinary handler and not a command, since it sets a cookie.
func (a app) signIn(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		http.Error(w, "The form is too large, or is malformed.", http.StatusBadRequest)
		return
	}
	name, token, check := strings.ToLower(strings.TrimSpace(r.PostFormValue("name"))), rand.Text(), a.checkPassword
	if r.PostForm.Has("new") {
		check = a.signUp
	}
	err := check(r.Context(), name, r.PostFormValue("password"))
	if err == nil {
		_, err = a.db.SQL().ExecContext(r.Context(), `INSERT INTO login VALUES (?, ?, unixepoch() + ?)`, digest(token), name, loginSeconds)
	}
	if rejection, ok := errors.AsType[*flow.Rejection](err); ok {
		w.WriteHeader(http.StatusUnprocessableEntity)
		_ = signInPage.Execute(w, map[string]string{"Name": name, "Problem": rejection.Error()})
		return
	}
	setLogin(w, r, token, loginSeconds, err)
}

func (a app) signOut(w http.ResponseWriter, r *http.Request) {
	_, err := a.db.SQL().ExecContext(r.Context(), `DELETE FROM login WHERE hash = ? OR expires <= unixepoch()`, login(r))
	setLogin(w, r, "", -1, err)
}

// setLogin sets the cookie and goes to the notes, unless storing the login failed.
func setLogin(w http.ResponseWriter, r *http.Request, token string, seconds int, err error) {
	if err != nil {
		log.Print(err)
		http.Error(w, "That failed. Try again.", http.StatusInternalServerError)
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: token, MaxAge: seconds, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"), // also behind a proxy
	})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (a app) routes(notes http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /signin", func(w http.ResponseWriter, _ *http.Request) { _ = signInPage.Execute(w, nil) })
	mux.Handle("POST /signin", http.MaxBytesHandler(http.HandlerFunc(a.signIn), maxSignInBytes))
	mux.HandleFunc("POST /signout", a.signOut)
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
		// The page refuses strangers by itself. This only shows a browser the way in.
		if strings.Contains(r.Header.Get("Accept"), "text/html") {
			if _, err := a.visit(r); errors.Is(err, errSignedOut) {
				http.Redirect(w, r, "/signin", http.StatusSeeOther)
				return
			}
		}
		notes.ServeHTTP(w, r)
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

const headHTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Notes</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; --accent: #0f766e }
  body { max-width: 36rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
  input, button, textarea { font: inherit; padding: .4rem .7rem; border: 1px solid #8886; border-radius: .4rem }
  input, textarea, h1 { flex: 1 8rem; min-width: 0; resize: vertical }
  form, nav { display: flex; flex-wrap: wrap; gap: .5rem; align-items: center; margin: .5rem 0 }
  label, details input[name=text] { display: grid; flex-basis: 100% }
  button, summary { cursor: pointer }
  a { color: inherit; padding: .5rem }
  nav { justify-content: center }
  article { margin: .75rem 0; padding: .75rem 1rem; border-radius: .6rem; background: #8881 }
  h1, p { margin: .25rem 0; white-space: pre-wrap }
  ul { margin: 0; padding: 0 0 0 .75rem; list-style: none; border-left: 2px solid #8886 }
  small, summary { font-size: .875rem; opacity: .7 }
  .primary { color: white; background: var(--accent); border-color: var(--accent) }
  [role=alert] { flex-basis: 100%; color: light-dark(#b91c1c, #fca5a5) }
  [role=alert]:empty { display: none }
</style>`

var signInPage = template.Must(template.New("").Parse(headHTML + `<main><h1>Notes</h1>
<form method="post" action="/signin">
  <label>Name <input name="name" value="{{.Name}}" maxlength="20" autocomplete="username" autocapitalize="none" required autofocus></label>
  <label>Password <input name="password" type="password" minlength="8" autocomplete="current-password" required></label>
  <button class="primary">Sign in</button> <button name="new">Sign up</button> <span role="alert">{{.Problem}}</span>
</form></main>`))

const (
	layoutHTML = headHTML + `<body><main>
{{.header}}
<form method="post">
  <textarea name="text" rows="2" maxlength="2000" placeholder="A new note" aria-label="New note" required></textarea>
  <button name="command" value="write" class="primary">Add</button> <span data-freshet-error role="alert"></span>
</form>
{{.notes}}
{{.pager}}
</main></body>`
	headerHTML = `<form method="post" action="/signout"><h1>Notes</h1> <b>{{.User}}</b> <button>Sign out</button></form>
<form role="search" data-freshet-instant><input type="search" name="q" value="{{.Search}}" placeholder="Search" aria-label="Search"></form>`
	noteHTML = `<article>
  <p>{{.Text}}</p>
  <small>By {{.Author}}{{range $i, $name := .Readers}}, {{if not $i}}shared with {{end}}{{$name}}{{end}}</small>
  {{if .Mine}}<details>
    <summary>Share or delete</summary>
    <form method="post">
      <input type="hidden" name="note" value="{{.ID}}"> <input name="text" placeholder="Name" aria-label="Reader" required>
      <button name="command" value="share">Share</button> <button name="command" value="unshare">Unshare</button>
      <button name="command" value="delete" formnovalidate>Delete</button> <span data-freshet-error role="alert"></span>
    </form>
  </details>{{end}}
  <ul>{{slot "comments"}}</ul>
  <form method="post">
    <input type="hidden" name="note" value="{{.ID}}">
    <input name="text" maxlength="2000" aria-label="Comment" autocomplete="off" required>
    <button name="command" value="comment">Comment</button> <span data-freshet-error role="alert"></span>
  </form>
</article>`
	commentHTML = `<li><b>{{.Author}}</b> {{.Text}}</li>`
	pagerHTML   = `<nav>{{if .Empty}}<p>No notes{{if .Search}} match{{end}}.</p>{{end}}
  {{if not .First}}<a href="?q={{.Search}}">Newest</a>{{end}}
  {{if .Older}}<a href="?q={{.Search}}&before={{.Older}}">Older</a>{{end}}</nav>`
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve, where port 0 picks one")
	path := flag.String("db", "notes.db", "the SQLite file that keeps the notes")
	flag.Parse()
	if err := run(*listen, *path); err != nil {
		log.Fatal(err)
	}
}

func run(listen, path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	db, err := freshet.Open(ctx, path, freshet.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.SQL().ExecContext(ctx, schema); err != nil {
		return err
	}
	notes, err := app{db}.newPage(ctx)
	if err != nil {
		return err
	}
	defer notes.Close()

	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	server := &http.Server{Handler: app{db}.routes(notes), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
