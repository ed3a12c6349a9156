package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/postgres/tables"
)

// The settings of roles and databases are passed over, since the catalog has them as they change.
const searchPathSQL = `SELECT CASE WHEN source IN ('global', 'database', 'user', 'database user') THEN boot_val ELSE setting END,
	source = 'client' FROM pg_catalog.pg_settings WHERE name = 'search_path'`

// readSearchPath finds the search path of the server's configuration or of the address, unless it is known since the last reload.
// A node's own sessions override it, after which only a superuser can see it, so this takes a connection for a moment.
func (w *watcher) readSearchPath(ctx context.Context, loaded string) {
	if loaded == w.configLoaded {
		return
	}
	values, err := w.from.askPlainly(ctx, searchPathSQL)
	if err != nil {
		w.log.Warn("the server's search_path cannot be read just now: set it for the node's role", "error", err)
		return
	}
	w.configLoaded, w.searchPath = loaded, &tables.ServerPath{Setting: values[0], FromAddress: values[1] == "t"}
}

// askPlainly is conn.ask on a connection of its own, with none of a node's settings.
func (a *Address) askPlainly(ctx context.Context, sql string) ([]string, error) {
	config, err := a.Config()
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["client_encoding"] = utf8Encoding
	c, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, a.explainRefusal(err)
	}
	defer conn{c}.close()
	return conn{c}.ask(ctx, "%s", sql)
}
