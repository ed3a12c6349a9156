package generate

import "github.com/freshet/freshet/internal/data/value"

// subscriber is one set of arguments for a query.
type subscriber struct {
	params value.Row
	// presence has no text. It is what shrinking drops.
	presence *node
	absences []*absence
	away     bool // in the last step so far
}

// absence is a run of steps for which a subscriber has left.
type absence struct {
	*node // likewise
	steps []*step
}

func newSubscriber(params value.Row) *subscriber {
	return &subscriber{params: params, presence: optional(text(""))}
}

// subscribers returns a few for the query that was just made, or one if it has no parameter.
func (g *generator) subscribers(w *watch) (all []*subscriber) {
	least := 1
	if w.crowded {
		least = g.between(6, 20)
	}
	for len(all) < least || len(g.params) > 0 && len(all) < 4 && g.percent(90-15*len(all)) {
		params := make(value.Row, len(g.params))
		for i, values := range g.params {
			params[i] = values[0]
			if len(all) > 0 {
				params[i] = pick(g, values...)
			}
		}
		all = append(all, newSubscriber(params))
	}
	return all
}

// comeAndGo decides who is away for the next step. At times all leave together, so that their shared part idles too.
func (g *generator) comeAndGo(w *watch, next *step) {
	exodus := g.percent(2)
	for _, u := range w.subscribers {
		if u.away {
			u.away = g.percent(80)
		} else if exodus || g.percent(3) {
			u.away = true
			u.absences = append(u.absences, &absence{node: optional(text(""))})
		}
		if u.away {
			last := u.absences[len(u.absences)-1]
			last.steps = append(last.steps, next)
		}
	}
}

func (u *subscriber) missed() (steps []*step) {
	for _, a := range u.absences {
		if !a.gone() {
			steps = append(steps, a.steps...)
		}
	}
	return steps
}
