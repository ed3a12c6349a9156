package mutate

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/conninfo"
	"github.com/freshet/freshet/internal/serve/receipt"
)

// Receipts have a schema of their own, which no node follows, and no other role may use. It is not named freshet, since that would
// come first in the search path of a role of that name. Texts are kept as bytea, so that the database's encoding does not matter.
const createSchema = "CREATE SCHEMA freshet_private;\n"

var createTables = fmt.Sprintf(`CREATE TABLE freshet_private.receipt_format (format int PRIMARY KEY);
INSERT INTO freshet_private.receipt_format VALUES (%d);
CREATE TABLE freshet_private.receipt (
  owner bytea, client bytea, oldest int8 NOT NULL, last int8 NOT NULL, written int8 NOT NULL, outcomes bytea NOT NULL,
  PRIMARY KEY (owner, client));
CREATE INDEX receipt_by_owner ON freshet_private.receipt (owner, written);
CREATE INDEX receipt_by_time ON freshet_private.receipt (written);
`, receipt.Format)

const (
	grants = `GRANT USAGE ON SCHEMA freshet_private TO %[1]s;
GRANT SELECT ON freshet_private.receipt_format TO %[1]s;
GRANT SELECT, INSERT, UPDATE, DELETE ON freshet_private.receipt TO %[1]s;`

	// lookSQL waits for any other node that is making the tables, and then tells what there is. The lock's key is arbitrary.
	lookSQL = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_catalog.pg_advisory_xact_lock(1718772083, 1919251301);
		SELECT pg_catalog.quote_ident(current_user), count(*) > 0, count(c.oid) > 0 FROM pg_catalog.pg_namespace n
		LEFT JOIN pg_catalog.pg_class c ON relnamespace = n.oid AND relname = 'receipt_format' WHERE nspname = 'freshet_private'`
	// rightsSQL needs all that is granted, and changes nothing.
	rightsSQL = `WITH inserted AS (INSERT INTO freshet_private.receipt SELECT * FROM freshet_private.receipt WHERE false),
		updated AS (UPDATE freshet_private.receipt SET last = last WHERE false) DELETE FROM freshet_private.receipt WHERE false`
)

// receiptsError says that the operator must act before receipts can be kept.
type receiptsError struct{ error }

// prepareReceipts makes the tables if they are missing, and checks that they can be used. After an error, conn must be closed.
func prepareReceipts(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, lookSQL).ReadAll()
	if err != nil {
		return err
	}
	found, missing := results[2].Rows[0], ""
	role, hasSchema, hasTables := string(found[0]), string(found[1]) == "t", string(found[2]) == "t"
	if !hasSchema {
		missing = createSchema
	}
	if !hasTables {
		missing += createTables
		_, err = conn.Exec(ctx, missing).ReadAll()
	}
	if err == nil {
		table := receiptTable{ctx: ctx, conn: conn}
		results, err = table.send(statement{sql: formatSQL}, statement{sql: rightsSQL}, statement{sql: "COMMIT"})
		if later := checkFormat(results); later != nil {
			return receiptsError{later}
		}
	}
	if hasState(err, "42501") {
		return receiptsError{fmt.Errorf("receipts cannot be kept: %s: have the database's owner run this:\n%s%s",
			conninfo.Cause(err), missing, fmt.Sprintf(grants, role))}
	}
	return err
}
