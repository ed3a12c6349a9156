package server

import (
	"cmp"
	"net/http"

	"github.com/freshet/freshet/internal/serve/rpc"
)

// guard refuses a request from where none may come, and tells a browser that the others are allowed.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Add("Vary", "Origin")
		header.Set("X-Content-Type-Options", "nosniff")
		if err := s.origins.Check(r); err != nil {
			s.refuse(w, r, rpc.Errorf(rpc.CodeForbidden, "%s", err))
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" {
			header.Set("Access-Control-Allow-Origin", origin)
			if s.opts.Claims != nil {
				header.Set("Access-Control-Allow-Credentials", "true")
			}
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST")
				// The origin is trusted, and its pages may add any header, as tracing libraries do.
				asked := r.Header.Get("Access-Control-Request-Headers")
				header.Set("Access-Control-Allow-Headers", cmp.Or(asked, "Authorization, Content-Type, Last-Event-ID"))
				header.Add("Vary", "Access-Control-Request-Headers")
				header.Set("Access-Control-Max-Age", "3600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
