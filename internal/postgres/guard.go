package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet/freshet/internal/postgres/tables"
)

// Some migrations change what may be shown of a table's rows with no sign of it in the stream: row-level security on a relation that
// it belongs to, a view that reads it, its place in an inheritance, or the expression of a generated column. Changes to such a table
// are committed only once Postgres has been asked about those.

// guardCheck lists the tables and transactions that the replica has yet to commit.
type guardCheck struct {
	tables map[*tables.Table]bool
	xids   []uint32
}

func (g *guardCheck) add(t *tables.Table, xid uint32) {
	if g.tables == nil {
		g.tables = map[*tables.Table]bool{}
	}
	g.tables[t] = true
	if len(g.xids) == 0 || g.xids[len(g.xids)-1] != xid {
		g.xids = append(g.xids, xid)
	}
}

func (g *guardCheck) seenBy(o *observation) bool {
	return !slices.ContainsFunc(g.xids, func(xid uint32) bool { return !o.saw(xid) })
}

// derivedSQL lists the tables that a view reads, that have a place in an inheritance, or that have a generated column.
const derivedSQL = `SELECT string_agg(oid::text, ' ') FROM (
	SELECT refobjid FROM pg_depend WHERE classid = 'pg_rewrite'::regclass AND objid >= 16384 AND refclassid = 'pg_class'::regclass
	UNION SELECT unnest(ARRAY[inhrelid, inhparent]) FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE NOT relispartition
	UNION SELECT adrelid FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE attgenerated <> ''
) AS derived(oid)`

// definitionsSQL returns a value that changes with any of those definitions, and with the search path of a role or a database.
// Its catalogs are the small ones among those of the fingerprint.
const definitionsSQL = `SELECT sum(hashtextextended(stamp::text, 0))::text FROM (
	SELECT xmin FROM pg_rewrite WHERE oid >= 16384
	UNION ALL SELECT (SELECT xmin FROM pg_class WHERE oid = ev_class) FROM pg_rewrite WHERE oid >= 16384
	UNION ALL SELECT xmin FROM pg_inherits
	UNION ALL SELECT xmin FROM pg_attrdef
	UNION ALL SELECT xmin FROM pg_namespace
	UNION ALL SELECT xmin FROM pg_db_role_setting) AS stamps(stamp)`

const guardsSQL = `SELECT pg_current_snapshot();
SELECT EXISTS (SELECT FROM pg_class WHERE oid = ANY ('{%s}'::oid[]) AND relrowsecurity);
%s`

// readDerived adds the tables of derivedSQL to a set.
func (w *watcher) readDerived(ctx context.Context, into map[uint32]bool) error {
	values, err := w.conn.ask(ctx, derivedSQL)
	if err != nil {
		return err
	}
	for text := range strings.FieldsSeq(values[0]) {
		oid, _ := strconv.ParseUint(text, 10, 32) // it is an OID
		into[uint32(oid)] = true
	}
	return nil
}

// checkGuards makes sure that the latest observation includes any such migration from before the changes in g, or among them.
// It runs for each commit of the replica, so it reads only a few rows, where an observation reads the whole catalog.
// A node that is behind has an observation that is late enough, and asks nothing.
func (w *watcher) checkGuards(ctx context.Context, g guardCheck) error {
	latest := w.latest.Load()
	var oids []string
	definitions := ""
	for t := range g.tables {
		for _, oid := range t.Guards {
			oids = append(oids, strconv.FormatUint(uint64(oid), 10))
		}
		if latest.derived[t.OID] {
			definitions = definitionsSQL
		}
	}
	if oids == nil && definitions == "" || g.seenBy(latest) {
		return nil
	}
	changed := false
	err := w.untilVisible(ctx, func() (bool, error) {
		w.connMu.Lock()
		defer w.connMu.Unlock()
		values, err := w.conn.ask(ctx, guardsSQL, strings.Join(oids, ","), definitions)
		if err != nil {
			return false, err
		}
		var now observation
		if err := now.parseSnapshot(values[0]); err != nil {
			return false, err
		}
		changed = values[1] == "t" || definitions != "" && values[2] != latest.definitions
		return g.seenBy(&now), nil
	})
	if err == nil && changed {
		_, err = w.fresh(ctx)
	}
	return err
}
