package flow

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/freshet/freshet/internal/storage/sqlite"
)

// format is the version of what a fold stores. A release reads every earlier one, and refuses a later one.
const format = 1

const (
	createLog = `
		CREATE TABLE IF NOT EXISTS freshet_fold (
			name   TEXT PRIMARY KEY,
			format INTEGER NOT NULL,
			-- The snapshot, if there is one: the state after some events, and the rules that gave it.
			events INTEGER NOT NULL DEFAULT 0,
			rules  TEXT,
			state  TEXT);
		CREATE TABLE IF NOT EXISTS freshet_event (
			fold   TEXT NOT NULL,
			number INTEGER NOT NULL, -- from 1, with no gaps
			event  TEXT NOT NULL,
			PRIMARY KEY (fold, number)) WITHOUT ROWID`

	lastEventQuery = `SELECT max(number) FROM freshet_event WHERE fold = ?`

	// mayDeferQuery errs towards yes on whether an event, through a trigger, could violate a deferred constraint.
	mayDeferQuery = `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND lower(tbl_name) = 'freshet_event')
		AND EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'table' AND instr(lower(sql), 'deferred'))`
)

// eventLog is one fold's rows in those tables.
type eventLog struct {
	db   *sql.DB
	name string
}

// create writes nothing if the fold exists, so that a read-only database will do.
func (l eventLog) create(ctx context.Context) error {
	var stored int
	read := func() error {
		return l.db.QueryRowContext(ctx, `SELECT format FROM freshet_fold WHERE name = ?`, l.name).Scan(&stored)
	}
	if read() != nil {
		if _, err := l.db.ExecContext(ctx, createLog); err != nil {
			return err
		} else if _, err := l.db.ExecContext(ctx, `INSERT OR IGNORE INTO freshet_fold (name, format) VALUES (?, ?)`,
			l.name, format); err != nil {
			return err
		} else if err := read(); err != nil {
			return err
		}
	}
	if stored > format {
		return fmt.Errorf("it is stored in format %d, and this release reads up to %d: upgrade Freshet", stored, format)
	}
	return nil
}

var (
	errOvertaken    = errors.New("the log has grown")
	errEventRefused = errors.New("the event cannot be stored")
)

// append commits events after the first count, or returns errOvertaken. ctx bounds only the wait for the write lock, so
// an error means that nothing was stored. Once it has that lock, it asks whether the events are still wanted.
// shared says that they are those of several commands.
func (l eventLog) append(ctx context.Context, count int64, events []string, shared bool, wanted func() bool) error {
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	var last sql.NullInt64
	if err = conn.QueryRowContext(ctx, lastEventQuery, l.name).Scan(&last); err == nil && (last.Int64 > count || !wanted()) {
		err = errOvertaken
	} else if err == nil && last.Int64 < count {
		err = fmt.Errorf("the log has %d events, and had %d: some were deleted", last.Int64, count)
	}
	if err == nil && shared {
		err = checkSharing(ctx, conn)
	}
	for i := 0; i < len(events) && err == nil; i++ {
		if _, err = conn.ExecContext(ctx, `INSERT INTO freshet_event VALUES (?, ?, ?)`, l.name, count+int64(i)+1, events[i]); err != nil {
			err = fmt.Errorf("%w: %w", errEventRefused, err)
		}
	}
	if err == nil {
		_, err = conn.ExecContext(ctx, "COMMIT")
		if sqlite.PrimaryCode(err) == sqlite.CodeConstraint {
			err = fmt.Errorf("%w: %w", errEventRefused, err)
		}
	}
	if err != nil {
		_, _ = conn.ExecContext(ctx, "ROLLBACK") // SQLite may have done so already
	}
	return err
}

// checkSharing returns errEventRefused if each command needs a commit of its own. Only a commit checks a deferred constraint, and by
// then a later command may have mended an earlier one's violation.
func checkSharing(ctx context.Context, conn *sql.Conn) error {
	var mayDefer bool
	err := conn.QueryRowContext(ctx, mayDeferQuery).Scan(&mayDefer)
	if mayDefer {
		return errEventRefused
	}
	return err
}

// read visits the events after the first count. A text is valid only during its visit.
func (l eventLog) read(ctx context.Context, count int64, visit func(number int64, text []byte) error) error {
	rows, err := l.db.QueryContext(ctx,
		`SELECT number, event FROM freshet_event WHERE fold = ? AND number > ? ORDER BY number`, l.name, count)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var (
			number int64
			text   sql.RawBytes
		)
		if err := rows.Scan(&number, &text); err != nil {
			return err
		}
		count++
		if number != count {
			return fmt.Errorf("event %d is missing from the log", count)
		}
		if err := visit(number, text); err != nil {
			return err
		}
	}
	return rows.Err()
}

// snapshot returns the state that was saved under some rules, or nil. One that is ahead of the log does not count.
func (l eventLog) snapshot(ctx context.Context, rules string) (count int64, state []byte, err error) {
	const query = `SELECT events, state FROM freshet_fold WHERE name = ?1 AND rules = ?2
		AND events <= (SELECT max(number) FROM freshet_event WHERE fold = ?1)`
	if err = l.db.QueryRowContext(ctx, query, l.name, rules).Scan(&count, &state); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return count, state, err
}

func (l eventLog) save(count int64, rules, state string) error {
	_, err := l.db.Exec(`UPDATE freshet_fold SET events = ?, rules = ?, state = ? WHERE name = ?`, count, rules, state, l.name)
	return err
}
