package server

import (
	"net/http"
	"net/url"

	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/serve/inspector"
	"github.com/freshet/freshet/internal/serve/rpc"
)

// serveInspector takes the admin token as any route does, or from its own form.
func (s *Server) serveInspector(w http.ResponseWriter, r *http.Request) {
	token := tokenOf(r)
	if r.Method == http.MethodPost {
		body, status, err := s.readBody(w, r)
		if err != nil {
			s.refuseWith(w, r, status, err)
			return
		}
		form, _ := url.ParseQuery(string(body)) // a broken form has no token
		token = form.Get("token")
	}
	var id access.Identity
	if token != "" {
		id, _ = s.gate.Identify(r.Context(), token) // a bad token is not the admin's
	}
	switch {
	case id.Admin:
		inspector.Serve(w, token)
	case s.opts.Dev:
		inspector.Serve(w, "")
	case s.opts.AdminToken == "":
		s.refuse(w, r, rpc.Errorf(rpc.CodeForbidden, "the inspector needs a server started with --dev or --admin-token"))
	default:
		if token != "" {
			s.noteRefusal(r, http.StatusUnauthorized, rpc.Errorf(rpc.CodeUnauthorized, "the token is not the admin token"))
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		inspector.ServeSignIn(w, token != "")
	}
}
