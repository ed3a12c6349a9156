// Package workload reads the files that peers/generate.mjs writes.
package workload

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	_ "modernc.org/sqlite" // Reads the schema.
)

// Workload is one generated directory.
type Workload struct {
	Dir    string
	Schema string
	Tables []*Table
	Views  []View
}

// Table describes a table. Its rows stay on disk until [Workload.Rows] reads them.
type Table struct {
	Name, Create string
	// Index is the table's position in [Workload.Tables].
	Index   int
	Columns []string
	// Key holds the positions of the primary key's columns.
	Key []int
}

// View is a query and the streams of writes on which it is measured.
type View struct {
	Name        string            `json:"name"`
	SQL         string            `json:"sql"`
	JSONColumns []string          `json:"json_columns"`
	Streams     map[string]string `json:"streams"`
	// Subscribers is 0 unless the view is a fan-out.
	Subscribers int `json:"subscribers"`
}

// Query is what one subscriber asks for.
type Query struct {
	SQL  string
	Args []any
}

// Queries returns a query for each subscriber. In a fan-out, subscriber k binds k.
func (v View) Queries() []Query {
	if v.Subscribers == 0 {
		return []Query{{SQL: v.SQL}}
	}
	queries := make([]Query, v.Subscribers)
	for i := range queries {
		queries[i] = Query{v.SQL, []any{int64(i + 1)}}
	}
	return queries
}

// Open reads the schema and the views in dir.
func Open(dir string) (*Workload, error) {
	schema, err := os.ReadFile(filepath.Join(dir, "schema.sql"))
	if err != nil {
		return nil, err
	}
	w := &Workload{Dir: dir, Schema: string(schema)}
	w.Tables, err = describe(w.Schema)
	if err != nil {
		return nil, fmt.Errorf("schema.sql: %w", err)
	}
	return w, decodeEach(w, "views.json", func(views []View) error {
		w.Views = views
		return nil
	})
}

// describe has SQLite parse the schema.
func describe(schema string) ([]*Table, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(schema); err != nil {
		return nil, err
	}
	rows, err := db.Query(`
		SELECT json_object('Name', s.name, 'Create', s.sql,
			'Columns', json((SELECT json_group_array(name ORDER BY cid) FROM pragma_table_info(s.name))),
			'Key', json((SELECT json_group_array(cid ORDER BY pk) FROM pragma_table_info(s.name) WHERE pk)))
		FROM sqlite_schema s WHERE type = 'table' ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var tables []*Table
	for rows.Next() {
		var text []byte
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		table := &Table{Index: len(tables)}
		if err := json.Unmarshal(text, table); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, rows.Err()
}

// Rows returns the additions that fill an empty table.
func (w *Workload) Rows(t *Table) (Transaction, error) {
	var adds Transaction
	err := decodeEach(w, "tables/"+t.Name+".json", func(objects []object) error {
		for _, o := range objects {
			row, err := o.row(t)
			if err != nil {
				return err
			}
			adds = append(adds, newWrite(t, nil, row))
		}
		return nil
	})
	return adds, err
}

// Stream returns the transactions in one of a view's streams.
func (w *Workload) Stream(path string) ([]Transaction, error) {
	type encoded struct {
		Table    string
		Row, Old object
	}
	var stream []Transaction
	err := decodeEach(w, path, func(writes []encoded) error {
		tx := make(Transaction, len(writes))
		for i, e := range writes {
			at := slices.IndexFunc(w.Tables, func(t *Table) bool { return t.Name == e.Table })
			if at < 0 || (e.Row == nil && e.Old == nil) {
				return fmt.Errorf("transaction %d: bad write to table %q", len(stream)+1, e.Table)
			}
			old, oldErr := e.Old.row(w.Tables[at])
			row, rowErr := e.Row.row(w.Tables[at])
			if err := errors.Join(oldErr, rowErr); err != nil {
				return err
			}
			tx[i] = newWrite(w.Tables[at], old, row)
		}
		stream = append(stream, tx)
		return nil
	})
	return stream, err
}

// decodeEach calls use for each JSON value in a file.
func decodeEach[T any](w *Workload, path string, use func(T) error) error {
	f, err := os.Open(filepath.Join(w.Dir, path))
	if err != nil {
		return err
	}
	defer f.Close()
	decoder := json.NewDecoder(f)
	decoder.UseNumber()
	for {
		var v T
		err := decoder.Decode(&v)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(v)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
}

type object map[string]any

// row returns the values in column order, or nil for no object.
func (o object) row(t *Table) ([]any, error) {
	if o == nil {
		return nil, nil
	}
	row := make([]any, len(t.Columns))
	for i, column := range t.Columns {
		switch v := o[column].(type) {
		case string:
			row[i] = v
		case json.Number:
			n, err := v.Int64()
			if err != nil {
				return nil, fmt.Errorf("%s.%s: %w", t.Name, column, err)
			}
			row[i] = n
		default:
			return nil, fmt.Errorf("%s.%s: %v is neither an integer nor text", t.Name, column, v)
		}
	}
	return row, nil
}
