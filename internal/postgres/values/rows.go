package values

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/sql/query"
)

// maxBytes bounds the rows of one statement, which are held in memory.
const maxBytes = 256 << 20

// Result is the outcome of a statement, with its values as Postgres prints them.
type Result struct {
	Tag    pgconn.CommandTag
	Fields []pgconn.FieldDescription
	rows   []value.Row
}

// Run runs a statement, in a transaction that has the Settings. A fault that Postgres did not find itself is a *query.Error.
func Run(ctx context.Context, conn *pgconn.PgConn, s *params.Statement, args value.Row) (*Result, error) {
	encoded, formats, err := encode(ctx, conn, s, args)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader := conn.ExecParams(ctx, s.SQL, encoded, nil, formats, nil)
	r := &Result{Fields: slices.Clone(reader.FieldDescriptions())}
	for size := 0; reader.NextRow(); {
		row := make(value.Row, len(r.Fields))
		for i, text := range reader.Values() {
			if text != nil {
				row[i] = value.NewText(string(text))
			}
		}
		if size += row.Size(); size > maxBytes {
			cancel()
			_, _ = reader.Close() // which fails, if there was more
			return nil, s.ErrorAt(1, fmt.Sprintf("the statement returns more than %d MiB", maxBytes>>20), nil)
		}
		r.rows = append(r.rows, row)
	}
	r.Tag, err = reader.Close()
	return r, err
}

const voidOID = 2278

// Convert returns the rows with each value as to_json gives it, but for bytea, which is a BLOB. It uses the Result up.
func (r *Result) Convert(ctx context.Context, conn *pgconn.PgConn) ([]wire.Column, []value.Row, error) {
	names := make([]string, len(r.Fields))
	for i, field := range r.Fields {
		names[i] = field.Name
	}
	var (
		columns []wire.Column
		hard    []cell
	)
	for i, name := range wire.UniqueNames(names) {
		oid := r.Fields[i].DataTypeOID
		if oid == pgtype.RecordOID || oid == pgtype.RecordArrayOID {
			return nil, nil, columnError(name, "has no named type: return its to_json")
		}
		convert, isJSON := converterOf(oid)
		columns = append(columns, wire.Column{Name: name, JSON: isJSON})
		for _, row := range r.rows {
			var err error
			if row[i].IsNull() {
				continue
			} else if convert == nil {
				hard = append(hard, cell{&row[i], oid})
			} else if row[i], err = convert(row[i].Bytes()); err != nil {
				return nil, nil, columnError(name, "cannot be read, since the statements changed how it is printed")
			}
		}
	}
	return columns, r.rows, toJSON(ctx, conn, hard)
}

func columnError(name, fault string) error {
	return &query.Error{Message: fmt.Sprintf("the column %q %s", name, fault), Offset: -1}
}

// converterOf returns nil for a type whose JSON is left to Postgres.
func converterOf(oid uint32) (convert func(text string) (value.Value, error), isJSON bool) {
	same := func(text string) (value.Value, error) { return value.NewText(text), nil }
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.UUIDOID, voidOID:
		return same, false
	case pgtype.JSONOID, pgtype.JSONBOID:
		return same, true
	case pgtype.BoolOID:
		return func(text string) (value.Value, error) { return same(strconv.FormatBool(text == "t")) }, true
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return func(text string) (value.Value, error) {
			n, err := strconv.ParseInt(text, 10, 64)
			return value.NewInt(n), err
		}, false
	case pgtype.ByteaOID:
		return func(text string) (value.Value, error) {
			digits, isHex := strings.CutPrefix(text, `\x`)
			if !isHex {
				return value.Value{}, hex.ErrLength
			}
			blob, err := hex.DecodeString(digits)
			return value.NewBlob(string(blob)), err
		}, false
	}
	return nil, true
}

// cell is a value as Postgres prints it, and its type.
type cell struct {
	*value.Value
	oid uint32
}

// toJSON hands cells back to Postgres, and replaces each with its JSON. A statement with RETURNING cannot always be put inside another.
func toJSON(ctx context.Context, conn *pgconn.PgConn, cells []cell) error {
	if len(cells) == 0 {
		return nil
	} else if _, err := conn.Exec(ctx, Settings).ReadAll(); err != nil { // the statements may have changed them
		return err
	}
	const atOnce = 1000 // Postgres allows 1,664 columns
	for part := range slices.Chunk(cells, atOnce) {
		sql := []byte("SELECT ")
		texts, oids := make([][]byte, len(part)), make([]uint32, len(part))
		for i, c := range part {
			sql = fmt.Appendf(sql, "pg_catalog.to_json($%d),", i+1)
			texts[i], oids[i] = append([]byte{}, c.Bytes()...), c.oid
		}
		result := conn.ExecParams(ctx, string(bytes.TrimSuffix(sql, []byte(","))), texts, oids, nil, nil).Read()
		if result.Err != nil {
			return result.Err
		}
		for i, text := range result.Rows[0] {
			*part[i].Value = value.NewText(string(text))
		}
	}
	return nil
}
