package flow

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// Rejection is an error whose message is meant for whoever gave the command.
type Rejection struct{ Err error }

// Error returns the message of r.Err.
func (r *Rejection) Error() string { return r.Err.Error() }

// Unwrap returns r.Err.
func (r *Rejection) Unwrap() error { return r.Err }

// Reject returns a [*Rejection], formatted as by [fmt.Errorf].
func Reject(format string, args ...any) error { return &Rejection{fmt.Errorf(format, args...)} }

// Do carries out a command. decide is given the state after all earlier commands, and returns the events that follow from this one,
// or else an error, such as from [Reject], which Do returns. The events are committed together, and only then is the new state
// published. Commands that wait together share a commit, so decide must read its argument, and not [Fold.State] or the fold's tables.
//
// Commands take turns, so decide must not call Do, or read a program that shows the fold, which may wait for it.
// It is called again if its state turns out not to be the one that was stored, as
// when another Fold adds to the log first. If it or Apply panics, or an event does not survive JSON, or a table refuses a row, the
// command fails and nothing changes.
func (f *Fold[S, E]) Do(ctx context.Context, decide func(S) ([]E, error)) error {
	for alone := false; ; {
		b, refusal := f.join(ctx, decide, alone)
		if errors.Is(refusal, errOvertaken) {
			continue
		} else if b == nil {
			return refusal
		}
		switch err := f.await(ctx, b); {
		case errors.Is(err, errEventRefused) && b.commands > 1:
			alone = true
		case errors.Is(err, errOvertaken):
		case err != nil:
			return err
		default:
			return refusal
		}
	}
}

// Append is [Fold.Do] for events that need no decision.
func (f *Fold[S, E]) Append(ctx context.Context, events ...E) error {
	return f.Do(ctx, func(S) ([]E, error) { return events, nil })
}

// batchTime is how long a batch takes in commands.
const batchTime = 10 * time.Millisecond

// batch is commands that share a commit. Each is decided on its own goroutine, and then lines up for the fold's lock again, behind
// those that were already waiting. The first to get it commits them all. So a lone command waits for nobody.
type batch[S any] struct {
	after    int64 // how many events came before
	state    S
	events   []string
	commands int
	began    time.Time
	// claimed is set by whoever settles its fate: the committer, once it can write, or a command that gives up before that.
	claimed atomic.Bool
	done    chan struct{}
	err     error // errOvertaken if its commands are to be decided again
}

func (f *Fold[S, E]) newBatch() *batch[S] {
	return &batch[S]{after: f.count, state: f.State(), began: time.Now(), done: make(chan struct{})}
}

// join decides a command. It returns the batch on which the answer depends, if there is one, and why the command fails, if it does.
// That is errOvertaken if it has to be decided again.
func (f *Fold[S, E]) join(ctx context.Context, decide func(S) ([]E, error), alone bool) (*batch[S], error) {
	if err := f.lock.take(ctx); err != nil {
		return nil, err
	}
	defer f.lock.release()
	if f.ctx.Err() != nil {
		return nil, closedError("the fold")
	}
	if b := f.pending; b != nil && (alone || b.claimed.Load() || time.Since(b.began) > batchTime) {
		f.commit(ctx)
	}
	b := f.pending
	if b == nil {
		if err := f.catchUp(ctx); err != nil {
			return nil, err
		}
		b = f.newBatch()
	} else {
		decide = f.committingIfSlow(ctx, decide)
	}
	next, events, err := f.try(b.state, decide)
	if b.commands > 0 && f.pending == nil { // the earlier commands did not wait
		if <-b.done; b.err != nil {
			return nil, errOvertaken
		}
		b = f.newBatch()
	}
	if b.commands++; err != nil || len(events) == 0 {
		return f.pending, err
	}
	b.state, b.events, f.pending = next, append(b.events, events...), b
	if alone {
		f.commit(ctx)
	}
	return b, nil
}

// committingIfSlow wraps decide, so that the pending batch is committed if its time is up while decide runs. The caller holds the
// lock, and lends it to that commit until the wrapper returns.
func (f *Fold[S, E]) committingIfSlow(ctx context.Context, decide func(S) ([]E, error)) func(S) ([]E, error) {
	return func(state S) ([]E, error) {
		commitCtx, cancel := context.WithCancel(context.Background())
		defer cancel()
		ended := make(chan struct{})
		timer := time.AfterFunc(batchTime-time.Since(f.pending.began), func() {
			defer close(ended)
			f.commit(commitCtx)
		})
		defer func() {
			if !timer.Stop() {
				defer context.AfterFunc(ctx, cancel)() // only now, since to give up earlier would leave the batch behind decide
				<-ended
			}
		}()
		return decide(state)
	}
}

// try returns the state after a command, and its events as they are to be stored.
func (f *Fold[S, E]) try(state S, decide func(S) ([]E, error)) (_ S, texts []string, err error) {
	defer f.contain(&err, "the command")
	events, err := decide(state)
	if err != nil {
		return state, nil, err
	}
	for _, event := range events {
		text, stored, err := roundTrip(event, false) // Apply sees only what was read back
		if err != nil {
			return state, nil, fmt.Errorf("the event cannot be stored: %w", err)
		}
		state, texts = f.rules.Apply(state, stored), append(texts, text) // just as a replay will
	}
	return state, texts, f.tables.check(state)
}

// await returns the error of a batch, which it commits unless another command has. If ctx ends in time, nothing is stored.
func (f *Fold[S, E]) await(ctx context.Context, b *batch[S]) error {
	select {
	case <-b.done:
	case f.lock <- struct{}{}:
		defer f.lock.release()
		if f.pending == b {
			f.commit(ctx)
		}
	case <-ctx.Done():
		if b.claimed.CompareAndSwap(false, true) {
			b.end(errOvertaken)
			return ctx.Err()
		}
	}
	<-b.done
	return b.err
}

func (b *batch[S]) end(err error) {
	b.err = err
	close(b.done)
}

// commit stores the pending batch, if there is one, and publishes its state. The caller holds the lock. ctx bounds only the wait
// for the database's write lock.
func (f *Fold[S, E]) commit(ctx context.Context) {
	b := f.pending
	if f.pending = nil; b == nil || b.claimed.Load() {
		return
	}
	mine := false
	claim := func() bool {
		mine = mine || b.claimed.CompareAndSwap(false, true)
		return mine
	}
	err := f.log.append(ctx, b.after, b.events, b.commands > 1, claim)
	if err != nil && !mine && ctx.Err() != nil {
		err = errOvertaken // the others have contexts of their own
	}
	if !claim() {
		return
	} else if err == nil {
		f.publish(b.state, b.after+int64(len(b.events)))
	}
	b.end(err)
}
