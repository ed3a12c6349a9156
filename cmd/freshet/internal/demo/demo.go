// Package demo is an issue tracker: its schema, its named queries, its page, and a simulated team that works on it.
// The page's sources are in web/demo.
package demo

import (
	_ "embed"
	"net/http"

	"github.com/freshet/freshet/internal/serve/inspector/page"
)

// Queries is the queries file that the page needs.
//
//go:embed queries.sql
var Queries string

var (
	//go:embed schema.sql
	schema string
	//go:embed generated/tracker.html
	trackerHTML string

	tracker = page.New(trackerHTML)
)

// ServePage sends the tracker's page, which expects the server's routes beside it.
func ServePage(w http.ResponseWriter, _ *http.Request) { tracker.Serve(w, http.StatusOK) }
