// Package values carries a client's arguments into a statement that Postgres runs, and its rows out as a node sends them.
// Postgres gives each parameter its type and each value its JSON, so any type will do.
package values

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/tidwall/gjson"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/params"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Settings are the statements after which a transaction reads and writes text as a node does. They take no snapshot.
var Settings = func() string {
	sql := "SET LOCAL standard_conforming_strings = on"
	for _, name := range slices.Sorted(maps.Keys(types.Settings)) {
		sql += fmt.Sprintf("; SET LOCAL %s = '%s'", name, types.Settings[name])
	}
	return sql
}()

// encode returns the arguments of a statement, and their formats. Only for a BLOB or a JSON array does it ask Postgres for their types.
func encode(ctx context.Context, conn *pgconn.PgConn, s *params.Statement, args value.Row) ([][]byte, []int16, error) {
	encoded, formats := make([][]byte, len(args)), make([]int16, len(args))
	var described *pgconn.StatementDescription
	for i, arg := range args {
		if arg.IsNull() {
			continue
		}
		encoded[i] = append([]byte{}, arg.AsText()...) // since nil is NULL
		isBlob, isArray := arg.Kind() == value.Blob, strings.HasPrefix(arg.AsText(), "[") && json.Valid(encoded[i])
		if !isBlob && !isArray {
			continue
		}
		var err error
		if described == nil {
			if described, err = conn.Prepare(ctx, "", s.SQL, nil); err != nil {
				return nil, nil, err
			}
		}
		if i >= len(described.ParamOIDs) { // a statement that takes none, which Postgres will say
			continue
		}
		t, err := resolve(ctx, conn, described.ParamOIDs[i])
		switch {
		case err != nil:
			return nil, nil, err
		case isBlob && (t.isArray || t.scalar != pgtype.ByteaOID):
			return nil, nil, s.ErrorAt(0, fmt.Sprintf("parameter %s: a BLOB can be given only for bytea", s.Params[i]), nil)
		case isBlob:
			encoded[i], formats[i] = []byte(arg.Bytes()), pgtype.BinaryFormatCode
		case t.isArray:
			encoded[i] = t.appendArray(nil, gjson.Parse(arg.Bytes()), maxDimensions)
		}
	}
	return encoded, formats, nil
}

// paramType is a type with its domains taken off.
type paramType struct {
	// scalar is the type itself, or its element.
	scalar    uint32
	isArray   bool
	delimiter string
}

const resolveSQL = `WITH RECURSIVE step (type, is_element, depth) AS (
	SELECT $1::pg_catalog.oid, false, 0
	UNION ALL
	SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, is_element OR typtype <> 'd', depth + 1
	FROM step JOIN pg_catalog.pg_type ON oid = type WHERE typtype = 'd' OR typcategory = 'A' AND NOT is_element
) SELECT type, is_element, typdelim FROM step JOIN pg_catalog.pg_type ON oid = type ORDER BY depth DESC LIMIT 1`

func resolve(ctx context.Context, conn *pgconn.PgConn, oid uint32) (paramType, error) {
	if slices.Contains([]uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.JSONOID, pgtype.JSONBOID, pgtype.ByteaOID}, oid) {
		return paramType{scalar: oid}, nil
	}
	result := conn.ExecParams(ctx, resolveSQL, [][]byte{fmt.Append(nil, oid)}, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return paramType{}, result.Err
	}
	row := result.Rows[0]
	scalar, err := strconv.ParseUint(string(row[0]), 10, 32)
	return paramType{uint32(scalar), string(row[1]) == "t", string(row[2])}, err
}

// maxDimensions is Postgres's limit. An array that is deeper is passed on as an element, for it to refuse.
const maxDimensions = 6

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendArray appends a JSON array in the syntax of Postgres's. An element of json or jsonb is its JSON, even a string or an array.
func (t paramType) appendArray(dst []byte, array gjson.Result, dimensions int) []byte {
	ofJSON := t.scalar == pgtype.JSONOID || t.scalar == pgtype.JSONBOID
	dst = append(dst, '{')
	for i, element := range array.Array() {
		if i > 0 {
			dst = append(dst, t.delimiter...)
		}
		switch text := element.Raw; {
		case element.Type == gjson.Null:
			dst = append(dst, "NULL"...)
		case element.IsArray() && !ofJSON && dimensions > 0:
			dst = t.appendArray(dst, element, dimensions-1)
		default:
			if element.Type == gjson.String && !ofJSON {
				text = wire.ParseString(text)
			}
			dst = append(append(append(dst, '"'), arrayEscapes.Replace(text)...), '"')
		}
	}
	return append(dst, '}')
}
