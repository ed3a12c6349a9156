// Package page serves self-contained HTML under a policy that lets it run only its own script and style.
package page

import (
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
)

// Page is a document with at most one <script> and one <style>, both inline and without attributes.
type Page struct {
	html, policy string
}

// New works out the Content-Security-Policy of html.
func New(html string) Page {
	return Page{html, "default-src 'none'; script-src " + source(html, "script") + "; style-src " + source(html, "style") +
		"; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"}
}

// source returns the source expression that allows the element's content and nothing else.
func source(html, element string) string {
	_, rest, ok := strings.Cut(html, "<"+element+">")
	if !ok {
		return "'none'"
	}
	content, _, _ := strings.Cut(rest, "</"+element+">")
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Replace returns p with markup in place of the first mark. The policy stays, so it allows no script in markup.
func (p Page) Replace(mark, markup string) Page {
	return Page{strings.Replace(p.html, mark, markup, 1), p.policy}
}

// Serve sends the page as a whole response.
func (p Page) Serve(w http.ResponseWriter, status int) {
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", p.policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "same-origin") // under no-referrer, a form is posted with a null Origin
	w.WriteHeader(status)
	_, _ = io.WriteString(w, p.html) // a failure means that the browser has left
}
