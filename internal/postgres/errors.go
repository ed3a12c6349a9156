package postgres

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/postgres/conninfo"
)

// The error codes of Postgres that call for something.
const (
	codeBadValue       = "22023"
	codeNotAuthorized  = "28000"
	codeWrongPassword  = "28P01"
	codeNoDatabase     = "3D000"
	codeNoPrivilege    = "42501"
	codeNoObject       = "42704"
	codeTooManyClients = "53300"
	codeLimitReached   = "53400"
	codeWrongState     = "55000"
	codeInUse          = "55006"
	codeLockTimeout    = "55P03"
	codeNoFile         = "58P01"
)

func codeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// setupError is a fault in the configuration, which retrying cannot fix.
type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

func setupErrorf(format string, args ...any) error { return setupError{fmt.Errorf(format, args...)} }

// unreachableError is a failure to get any answer.
type unreachableError struct{ error }

// explainRefusal adds the fix to a failure to connect.
func (a *Address) explainRefusal(err error) error {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !answered {
		return unreachableError{fmt.Errorf("cannot reach Postgres at %s (%s): "+
			"check the host, the port and sslmode in --from, and that the server is running", a, conninfo.Cause(err))}
	}
	err = fmt.Errorf("cannot connect to %s: %s", a, refusal.Message)
	switch refusal.Code {
	case codeWrongPassword:
		return setupErrorf("%w: check the user and the password, which may also be in PGPASSWORD or ~/.pgpass", err)
	case codeNotAuthorized:
		return setupErrorf("%w: check the user, and that pg_hba.conf lets it into that database from this machine", err)
	case codeNoDatabase:
		return setupErrorf("%w: end the address with the name of the database, as in /app", err)
	case codeNoPrivilege:
		return setupErrorf("%w: it needs CONNECT on the database, and ALTER ROLE %s REPLICATION", err, schema.Quote(a.User()))
	case codeNoObject, codeBadValue:
		return setupErrorf("%w: correct that option, or take it out of the address or PGOPTIONS", err)
	case codeTooManyClients:
		return fmt.Errorf("%w: each node takes one of max_connections and one of max_wal_senders, so raise that and restart Postgres", err)
	}
	return err
}

const slotsHint = "each node needs a slot, and a second while it copies, so raise max_replication_slots, or free one with freshet unfollow"

// explainSlot adds the fix to a failure to make a slot.
func explainSlot(err error) error {
	if codeOf(err) == codeLimitReached {
		return fmt.Errorf("%w: %s", err, slotsHint)
	}
	return err
}
