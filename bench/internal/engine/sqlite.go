package engine

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/freshet/freshet/bench/internal/workload"
	_ "modernc.org/sqlite" // The plain driver.
)

func openPlain(path string) (*sql.DB, error) {
	return sql.Open("sqlite", path+"?_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)")
}

// rerun is the plain driver, running every subscriber's prepared query after each commit.
type rerun struct {
	*writer
	view    workload.View
	queries map[string]*sql.Stmt
}

func openRerun(path string, view workload.View) (*rerun, error) {
	db, err := openPlain(path)
	if err != nil {
		return nil, err
	}
	return &rerun{newWriter(db), view, map[string]*sql.Stmt{}}, nil
}

func (r *rerun) Close() error { return r.handle.Close() }

func (r *rerun) Subscribe(ctx context.Context, queries []workload.Query) (Subscribers, error) {
	s := &readers{view: r.view, all: make([]reader, len(queries))}
	for i, q := range queries {
		if r.queries[q.SQL] == nil {
			stmt, err := r.handle.PrepareContext(ctx, q.SQL)
			if err != nil {
				return nil, err
			}
			r.queries[q.SQL] = stmt
		}
		s.all[i] = reader{stmt: r.queries[q.SQL], args: q.Args}
	}
	_, err := s.Refresh(ctx)
	return s, err
}

type readers struct {
	view workload.View
	all  []reader
}

type reader struct {
	stmt    *sql.Stmt
	args    []any
	columns []string
	rows    [][]any
}

func (s *readers) Close() {}

func (s *readers) Refresh(ctx context.Context) (int, error) {
	for i := range s.all {
		if err := s.all[i].read(ctx); err != nil {
			return 0, err
		}
	}
	return len(s.all), nil
}

// read scans every row into Go values. Nested JSON stays text.
func (r *reader) read(ctx context.Context) error {
	rows, err := r.stmt.QueryContext(ctx, r.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	r.columns, err = rows.Columns()
	if err != nil {
		return err
	}
	r.rows = make([][]any, 0, len(r.rows))
	targets := make([]any, len(r.columns))
	for rows.Next() {
		row := make([]any, len(targets))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		r.rows = append(r.rows, row)
	}
	return rows.Err()
}

func (s *readers) Digest(_ context.Context, n int) (string, error) {
	results := make([][]map[string]any, n)
	for i, r := range s.all[:n] {
		results[i] = make([]map[string]any, len(r.rows))
		for j, row := range r.rows {
			results[i][j] = map[string]any{}
			for k, column := range r.columns {
				v := row[k]
				if text, ok := v.(string); ok && slices.Contains(s.view.JSONColumns, column) {
					v = json.RawMessage(text)
				}
				results[i][j][column] = v
			}
		}
	}
	return workload.Digest(results)
}

// bare is the plain driver doing the writes alone.
type bare struct{ *rerun }

func (b bare) Subscribe(_ context.Context, queries []workload.Query) (Subscribers, error) {
	return absent{b.rerun, queries}, nil
}

// absent stands in for the subscribers when only the writes are timed. It runs their queries just for a digest, which
// shows that the writes took effect.
type absent struct {
	engine  *rerun
	queries []workload.Query
}

func (absent) Close() {}

func (absent) Refresh(context.Context) (int, error) { return 0, nil }

func (a absent) Digest(ctx context.Context, n int) (string, error) {
	s, err := a.engine.Subscribe(ctx, a.queries)
	if err != nil {
		return "", err
	}
	return s.Digest(ctx, n)
}
