package engine

// Handle lets the other public packages reach what is inside a DB, a Group or a Result of the root package, with
// no exported way in. Each of those embeds a Handle under an unexported alias. That promotes the one method, which
// only this package can call.
type Handle[T any] struct{ value T }

// NewHandle returns a Handle of value.
func NewHandle[T any](value T) Handle[T] { return Handle[T]{value} }

// Contents returns the address of what h holds. It is not a method, since that would be promoted into the public API.
func Contents[T any](h *Handle[T]) *T { return &h.value }

//nolint:unused // the functions below call it, through interfaces that the linter does not match with a generic type
func (h Handle[T]) unwrap() T { return h.value }

// Of returns the engine of a *freshet.DB.
func Of(db interface{ unwrap() *Engine }) *Engine { return db.unwrap() }

// GroupOf returns the engine's side of a *freshet.Group.
func GroupOf(group interface{ unwrap() *Group }) *Group { return group.unwrap() }

// OutcomeOf returns the outcome inside a freshet.Result.
func OutcomeOf(result interface{ unwrap() Outcome }) Outcome { return result.unwrap() }
