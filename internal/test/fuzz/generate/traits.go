package generate

import (
	"math"

	"github.com/freshet/freshet/internal/data/value"
)

// traits is a set of flags for the kinds of value that an expression may yield, and how they may compare. Setting a
// flag needlessly is safe, and only reduces the variety of queries.
type traits uint8

const (
	integers  traits = 1 << iota
	wholes           // REALs that equal an integer
	fractions        // other REALs
	texts
	blobs
	// folds means that it may compare under NOCASE, RTRIM or backward.
	folds
	// inexact means that, read as a number, it may be huge or no multiple of 0.25.
	inexact
	// subtyped means that it may be JSON that a JSON function embeds or quotes, as the plan decides.
	subtyped

	reals   = wholes | fractions
	numbers = integers | reals
	// carried passes from any operand to its result. An explicit COLLATE does, through every operator.
	carried = folds | inexact | subtyped
)

// expr is an expression, with what must be known to keep its query's answer unique.
type expr struct {
	*node
	traits traits
	// affinity is empty for none, and unknownAffinity where it is not worth tracking.
	affinity string
	// domain holds values that it often has.
	domain []value.Value
	role   role
}

const unknownAffinity = "?"

func (e expr) may(t traits) bool { return e.traits&t != 0 }

// mixed reports whether e may be both 1 and 1.0.
func (e expr) mixed() bool { return e.may(integers) && e.may(wholes) }

// loose reports whether values of e may be equal and yet be spelled differently.
func (e expr) loose() bool { return e.mixed() || e.may(folds) && e.may(texts) }

// canonical gives all values that may be equal one spelling.
func (e expr) canonical() expr {
	c := expr{traits: e.traits, domain: e.domain}
	switch {
	case !e.loose():
		return e
	case !e.may(numbers):
		c.node, c.traits = sql("lower(rtrim(%))", e), e.traits&carried|texts
	case !e.may(texts | blobs):
		c.node, c.traits = sql("(% + 0.0)", e), e.traits&^integers
	default:
		c.node = sql("iif(typeof(%) IN ('integer', 'real'), % + 0.0, lower(rtrim(%)))", e, e, e)
		c.traits = e.traits&carried | texts | reals
	}
	return c
}

// binary returns e without a collation that folds.
func (e expr) binary() expr {
	if e.may(folds) {
		e.node = sql("(% COLLATE BINARY)", e)
		e.traits &^= folds
	}
	return e
}

// firm returns an expression like e whose values are equal only if they are identical.
func (e expr) firm() expr {
	if e.mixed() {
		e = e.canonical()
	}
	return e.binary()
}

// exactOrder returns ORDER BY terms under which only identical values of e tie.
func (e expr) exactOrder() []*node {
	if e.mixed() {
		return []*node{e.binary().node, sql("typeof(%)", e)}
	}
	return []*node{e.binary().node}
}

// arithmetic returns the traits of a sum or a product of the operands.
func arithmetic(operands ...expr) traits {
	t := integers
	for _, e := range operands {
		t |= e.traits & carried
		if e.may(reals | texts | blobs) {
			t |= reals
		}
	}
	return t
}

func traitsOf(v value.Value) traits {
	switch v.Kind() {
	case value.Integer:
		return integers
	case value.Real:
		if v.Real() == math.Trunc(v.Real()) {
			return wholes
		}
		return fractions
	case value.Text:
		return texts
	case value.Blob:
		return blobs
	}
	return 0
}
