package page

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/freshet/freshet/flow"
)

// scriptHeader marks a command that the script posts, and that needs no new page.
const scriptHeader = "Freshet-Script"

// refusal is an answer in plain text, which the script shows beside the form, and a browser with no script by itself.
type refusal struct {
	status  int
	message string
}

func (r *refusal) write(w http.ResponseWriter) { http.Error(w, r.message, r.status) }

var (
	commandFailed  = &refusal{http.StatusInternalServerError, "The command failed."}
	unknownOutcome = &refusal{http.StatusConflict, "It is unknown whether this was done. Check before you try again."}
	validKey       = regexp.MustCompile(`^[\w-]{16,64}$`)
)

// posted is what a command's context tells of its request.
type posted struct {
	key  string
	form *multipart.Form
}

type postedKey struct{}

// Key returns the random key of the command that was given ctx. It is the same each time that the script posts that command.
// It comes from the browser, and is 16 to 64 letters, digits, hyphens and underscores.
func Key(ctx context.Context) string {
	p, _ := ctx.Value(postedKey{}).(posted)
	return p.key
}

// Files returns the files in a field of the command that was given ctx. They can be opened until the command returns.
// Their names and types are whatever the browser says.
func Files(ctx context.Context, field string) []*multipart.FileHeader {
	p, _ := ctx.Value(postedKey{}).(posted)
	if p.form == nil {
		return nil
	}
	return p.form.File[field]
}

func (h *Handler[S]) serveCommand(w http.ResponseWriter, r *http.Request) {
	// The limit and the cleanup come first, since a Session function that calls FormValue reads the form.
	body := r.Body
	r.Body = http.MaxBytesReader(w, body, largestBody(r, h.config.MaxUpload))
	defer func() {
		if r.MultipartForm != nil {
			_ = r.MultipartForm.RemoveAll() // the command may have moved a file away
		}
	}()
	var refused *refusal
	session, err := h.session(r)
	if err != nil {
		refused = h.sessionRefusal(r, err)
	} else if refused = readForm(r, h.config.MaxUpload); refused == nil {
		refused = h.runOnce(w, r, session)
	}
	switch {
	case refused != nil:
		_, _ = io.CopyN(io.Discard, body, largestDrain)
		refused.write(w)
	case r.Header.Get(scriptHeader) != "":
		w.WriteHeader(http.StatusNoContent)
	default:
		// Relative, since the path may have lost a prefix on its way here.
		path, query, _ := strings.Cut(r.RequestURI, "?")
		w.Header().Set("Location", strings.TrimSuffix("./"+path[strings.LastIndexByte(path, '/')+1:]+"?"+query, "?"))
		w.WriteHeader(http.StatusSeeOther)
	}
}

// runOnce runs a command, or waits for the outcome of the one that had its key first.
func (h *Handler[S]) runOnce(w http.ResponseWriter, r *http.Request, session S) *refusal {
	key := cmp.Or(r.Header.Get(keyHeader), rand.Text())
	if !validKey.MatchString(key) {
		return &refusal{http.StatusBadRequest, "A " + keyHeader + " is 16 to 64 letters, digits, hyphens and underscores."}
	}
	result, first := h.outcomes.begin(key, r.Header)
	if result == nil {
		w.Header().Set(uptimeHeader, strconv.FormatInt(time.Since(h.outcomes.started).Milliseconds(), 10))
		return unknownOutcome
	}
	w.Header().Set(keyHeader, key)
	if first {
		defer close(result.done)
		result.failure = commandFailed // if it panics
		result.failure = h.run(r, session, key)
		return result.failure
	}
	select {
	case <-result.done:
		return result.failure
	case <-r.Context().Done():
		return unknownOutcome
	}
}

func (h *Handler[S]) run(r *http.Request, session S, key string) *refusal {
	name := r.PostForm.Get("command")
	command := h.config.Commands[name]
	if command == nil {
		message := fmt.Sprintf(`There is no command %.100q. A form gives its name in the field "command".`, name)
		return &refusal{http.StatusBadRequest, message}
	}
	// The command outlasts its connection, since a repeat will ask how it ended.
	ctx := context.WithValue(context.WithoutCancel(r.Context()), postedKey{}, posted{key, r.MultipartForm})
	var cancel context.CancelFunc
	if deadline, set := r.Context().Deadline(); set {
		ctx, cancel = context.WithDeadline(ctx, deadline)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	defer cancel()
	err := command(ctx, session, r.PostForm)
	if rejection, rejected := errors.AsType[*flow.Rejection](err); rejected {
		return &refusal{http.StatusUnprocessableEntity, fmt.Sprintf("%.2000s", rejection.Error())} // it is kept, and may quote the form
	} else if err != nil {
		h.config.Logger.Error("a command failed", "path", r.URL.Path, "command", name, "error", err)
		return commandFailed
	}
	return nil
}
