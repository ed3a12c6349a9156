package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Moment is the state of a program's shared nodes at one version, for as long as it is kept. It comes from [Program.Now].
type Moment struct {
	of    *program
	frame *frame
}

// Now returns a moment that has every change made before the call, for [ValueAt] and [Program.ReadAt].
func (p *Program[S, R]) Now(ctx context.Context) (Moment, error) {
	f, _, err := p.core.advance(ctx, true)
	if err != nil {
		return Moment{}, err
	}
	return Moment{p.core, f}, f.err
}

// ValueAt returns what one of a program's shared nodes held at a moment. It needs no session, and computes nothing, so an API or a job
// can read the lists and totals that the program keeps. For a list, give [Collect] of it. The value must not be modified.
func ValueAt[T any](at Moment, of Value[T]) (value T, err error) {
	if at.of == nil || of.node == nil {
		return value, errors.New("ValueAt was given a zero Moment or Value")
	} else if at.frame.err != nil {
		return value, at.frame.err
	}
	plan := at.of.plan
	step, found := plan.positions[cmp.Or(plan.origins[of.node.origin], of.node)]
	if !found {
		return value, fmt.Errorf("%s at %s is not a part of the program", of.node.name, of.node.place)
	} else if step >= plan.shared {
		return value, fmt.Errorf("%s at %s is computed for each session", of.node.name, of.node.place)
	}
	return as[T](at.frame.values[step].value), nil
}

// ReadAt returns a session's value as it was at a moment, however much has changed since. A database keeps no past, so it fails
// if the program gives a [Value] to a [Query].
func (p *Program[S, R]) ReadAt(ctx context.Context, at Moment, session S) (value R, err error) {
	if at.of != p.core {
		return value, errors.New("the moment is not one of this program's")
	} else if p.core.plan.asks {
		return value, errors.New("a query with a Value among its arguments cannot be read at an earlier moment")
	}
	v := p.core.hold(session)
	defer p.core.release(v)
	if err := v.lock.take(ctx); err != nil {
		return value, err
	}
	defer v.lock.release()
	root, err := p.core.render(v, at.frame)
	return as[R](root.value), err
}
