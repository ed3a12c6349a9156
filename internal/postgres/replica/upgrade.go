package replica

import (
	"github.com/freshet/freshet/internal/postgres/pgschema"
	"github.com/freshet/freshet/internal/postgres/tables"
)

const format = 3

// upgrades has the statements that take each format to the next. Format 0 is an empty file.
var upgrades = [format][]string{
	{
		"CREATE TABLE " + tables.StateTable + " (node TEXT NOT NULL, source TEXT NOT NULL, lsn TEXT NOT NULL)",
		"CREATE TABLE " + tables.ListTable + " (oid INTEGER PRIMARY KEY, definition TEXT NOT NULL)",
		"INSERT INTO " + tables.StateTable + " VALUES ('', '', '0/0')",
		"PRAGMA user_version = 1",
	},
	{
		"ALTER TABLE " + tables.StateTable + " ADD copied TEXT NOT NULL DEFAULT '0/0'",
		"ALTER TABLE " + tables.StateTable + " ADD last_lsn TEXT NOT NULL DEFAULT '0/0'",
		"ALTER TABLE " + tables.StateTable + " ADD last_xid INTEGER NOT NULL DEFAULT 0",
		"ALTER TABLE " + tables.StateTable + " ADD last_time INTEGER NOT NULL DEFAULT 0",
		"UPDATE " + tables.StateTable + " SET last_lsn = lsn",
		"PRAGMA user_version = 2",
	},
	{"PRAGMA user_version = 3"}, // and describeOldTables
}

// upgrade loads the replica in the current format. It leaves a format that it does not know for ReadState to refuse.
func (r *Replica) upgrade(from int64) error {
	for version := from; version >= 0 && version < format; version++ {
		for _, sql := range upgrades[version] {
			if err := r.exec(sql); err != nil {
				return err
			}
		}
	}
	if err := r.load(); err != nil || from == format {
		return err
	}
	return r.describeOldTables()
}

// describeOldTables lets queries read what they can of tables in an older format, until those have been copied again.
func (r *Replica) describeOldTables() error {
	for _, old := range r.Tables {
		t := *old
		t.MakeProvisional(r.Tables)
		if err := r.Define(&t); err != nil {
			return err
		}
	}
	return r.keepViews(r.views(map[string]any{pgschema.DatabaseView: tables.ProvisionalDatabase(r.Tables)}))
}
