package rpc

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/freshet/freshet/internal/codec/wire"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/access"
	"github.com/freshet/freshet/internal/sql/query"
	"github.com/freshet/freshet/internal/storage/sqlite"
	"github.com/freshet/freshet/internal/storage/store"
)

// The error codes. The first five are fixed by JSON-RPC.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	codeNoMethod       = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
	codeFailed         = -32000
	CodeUnauthorized   = -32001
	CodeUnavailable    = -32002
	CodeForbidden      = -32003
	CodeUnknownName    = -32004
	CodeLimit          = -32005
	CodeReplica        = -32006
	CodeCancelled      = -32007
	CodeUnknownOutcome = -32008
	CodeOutOfTurn      = -32009
)

// protocolError is an error as it is sent. The line is 0 unless it has a place in the SQL.
type protocolError struct {
	code         int
	message      string
	line, column int
}

func (e *protocolError) Error() string { return e.message }

// Errorf returns an error with a code.
func Errorf(code int, format string, args ...any) error {
	return &protocolError{code: code, message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code that err is sent with, or 0 for nil.
func CodeOf(err error) int {
	if err == nil {
		return 0
	} else if e, ok := errors.AsType[*protocolError](err); ok {
		return e.code
	} else if e, ok := errors.AsType[*access.Refusal](err); ok {
		return [...]int{
			access.Unauthorized: CodeUnauthorized, access.Forbidden: CodeForbidden, access.UnknownName: CodeUnknownName,
			access.Misuse: CodeInvalidParams, access.Unavailable: CodeUnavailable,
		}[e.Reason]
	} else if RetryAfter(err) > 0 {
		return CodeLimit
	} else if errors.Is(err, store.ErrLocked) || errors.Is(err, store.ErrClosed) || errors.Is(err, upstream.ErrUnavailable) {
		return CodeUnavailable
	} else if errors.Is(err, store.ErrReplica) {
		return CodeReplica
	} else if sqlite.IsTrouble(err) || errors.Is(err, upstream.ErrTrouble) {
		return CodeInternal
	}
	return codeFailed
}

// RetryAfter returns how long a client should wait that was refused for taking too much, and 0 for any other error.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*tooSoon](err); ok {
		return e.wait
	} else if errors.Is(err, engine.ErrMemory) {
		return 5 * time.Second
	}
	return 0
}

// describe returns a copy of err as it is sent.
func describe(err error) *protocolError {
	sent := &protocolError{code: CodeOf(err), message: err.Error()}
	if e, ok := errors.AsType[*query.Error](err); ok {
		sent.message = e.Message
		sent.line, sent.column = e.Position()
	} else if e, ok := errors.AsType[*protocolError](err); ok {
		sent.line, sent.column = e.line, e.column
	}
	return sent
}

// AppendError appends a JSON-RPC error object.
func AppendError(dst []byte, err error) []byte {
	e := describe(err)
	dst = strconv.AppendInt(append(dst, `{"code":`...), int64(e.code), 10)
	dst = wire.AppendString(append(dst, `,"message":`...), e.message)
	if e.line > 0 {
		dst = fmt.Appendf(dst, `,"data":{"line":%d,"column":%d}`, e.line, e.column)
	} else if wait := RetryAfter(err); wait > 0 {
		dst = fmt.Appendf(dst, `,"data":{"retryAfter":%d}`, (wait + time.Millisecond - 1).Milliseconds())
	}
	return append(dst, '}')
}
