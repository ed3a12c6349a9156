package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freshet/freshet/internal/data/change"
	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// modernc.org/sqlite stores a time as Go prints it, which equals no time in another format. So unless a format was chosen, a
// statement with a time among its arguments is refused if one of its tables holds such text.

// printedTime matches that text.
var printedTime = regexp.MustCompile(
	`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)? [+-]\d{4} ([A-Z][A-Za-z]{1,5}|[+-]\d+)( m=[+-]\d+\.\d+)?$`)

const (
	// longest is more than the bytes of any such text.
	longest = 80
	// sampledRows is how many are looked at, at each end of a table.
	sampledRows = 100
)

// ErrTimeFormat matches the failure of CheckTimes to find the tables in order.
var ErrTimeFormat = errors.New("a time.Time in the default format would not equal, or sort with, the stored times")

// storedTimes is what has been seen of the tables' times.
type storedTimes struct {
	// wanted is set once a live query has had a time, and the rows of foreign commits are looked at too.
	wanted atomic.Bool

	mu sync.Mutex
	// traces is the Traces for which relations and sampled hold. Other commits are own ones that leave the schema as it is, and
	// they write the default format.
	traces    uint64
	relations []relation
	sampled   map[string]error // by folded name
	// arrived has the first such text that a foreign commit put in a table's columns of times. It counts while it is there.
	arrived map[string]arrival
	// suspected has the tables in whose other columns one has arrived.
	suspected map[string]bool
}

type relation struct {
	name string // folded
	// view is the folded definition of a view, or else empty.
	view string
}

type arrival struct {
	column string
	text   value.Value
}

func mismatchedTime(table, column string, text value.Value) error {
	return fmt.Errorf("%w: %s.%s holds %s, as modernc.org/sqlite writes them; set Options.TimeFormat to TimeString, "+
		"or to TimeSQLite if that text does not matter", ErrTimeFormat, table, column, text)
}

// WatchTimes makes a foreign commit that brings such text to a table outdate the table's views, so that they check again.
func (s *Store) WatchTimes() { s.times.wanted.Store(true) }

// CheckTimes fails if a table that sql may name holds times as Go prints them.
func (s *Store) CheckTimes(ctx context.Context, sql string) error {
	if !s.At(s.Version()) {
		s.gate.Lock()
		err := s.notice()
		s.gate.Unlock()
		if s.opts.OnCommit(); err != nil {
			return err
		}
	}
	traces := s.Traces()
	var r *reader
	defer func() { s.readers.put(r) }()
	pinned := func() (_ *sqlite.Conn, err error) {
		if r == nil {
			if r, err = s.pin(ctx); err != nil {
				return nil, err
			}
		}
		return r.conn, nil
	}
	t := &s.times
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sampled == nil || t.traces != traces {
		conn, err := pinned()
		if err != nil {
			return err
		}
		rows, err := conn.Rows(`SELECT name, iif(type = 'view', sql, '') FROM main.sqlite_schema
			WHERE type = 'view' OR type = 'table' AND rootpage`)
		if err != nil {
			return err
		}
		t.relations, t.sampled, t.traces = nil, map[string]error{}, traces
		for _, row := range rows {
			t.relations = append(t.relations, relation{value.Fold(row[0].AsText()), value.Fold(row[1].AsText())})
		}
	}
	return t.check(pinned, value.Fold(sql), map[string]bool{})
}

func (t *storedTimes) check(pinned func() (*sqlite.Conn, error), sql string, views map[string]bool) error {
	for _, r := range t.relations {
		if !mentions(sql, r.name) || views[r.name] {
			continue
		}
		mismatch, known := t.sampled[r.name]
		if r.view != "" {
			views[r.name] = true
			mismatch = t.check(pinned, r.view, views)
		} else if !known || mismatch != nil { // which the program may since have converted
			conn, err := pinned()
			if err == nil {
				mismatch, err = t.sample(conn, r.name)
			}
			if err != nil {
				return err
			}
			t.sampled[r.name] = mismatch
		}
		if mismatch != nil {
			return mismatch
		}
	}
	return nil
}

// mentions reports whether a name is in sql, other than as part of a longer one.
func mentions(sql, name string) bool {
	inName := func(i int) bool {
		return i >= 0 && i < len(sql) && (sql[i] == '_' || 'a' <= sql[i] && sql[i] <= 'z' || '0' <= sql[i] && sql[i] <= '9')
	}
	for from := 0; from < len(sql); from++ {
		i := strings.Index(sql[from:], name)
		if from += i; i < 0 {
			return false
		} else if !inName(from-1) && !inName(from+len(name)) {
			return true
		}
	}
	return false
}

func (t *storedTimes) sample(conn *sqlite.Conn, table string) (mismatch, err error) {
	from := " FROM main." + schema.Quote(table)
	if a, found := t.arrived[table]; found {
		still, err := conn.Eval("SELECT 1"+from+" WHERE "+schema.Quote(a.column)+" = ?1", value.Row{a.text})
		if err == nil && still.True() {
			return mismatchedTime(table, a.column, a.text), nil
		}
		delete(t.arrived, table)
	}
	columns, err := conn.Rows(`SELECT name, pk, (SELECT wr FROM pragma_table_list(?1) WHERE schema = 'main'), type
		FROM pragma_table_xinfo(?1, 'main') WHERE hidden = 0 ORDER BY pk`, value.NewText(table))
	if len(columns) == 0 {
		return nil, err
	}
	key := "_rowid_"
	var short []string
	for _, c := range columns {
		name := schema.Quote(c[0].AsText())
		short = append(short, fmt.Sprintf("iif(typeof(%s) = 'text' AND octet_length(%[1]s) <= %d, %[1]s, typeof(%[1]s))", name, longest))
		if c[1].Int() == 1 && c[2].True() {
			key = name
		}
	}
	var rows []value.Row
	for _, direction := range []string{"", "DESC"} {
		end := fmt.Sprintf(" ORDER BY %s %s LIMIT %d", key, direction, sampledRows)
		more, err := conn.Rows("SELECT " + strings.Join(short, ", ") + from + end)
		if rows = append(rows, more...); err != nil {
			return nil, err
		} else if len(more) < sampledRows {
			break
		}
	}
	for i, c := range columns {
		found := slices.IndexFunc(rows, func(row value.Row) bool { return isPrintedTime(row[i]) })
		// Anybody may paste a time into a comment, so a column that is not declared for times must hold nothing else.
		isOther := func(row value.Row) bool {
			text := row[i].Bytes()
			return text != "null" && text != "" && !startsWithDate.MatchString(text)
		}
		if found >= 0 && (declaresTimes(c[3].AsText()) || !slices.ContainsFunc(rows, isOther)) {
			return mismatchedTime(table, c[0].AsText(), rows[found][i]), nil
		}
	}
	return nil, nil
}

var startsWithDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)

func declaresTimes(columnType string) bool {
	name := value.Fold(columnType)
	return strings.HasPrefix(name, "date") || strings.HasPrefix(name, "time")
}

func isPrintedTime(v value.Value) bool {
	return v.Kind() == value.Text && len(v.Bytes()) <= longest && printedTime.MatchString(v.Bytes())
}

// noteArrival reports whether the rows of a foreign commit bring the first such text to a table.
func (t *storedTimes) noteArrival(table *schema.Table, rows []change.Change) (first bool) {
	if !t.wanted.Load() || table.Virtual != nil {
		return false
	}
	for _, c := range rows {
		for i, v := range c.New {
			if isPrintedTime(v) && t.note(value.Fold(table.Name), table.Columns[i], v) {
				return true
			}
		}
	}
	return false
}

func (t *storedTimes) note(table string, column schema.Column, text value.Value) (first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.arrived == nil {
		t.arrived, t.suspected = map[string]arrival{}, map[string]bool{}
	}
	if _, known := t.arrived[table]; !declaresTimes(column.Type) {
		first, t.suspected[table] = !t.suspected[table], true
	} else if !known {
		first, t.arrived[table] = true, arrival{column.Name, text}
	}
	delete(t.sampled, table)
	return first
}
