// Package compact is the issue tracker of the terminal demo, whose query, rows and writes each fit in 80 columns.
package compact

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
)

// Query is the tracker's front page.
const Query = `SELECT id, title, (SELECT name FROM user WHERE id = i.author) AS author,
  (SELECT count(*) FROM comment WHERE issue = i.id) AS comments,
  (SELECT json_group_array(json_object('id', id, 'says', body))
   FROM (SELECT id, body FROM comment WHERE issue = i.id
         ORDER BY id DESC LIMIT 2)) AS latest
FROM issue i WHERE open ORDER BY id DESC LIMIT 4`

// Issues is how many issues the tracker starts with.
const Issues = 2000

const (
	pageSize = 4 // the LIMIT of Query

	schema = `
CREATE TABLE user (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE issue (
  id INTEGER PRIMARY KEY, title TEXT NOT NULL,
  author INTEGER NOT NULL REFERENCES user, open INTEGER NOT NULL DEFAULT 1);
CREATE TABLE comment (id INTEGER PRIMARY KEY, issue INTEGER NOT NULL REFERENCES issue, body TEXT NOT NULL);
CREATE INDEX comment_by_issue ON comment (issue);`
)

var (
	users    = []string{"otter", "heron", "newt", "beaver", "trout", "marten"}
	faults   = []string{"Crash", "Typo", "Timeout", "Leak", "Flicker", "Hang", "Bad link"}
	features = []string{"search", "export", "sign-in", "settings", "uploads", "inbox", "billing"}
	remarks  = []string{
		"Same here", "Taking a look", "Can repeat it", "Logs attached", "A fix is up",
		"Needs a test", "Still happens", "Found it", "Only on mobile", "Works for me",
	}
)

// Team makes up writes. Every Team makes the same ones.
type Team struct {
	db     *sql.DB
	random *rand.Rand
}

// Create fills an empty database with the tracker.
func Create(ctx context.Context, db *sql.DB) (*Team, error) {
	t := &Team{db: db, random: rand.New(rand.NewPCG(3, 14))}
	var names, issues, comments []string
	for _, name := range users {
		names = append(names, fmt.Sprintf("('%s')", name))
	}
	for id := 1; id <= Issues; id++ {
		issues = append(issues, fmt.Sprintf("('%s', %d)", t.title(), t.user()))
		for range 1 + t.random.IntN(3) {
			comments = append(comments, fmt.Sprintf("(%d, '%s')", id, pick(t, remarks)))
		}
	}
	_, err := db.ExecContext(ctx, "BEGIN;"+schema+
		"INSERT INTO user (name) VALUES "+strings.Join(names, ",")+";"+
		"INSERT INTO issue (title, author) VALUES "+strings.Join(issues, ",")+";"+
		"INSERT INTO comment (issue, body) VALUES "+strings.Join(comments, ",")+"; COMMIT")
	return t, err
}

// Write commits one change, nearly always to an issue on the front page, and returns its SQL.
func (t *Team) Write(ctx context.Context) (string, error) {
	var issue int
	err := t.db.QueryRowContext(ctx, "SELECT id FROM issue WHERE open ORDER BY id DESC LIMIT 1 OFFSET ?",
		t.random.IntN(pageSize)).Scan(&issue)
	if err != nil {
		return "", err
	}
	var write string
	// More issues are opened than closed, so the page never runs dry.
	switch roll := t.random.IntN(20); {
	case roll < 9:
		write = fmt.Sprintf("INSERT INTO comment (issue, body) VALUES (%d, '%s')", issue, pick(t, remarks))
	case roll < 12:
		write = fmt.Sprintf("INSERT INTO issue (title, author) VALUES ('%s', %d)", t.title(), t.user())
	case roll < 14:
		write = fmt.Sprintf("UPDATE issue SET open = 0 WHERE id = %d", issue)
	case roll < 17:
		write = fmt.Sprintf("UPDATE issue SET title = '%s' WHERE id = %d", t.title(), issue)
	case roll < 19:
		write = fmt.Sprintf("UPDATE issue SET author = author %% %d + 1 WHERE id = %d", len(users), issue)
	default:
		write = fmt.Sprintf("UPDATE issue SET title = '%s' WHERE id = %d", t.title(), 1+t.random.IntN(Issues/2))
	}
	_, err = t.db.ExecContext(ctx, write)
	return write, err
}

func (t *Team) title() string { return pick(t, faults) + " in " + pick(t, features) }

func (t *Team) user() int { return 1 + t.random.IntN(len(users)) }

func pick(t *Team, words []string) string { return words[t.random.IntN(len(words))] }
