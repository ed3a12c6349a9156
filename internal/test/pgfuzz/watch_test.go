package pgfuzz

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"reflect"

	"github.com/freshet/freshet"
)

// watch is a query on both sides.
type watch struct {
	*statement
	// name is that of its prepared statement in Postgres.
	name string
	// subscription is nil until the query has once had an answer on the node.
	subscription *freshet.Subscription
	want         answer
	// agreed is the answer of Postgres that result was last found to equal.
	agreed []byte
	result freshet.Result
	// replayed is kept from the patches alone.
	replayed any
	// noted has the reasons that the query has been counted under.
	noted map[string]bool
}

func (s *statement) args() []any {
	args := make([]any, len(s.params))
	for i, text := range s.params {
		args[i] = text
		if s.sql != s.postgres {
			args[i] = sql.Named(fmt.Sprint("p", i+1), text)
		}
	}
	return args
}

func nodeMessage(err error) string {
	if fault, ok := errors.AsType[*freshet.QueryError](err); ok {
		return fault.Message
	}
	return err.Error()
}

func (w *watch) latest(n *node) (result freshet.Result, err error) {
	if w.subscription == nil {
		if w.subscription, err = n.db.Subscribe(n.t.Context(), w.sql, w.args()...); err != nil {
			return result, err
		}
	}
	return w.subscription.Latest(n.t.Context())
}

// compare returns what is wrong with the node's result, if anything.
func (w *watch) compare(n *node, counts *tally) string {
	result, err := w.latest(n)
	counts.comparisons++
	switch {
	case err != nil && w.want.err != nil:
		counts.failed++
		return ""
	case err != nil:
		counts.nodeErrors.addOnce(nodeMessage(err), w)
		return ""
	case w.want.err != nil:
		counts.postgresErrors.addOnce(postgresMessage(w.want.err), w)
		return ""
	case result.Len() > 0:
		counts.nonEmpty++
	}
	patch := result.Patch(w.result)
	if len(patch) == 0 && bytes.Equal(w.agreed, w.want.text) {
		return ""
	}
	counts.changed++
	text, err := result.MarshalJSON()
	check(n.t, err)
	got, err := decode(text)
	if err != nil {
		return "the node's result is not JSON: " + err.Error()
	}
	want, err := w.rows(w.want.text)
	check(n.t, err)
	if fault := difference(rowsOf(got, w.ordered), want); fault != "" {
		return "wrong answer " + fault
	}
	w.replayed, err = applyPatch(w.replayed, patch)
	if err != nil || !reflect.DeepEqual(w.replayed, got) {
		return fmt.Sprintf("wrong patch (error %v) %.*s, %s", err, *width, result.AppendPatch(nil, w.result),
			difference(rowsOf(w.replayed, true), rowsOf(got, true)))
	}
	w.result, w.agreed = result, w.want.text
	return ""
}
