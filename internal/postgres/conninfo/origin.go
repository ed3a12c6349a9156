package conninfo

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Differs returns "server" or "database" if a connection is known to be to another than a replica's Source names, and otherwise "".
// A Source starts with the system identifier, a slash and the OID of the database.
func Differs(ctx context.Context, conn *pgconn.PgConn, source string) (string, error) {
	parts := strings.FieldsFunc(source, func(r rune) bool { return r == '/' || r == '@' })
	if len(parts) < 2 {
		return "", nil
	}
	results, err := conn.Exec(ctx, "SELECT oid, pg_catalog.has_function_privilege('pg_catalog.pg_control_system()', 'EXECUTE') "+
		"FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()").ReadAll()
	if err != nil {
		return "", err
	}
	row := results[0].Rows[0]
	if string(row[1]) == "t" {
		results, err := conn.Exec(ctx, "SELECT system_identifier FROM pg_catalog.pg_control_system()").ReadAll()
		if err != nil {
			return "", err
		} else if string(results[0].Rows[0][0]) != parts[0] {
			return "server", nil
		}
	}
	if string(row[0]) != parts[1] {
		return "database", nil
	}
	return "", nil
}
