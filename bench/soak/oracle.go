package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/freshet/freshet"
)

const tickQuery = `SELECT tick FROM clock`

// replica is a subscriber's copy of a result, made from its first rows and then only from patches.
type replica struct {
	call
	rows   json.RawMessage
	cursor string
}

// delivery is what a message of either transport says of one subscription.
type delivery struct {
	Version              uint64
	Subscription, Cursor string
	Rows, Error          json.RawMessage
	Patch                jsonpatch.Patch
}

func (r *replica) take(d delivery) (err error) {
	if d.Error != nil {
		return fmt.Errorf("%s with %v failed: %s", r.sql, r.args, d.Error)
	}
	r.cursor = d.Cursor
	if d.Rows != nil {
		r.rows = d.Rows
	} else if len(d.Patch) == 1 && string(*d.Patch[0]["path"]) == `""` {
		r.rows = *d.Patch[0]["value"]
	} else {
		r.rows, err = d.Patch.Apply(r.rows)
		if err != nil {
			return fmt.Errorf("a patch of %s with %v does not apply: %w", r.sql, r.args, err)
		}
	}
	return nil
}

// oracle asks SQLite through the plain driver, while the writers go on.
type oracle struct {
	plain *sql.DB
	clock *freshet.Subscription // which says what tick a version has
}

// moment identifies the committed state that a result came from. It reports whether that is the state with a given
// version and tick.
type moment func(version uint64, tick int64) bool

func atVersion(v uint64) moment { return func(version uint64, _ int64) bool { return version == v } }

// compare fails if rows are not SQLite's answer at a moment. It returns false if the database has already moved on.
func (o oracle) compare(ctx context.Context, at moment, c call, rows []byte) (compared bool, err error) {
	snapshot, err := o.plain.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return false, err
	}
	defer func() { _ = snapshot.Rollback() }() // it has only read
	var tick int64
	if err := snapshot.QueryRowContext(ctx, tickQuery).Scan(&tick); err != nil {
		return false, err
	}
	now, err := o.clock.Latest(ctx)
	if err != nil {
		return false, err
	} else if live := now.Row(0)[0].(int64); live < tick {
		return false, fmt.Errorf("the latest result is stale: it has tick %d, after SQLite had %d", live, tick)
	} else if live > tick || !at(now.Version(), tick) {
		return false, nil
	}
	want, err := answer(ctx, snapshot, c)
	if err != nil {
		return false, err
	}
	var ours, theirs any
	if json.Unmarshal(rows, &ours) != nil || json.Unmarshal(want, &theirs) != nil || !reflect.DeepEqual(ours, theirs) {
		return true, fmt.Errorf("a result differs at version %d, of %s with %v:\n%s\nand SQLite has\n%s",
			now.Version(), c.sql, c.args, rows, want)
	}
	return true, nil
}

// answer returns a call's rows as JSON.
func answer(ctx context.Context, snapshot *sql.Tx, c call) ([]byte, error) {
	rows, err := snapshot.QueryContext(ctx, c.sql, c.args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	objects := []fields{}
	for rows.Next() {
		object, cells := fields{}, make([]any, len(columns))
		for i, name := range columns {
			cells[i] = new(any)
			object[name] = cells[i]
		}
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		} else if text, ok := object[nestedColumn].(*any); ok {
			object[nestedColumn] = json.RawMessage((*text).(string))
		}
		objects = append(objects, object)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return json.Marshal(objects)
}
