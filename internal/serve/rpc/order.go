package rpc

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet/freshet/internal/serve/receipt"
)

const (
	// The length of a client's name, in characters.
	shortestClient, longestClient = 16, 64
	// highestNumber is the last whole number that JavaScript counts to exactly.
	highestNumber = 1<<53 - 1
)

// mutation returns what a request says of its sending, but for the user.
func (r request) mutation() (m receipt.Mutation, err error) {
	client, _ := r.params.text("client")
	if n := utf8.RuneCountInString(client); n < shortestClient || n > longestClient {
		return m, Errorf(CodeInvalidParams,
			`invalid params: mutate takes an object whose "client" is a random string of %d to %d characters`,
			shortestClient, longestClient)
	}
	m.Client = strings.Clone(client) // the connection keeps it
	m.Number, err = strconv.ParseInt(r.params.get("number"), 10, 64)
	if err != nil || m.Number < 1 || m.Number > highestNumber {
		return m, Errorf(CodeInvalidParams, `invalid params: "number" must be a whole number from 1`)
	}
	m.Oldest = m.Number
	if r.params.has("oldest") {
		m.Oldest, err = strconv.ParseInt(r.params.get("oldest"), 10, 64)
	}
	if err != nil || m.Oldest < 1 || m.Oldest > m.Number || m.Number-m.Oldest >= receipt.Window {
		return m, Errorf(CodeInvalidParams, `invalid params: "oldest" must be a whole number from 1 to "number", and under %d below it`,
			receipt.Window)
	}
	if m.Resent = r.params.has("age"); m.Resent {
		milliseconds, err := strconv.ParseFloat(r.params.get("age"), 64)
		if err != nil || milliseconds < 0 {
			return m, Errorf(CodeInvalidParams, `invalid params: "age" must be a number of milliseconds, and not negative`)
		}
		const longest = math.MaxInt64 / int64(time.Millisecond)
		m.Age = time.Duration(math.Ceil(min(milliseconds, float64(longest)))) * time.Millisecond
	}
	if _, isText := r.params.text("user"); r.params.has("user") && !isText {
		return m, Errorf(CodeInvalidParams, `invalid params: "user" must be a string`)
	}
	return m, nil
}

// order keeps a client's mutations in order, when it sends some without waiting for the answers and one of them has to be sent again.
type order struct {
	client string
	// settled is the number that last had a success or a final error. refused counts those up to it that were refused, in a row.
	settled, refused int64
}

// follows reports whether a mutation comes just after the one that was last settled.
func (o *order) follows(m receipt.Mutation) bool {
	return m.Client == o.client && m.Number == o.settled+1
}

// admit refuses a mutation that is out of turn, and tells any other what came before it.
func (o *order) admit(m *receipt.Mutation) error {
	if o.follows(*m) {
		m.Refused = o.refused
	} else if m.Number != m.Oldest {
		return Errorf(CodeOutOfTurn,
			"mutation %d is out of turn, and nothing was done: send it again after number %d", m.Number, m.Number-1)
	}
	return nil
}

// note records the answer to a mutation that was admitted.
func (o *order) note(m receipt.Mutation, err error) {
	if isPassing(err) {
		return
	}
	*o = order{client: m.Client, settled: m.Number}
	if _, ok := errors.AsType[refusal](err); ok {
		o.refused = m.Refused + 1
	}
}

// isPassing reports whether a mutation that failed with err is to be sent again.
func isPassing(err error) bool {
	return slices.Contains([]int{CodeUnauthorized, CodeUnavailable, CodeLimit, CodeInternal}, CodeOf(err))
}

// refusal is the error of a mutation that has never run.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }
