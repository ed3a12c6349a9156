package access

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Origins says where requests may come from. The zero value allows the server's own pages, and any client that is no browser.
type Origins struct {
	// Allowed holds other sites, as [ParseOrigins] gives them.
	Allowed []string
	// Local refuses all that is not from and for this machine.
	Local bool
}

// ParseOrigins returns origins as browsers spell them. "*" stands for all.
func ParseOrigins(given []string) (allowed []string, err error) {
	for _, origin := range given {
		origin = strings.TrimSpace(origin)
		if origin != "*" {
			u, err := url.Parse(origin)
			if err != nil || u.Scheme == "" || u.Host == "" || strings.Contains(u.Host, "*") ||
				!strings.EqualFold(strings.TrimSuffix(origin, "/"), u.Scheme+"://"+u.Host) {
				return nil, fmt.Errorf("%q is not an origin: give a scheme and a host, "+
					"as in https://app.example.com or http://localhost:5173", origin)
			}
			origin = u.Scheme + "://" + authority(u.Scheme, u.Host)
		}
		allowed = append(allowed, origin)
	}
	return allowed, nil
}

// authority returns a host in lower case, without the scheme's own port.
func authority(scheme, host string) string {
	return strings.TrimSuffix(strings.ToLower(host), map[string]string{"http": ":80", "https": ":443"}[scheme])
}

// Check returns why a request is refused, or nil.
func (o Origins) Check(r *http.Request) error {
	if o.Local {
		if err := checkLocal(r); err != nil {
			return err
		}
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		// An image, a script or a frame sends no Origin. A link to a page is harmless, but one to a query would run it.
		site := r.Header.Get("Sec-Fetch-Site")
		if (site == "cross-site" || site == "same-site") &&
			(r.Header.Get("Sec-Fetch-Dest") != "document" || strings.HasPrefix(r.URL.Path, "/v1/")) {
			return errors.New("a request from another site must have an Origin")
		}
		return nil
	}
	scheme, host, _ := strings.Cut(strings.ToLower(origin), "://")
	// The scheme cannot be compared, since a proxy may have taken off the TLS.
	if host != "" && (authority(scheme, host) == authority(scheme, r.Host) || lostItsPort(r, host)) ||
		slices.Contains(o.Allowed, scheme+"://"+authority(scheme, host)) || slices.Contains(o.Allowed, "*") {
		return nil
	}
	return fmt.Errorf("the origin %q is not allowed: the server must be given it with --allow-origin, or in Options.AllowedOrigins", origin)
}

// lostItsPort reports whether a request may be from a page of its own origin, through a proxy that drops the port from Host. Chrome
// does not say so of a WebSocket. To allow another port of the same host then gives little away, since that gets its cookies anyway.
func lostItsPort(r *http.Request, originHost string) bool {
	site, port := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("X-Forwarded-Port")
	_, _, err := net.SplitHostPort(r.Host)
	return err != nil && strings.EqualFold(withoutPort(r.Host), withoutPort(originHost)) &&
		(site == "same-origin" || site == "" && (port == "" || strings.HasSuffix(originHost, ":"+port)))
}

// checkLocal keeps dev mode from other machines, and from a site whose name has been pointed at this one.
func checkLocal(r *http.Request) error {
	host := strings.TrimSuffix(strings.ToLower(withoutPort(r.Host)), ".")
	if !isLoopback(host) && host != "localhost" && !strings.HasSuffix(host, ".localhost") {
		return fmt.Errorf("the host %q is refused in dev mode: use localhost or 127.0.0.1", r.Host)
	}
	clients := []string{r.RemoteAddr}
	for _, list := range slices.Concat(r.Header.Values("X-Forwarded-For"), r.Header.Values("X-Real-Ip")) {
		clients = append(clients, strings.Split(list, ",")...)
	}
	isRemote := func(a string) bool { return !isLoopback(withoutPort(strings.TrimSpace(a))) }
	if r.Header.Get("Forwarded") != "" || slices.ContainsFunc(clients, isRemote) {
		return errors.New("dev mode serves only this machine")
	}
	return nil
}

func withoutPort(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return strings.Trim(address, "[]")
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.Unmap().IsLoopback()
}
