// Package inspector serves the page that shows live queries, their plans and their costs.
// Its sources are in web/inspector.
package inspector

import (
	_ "embed"
	"html"
	"net/http"

	"github.com/freshet/freshet/internal/serve/inspector/page"
)

var (
	//go:embed generated/inspector.html
	inspectorHTML string
	//go:embed generated/signin.html
	signInHTML string

	inspector, signIn = page.New(inspectorHTML), page.New(signInHTML)
)

// Serve sends the inspector to an authorised request. The page presents token on its socket, unless that is empty.
func Serve(w http.ResponseWriter, token string) {
	inspector.Replace("{{token}}", html.EscapeString(token)).Serve(w, http.StatusOK)
}

// ServeSignIn sends, with status 401, a form that posts the field "token" to the same URL.
// If failed, it says that the last token was wrong.
func ServeSignIn(w http.ResponseWriter, failed bool) {
	var problem string
	if failed {
		problem = "That is not the admin token."
	}
	signIn.Replace("{{problem}}", problem).Serve(w, http.StatusUnauthorized)
}
