package sqlite

import (
	"errors"
	"fmt"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/freshet/freshet/internal/data/schema"
	"github.com/freshet/freshet/internal/data/value"
)

// boundFunction is a Function on one connection, and its user data there.
type boundFunction struct {
	*Function
	conn   *Conn
	placed uintptr   // its native
	args   value.Row // scratch
	// groups has the accumulators that are at work, by the address of their aggregate context.
	groups map[uintptr]schema.Accumulator
}

// boundComparison is likewise a comparison.
type boundComparison struct {
	*comparison
	conn *Conn
}

// install adds a library's functions and collations to the connection.
func (c *Conn) install(l *Library) error {
	for i := range l.functions {
		f := &boundFunction{Function: &l.functions[i], conn: c}
		if f.native != nil {
			if f.placed = f.native.place(c.tls); f.placed == 0 {
				return errNoMemory
			}
			c.placed = append(c.placed, f.placed)
		}
		flags := int32(lib.SQLITE_UTF8)
		if f.Deterministic {
			flags |= lib.SQLITE_DETERMINISTIC
		}
		step, inverse, current, final := callback(onStep), callback(onInverse), callback(onValue), callback(onFinal)
		if !f.Removes && f.native == nil {
			inverse, current = 0, 0
		}
		if err := c.create(f.Name, unsafe.Pointer(f), func(name, data uintptr) int32 {
			if f.Aggregate {
				return lib.Xsqlite3_create_window_function(c.tls, c.db, name, int32(f.Args), flags, data, step, final, current, inverse, 0)
			}
			return lib.Xsqlite3_create_function(c.tls, c.db, name, int32(f.Args), flags, data, step, 0, 0)
		}); err != nil {
			return err
		}
	}
	for i := range l.comparisons {
		k := &boundComparison{&l.comparisons[i], c}
		if err := c.create(k.name, unsafe.Pointer(k), func(name, data uintptr) int32 {
			return lib.Xsqlite3_create_collation(c.tls, c.db, name, lib.SQLITE_UTF8, data, callback(onCompare))
		}); err != nil {
			return err
		}
	}
	if l.caseSensitive {
		return c.Exec("PRAGMA case_sensitive_like = ON")
	}
	return nil
}

// create calls one of SQLite's functions that take a name and user data, which then lives as long as the connection.
func (c *Conn) create(name string, data unsafe.Pointer, call func(name, data uintptr) int32) error {
	text, err := cString(c.tls, name)
	if err != nil {
		return err
	}
	defer lib.Xsqlite3_free(c.tls, text)
	c.userData = append(c.userData, data)
	if err := c.check(call(text, uintptr(data))); err != nil {
		return fmt.Errorf("add %s: %w", name, err)
	}
	return nil
}

// The callbacks of a function, in the order of nativeFunction.callbacks.
const (
	stepCall = iota
	inverseCall
	valueCall
	finalCall
)

func onStep(tls *libc.TLS, context uintptr, n int32, args uintptr) {
	onCall(tls, context, stepCall, n, args)
}

func onInverse(tls *libc.TLS, context uintptr, n int32, args uintptr) {
	onCall(tls, context, inverseCall, n, args)
}

func onValue(tls *libc.TLS, context uintptr) { onCall(tls, context, valueCall, 0, 0) }
func onFinal(tls *libc.TLS, context uintptr) { onCall(tls, context, finalCall, 0, 0) }

func onCall(tls *libc.TLS, context uintptr, call int, n int32, args uintptr) {
	f := at[boundFunction](lib.Xsqlite3_user_data(tls, context))
	var err error
	if f.native != nil {
		err = f.callNative(tls, context, call, n, args)
	} else {
		err = f.callGo(tls, context, call, unsafe.Slice(at[uintptr](args), n))
	}
	if err == nil {
		return
	}
	if _, ofValue := errors.AsType[schema.ValueError](err); ofValue {
		f.conn.valueError = err
	}
	if errors.Is(err, f.conn.Interrupted()) {
		lib.Xsqlite3_result_error_code(tls, context, lib.SQLITE_INTERRUPT)
	} else if message, failure := cString(tls, err.Error()); failure != nil {
		lib.Xsqlite3_result_error_nomem(tls, context)
	} else {
		lib.Xsqlite3_result_error(tls, context, message, -1)
		lib.Xsqlite3_free(tls, message)
	}
}

func (f *boundFunction) callNative(tls *libc.TLS, context uintptr, call int, n int32, args uintptr) (err error) {
	defer lend(context, f.placed)()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s() panicked: %v", f.Name, cause)
		}
	}()
	if target := f.native.callbacks()[call]; call < valueCall {
		function[func(*libc.TLS, uintptr, int32, uintptr)](target)(tls, context, n, args)
	} else {
		function[func(*libc.TLS, uintptr)](target)(tls, context)
	}
	return nil
}

func (f *boundFunction) callGo(tls *libc.TLS, context uintptr, call int, cells []uintptr) (err error) {
	f.args = f.args[:0]
	for _, cell := range cells {
		f.args = append(f.args, own(view(tls, cell)))
	}
	defer clear(f.args)
	var result value.Value
	if !f.Aggregate {
		if f.callOn != nil {
			result, err = f.callOn(f.conn, f.args)
		} else {
			result, err = f.Call(f.args)
		}
		if err == nil {
			setResult(tls, context, result)
		}
		return err
	}
	id := lib.Xsqlite3_aggregate_context(tls, context, 1)
	if id == 0 {
		return errNoMemory
	}
	group := f.groups[id]
	if group == nil {
		if group, err = f.New(); err != nil {
			return err
		}
		if f.groups == nil {
			f.groups = map[uintptr]schema.Accumulator{}
		}
		f.groups[id] = group
	}
	switch call {
	case stepCall:
		return group.Add(f.args)
	case inverseCall:
		return group.Remove(f.args)
	case finalCall: // which comes also if the statement fails
		delete(f.groups, id)
	}
	if result, err = group.Result(); err == nil {
		setResult(tls, context, result)
	}
	return err
}

// onCompare has no way to fail. After a panic it goes on with any answer, and Step fails the statement.
func onCompare(tls *libc.TLS, data uintptr, sizeA int32, a uintptr, sizeB int32, b uintptr) int32 {
	k := at[boundComparison](data)
	if k.conn.miscompared != nil {
		return -1
	}
	defer func() {
		if cause := recover(); cause != nil {
			failure, named := cause.(value.CollationPanic)
			if !named {
				failure = value.CollationPanic{Name: k.name, Cause: cause}
			}
			k.conn.miscompared = &Error{Extended: CodeError, Message: failure.Error(), Offset: -1}
		}
	}()
	if k.native != 0 {
		return function[func(*libc.TLS, uintptr, int32, uintptr, int32, uintptr) int32](k.native)(tls, k.data, sizeA, a, sizeB, b)
	}
	// The text is copied, since the function may keep it.
	x, y := value.NewText(string(bytesAt(a, int(sizeA)))), value.NewText(string(bytesAt(b, int(sizeB))))
	return int32(value.Compare(x, y, k.keyed))
}

// abandonMiscompared ends a statement in which a collation has panicked. One that writes may have put a row in the wrong place in
// an index, so it takes its transaction with it. Until then the commit hook refuses.
func (s *Stmt) abandonMiscompared() error {
	c := s.conn
	err := c.miscompared
	s.Reset()
	if !s.readOnly && c.InTransaction() {
		c.execUnwatched("ROLLBACK")
	}
	c.miscompared = nil
	return err
}
