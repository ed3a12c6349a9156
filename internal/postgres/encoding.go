package postgres

import (
	"context"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/replica"
	"github.com/freshet/freshet/internal/postgres/types"
)

// Postgres fails a whole statement, or the whole stream, at one character that it cannot send as UTF-8. So rows and catalogs are
// taken in the database's own encoding, and converted here. Postgres is asked about each character once, which keeps its very mapping.

const utf8Encoding, rawEncoding = "UTF8", "SQL_ASCII"

// The error codes for a character that has no equivalent, and for bytes that are no character.
const codeUntranslatable, codeBadCharacter = "22P05", "22021"

// character is one that is not ASCII, in the bytes of some encoding.
type character struct{ encoding, bytes string }

// characters has the UTF-8 of each character that has been met, or "" if it has none.
var characters sync.Map

func (c conn) encoding() string { return c.ParameterStatus("server_encoding") }

// unconverted returns statements whose results come in the database's encoding. They are themselves still sent in UTF-8.
func (c conn) unconverted(sql string) string {
	if c.encoding() == utf8Encoding {
		return sql
	}
	return "SET LOCAL client_encoding = '" + c.encoding() + "'; " + sql + "; SET LOCAL client_encoding = 'UTF8'"
}

// decoder converts the text of one database.
type decoder struct {
	encoding string
	conn     conn
	connMu   *sync.Mutex
}

// decoder returns one for a connection that the caller is not sharing.
func (c conn) decoder() decoder { return decoder{c.encoding(), c, new(sync.Mutex)} }

// text returns raw in UTF-8, and reports whether that is exact. If not, it has U+FFFD for what could not be converted.
func (d decoder) text(ctx context.Context, raw string) (_ string, exact bool, _ error) {
	switch d.encoding {
	case utf8Encoding:
		return raw, true, nil
	case rawEncoding:
		return strings.ToValidUTF8(raw, "\uFFFD"), utf8.ValidString(raw), nil
	}
	out, exact := make([]byte, 0, len(raw)), true
	for raw != "" {
		if raw[0] < utf8.RuneSelf {
			out, raw = append(out, raw[0]), raw[1:]
			continue
		}
		size := min(d.size(raw[0]), len(raw))
		converted, err := d.convert(ctx, raw[:size])
		if err != nil {
			return "", false, err
		} else if converted == "" {
			converted, exact = "\uFFFD", false
		}
		out, raw = append(out, converted...), raw[size:]
	}
	return string(out), exact, nil
}

// size returns the bytes in a character that is not ASCII. Of the encodings of a server, only those of the EUC family have several.
func (d decoder) size(first byte) int {
	const shift2, shift3 = 0x8e, 0x8f
	switch {
	case !strings.HasPrefix(d.encoding, "EUC_"):
		return 1
	case first == shift2 && d.encoding == "EUC_TW":
		return 4
	case first == shift3:
		return 3
	}
	return 2
}

func (d decoder) convert(ctx context.Context, bytes string) (string, error) {
	if known, found := characters.Load(character{d.encoding, bytes}); found {
		return known.(string), nil
	}
	d.connMu.Lock()
	defer d.connMu.Unlock()
	const idle = 'I'
	sql, undo := `SELECT convert_from(decode('%x', 'hex'), '%s')`, ""
	if d.conn.TxStatus() != idle { // A failure must not end a copy's snapshot.
		sql, undo = "SAVEPOINT converting; "+sql, "ROLLBACK TO converting; RELEASE converting"
	}
	values, err := d.conn.ask(ctx, sql, bytes, d.encoding)
	if code := codeOf(err); err != nil && code != codeUntranslatable && code != codeBadCharacter {
		return "", err
	}
	if undo != "" {
		if _, err := d.conn.run(ctx, undo); err != nil {
			return "", err
		}
	}
	converted := strings.Join(values, "")
	characters.Store(character{d.encoding, strings.Clone(bytes)}, converted)
	return converted, nil
}

// value returns what the replica stores for the text of a value, and reports whether queries can read that.
func (d decoder) value(ctx context.Context, t *types.Type, raw string) (_ value.Value, readable bool, _ error) {
	text, exact, err := d.text(ctx, raw)
	if err != nil {
		return value.Value{}, false, err
	}
	if v, err := t.Parse(text); exact && err == nil {
		return v, true, nil
	}
	return replica.Unreadable(t, raw), false, nil
}
