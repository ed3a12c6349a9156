package demo

import (
	"context"
	"database/sql"
	"time"

	"github.com/freshet/freshet"
)

const (
	firstIssues = 2000
	issueGap    = 17 * time.Minute // between the first issues
	inView      = 10               // the team works on this many of the newest issues, where it can be seen

	insertIssue = "INSERT INTO issue (title, body, label, author, created) VALUES (?, ?, ?, ?, ?)"
	closeIssue  = "UPDATE issue SET open = 0, closed_by = ? WHERE id = ?"
	// If ?5 is true, the comment answers the issue's last one that another user wrote.
	insertComment = `INSERT INTO comment (issue, author, body, created, parent)
		VALUES (?1, ?2, ?3, ?4, (SELECT id FROM comment WHERE ?5 AND issue = ?1 AND author <> ?2 ORDER BY place DESC LIMIT 1))`
)

// Team makes up writes to the tracker. It is for one goroutine.
type Team struct {
	db     *freshet.DB
	random *inventor
}

// Create fills an empty database with the tracker.
func Create(ctx context.Context, db *freshet.DB) (*Team, error) {
	t := &Team{db: db, random: newInventor()}
	tx, err := db.SQL().BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	if err := t.fill(ctx, tx); err != nil {
		return nil, err
	}
	return t, tx.Commit()
}

func (t *Team) fill(ctx context.Context, tx *sql.Tx) (err error) {
	exec := func(statement string, args ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, statement, args...)
		}
	}
	exec(schema)
	for _, name := range users {
		exec("INSERT INTO user (name) VALUES (?)", name)
	}
	r, at := t.random, time.Now().Add(-(firstIssues+1)*issueGap)
	for id := 1; id <= firstIssues; id++ {
		at = at.Add(issueGap)
		title, body, label := r.issue()
		exec(insertIssue, title, body, label, r.teammate(), at.Unix())
		for i := range r.IntN(4) {
			exec(insertComment, id, r.teammate(), r.remark(), at.Add(time.Duration(i+1)*issueGap/4).Unix(), r.replies())
		}
		if r.IntN(3) == 0 {
			exec(closeIssue, r.teammate(), id)
		}
	}
	return err
}

// Pause stops the team until the page's pauseTeam mutation lets it go on.
func (t *Team) Pause(ctx context.Context) error {
	return t.exec(ctx, "UPDATE team SET paused = 1")
}

// Write waits while the team is paused, and then commits one change.
func (t *Team) Write(ctx context.Context) error {
	for paused, err := range freshet.Watch[bool](ctx, t.db, "SELECT EXISTS (SELECT 1 FROM team WHERE paused)") {
		if err != nil {
			return err
		}
		if !paused.At(0) {
			break
		}
	}
	r, now := t.random, time.Now().Unix()
	var issue sql.Null[int]
	pickIssue := "SELECT (SELECT id FROM issue WHERE open = 1 ORDER BY id DESC LIMIT 1 OFFSET ?)"
	err := t.db.SQL().QueryRowContext(ctx, pickIssue, r.IntN(inView)).Scan(&issue)
	if err != nil {
		return err
	}
	switch roll := r.IntN(20); {
	case roll < 4 || !issue.Valid:
		title, body, label := r.issue()
		return t.exec(ctx, insertIssue, title, body, label, r.teammate(), now)
	case roll < 7:
		return t.exec(ctx, closeIssue, r.teammate(), issue.V)
	default:
		return t.exec(ctx, insertComment, issue.V, r.teammate(), r.remark(), now, r.replies())
	}
}

func (t *Team) exec(ctx context.Context, statement string, args ...any) error {
	_, err := t.db.SQL().ExecContext(ctx, statement, args...)
	return err
}
