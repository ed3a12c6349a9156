package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"reflect"
	"slices"
	"sync"

	"github.com/freshet/freshet/internal/data/value"
)

// A program may have been written for another driver, whose functions it has registered and whose errors it looks for. This package
// cannot import one, since two of them register the name "sqlite" and so cannot be in one program. It finds them by reflection,
// and whatever does not have the expected shape is left out.

// The packages of those drivers. The second is a fork of the first.
const (
	moderncPackage  = "modernc.org/sqlite"
	glebarezPackage = "github.com/glebarez/go-sqlite"
	mattnPackage    = "github.com/mattn/go-sqlite3"
)

// field returns a field of a struct in a form that can be set, or the zero Value if it has none of that name and kind.
func field(of reflect.Value, name string, kind reflect.Kind) reflect.Value {
	if of.Kind() == reflect.Struct {
		if f := of.FieldByName(name); f.Kind() == kind {
			return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
		}
	}
	return reflect.Value{}
}

// otherDriver returns the struct of the program's driver for the same library, or the zero Value if it has none.
func otherDriver() reflect.Value {
	pool, err := sql.Open("sqlite", "") // which connects to nothing
	if err != nil {
		return reflect.Value{}
	}
	defer pool.Close()
	d := reflect.Indirect(reflect.ValueOf(pool.Driver()))
	if path := d.Type().PkgPath(); !d.CanAddr() || path != moderncPackage && path != glebarezPackage {
		return reflect.Value{}
	}
	return d
}

// openOther opens a database in memory through a driver that has none of the program's hooks. It returns nil if that fails.
func openOther(fresh reflect.Value) driver.Conn {
	conn, err := fresh.Interface().(driver.Driver).Open(":memory:")
	if err != nil {
		return nil
	}
	return conn
}

// registered returns the functions and collations that the program has registered with its driver.
func registered() *Library {
	l := new(Library)
	d := otherDriver()
	if !d.IsValid() {
		return l
	}
	fresh := reflect.New(d.Type())
	take := func(name string) (names []string) {
		if all := field(d, name, reflect.Map); all.IsValid() {
			field(fresh.Elem(), name, reflect.Map).Set(all)
			for key := range all.Seq() {
				names = append(names, key.String())
			}
		}
		return names
	}
	functions, collations := take("udfs"), take("collations")
	if len(functions)+len(collations) == 0 {
		return l
	}
	conn := openOther(fresh)
	if conn == nil {
		return l
	}
	defer conn.Close()
	if db := field(reflect.Indirect(reflect.ValueOf(conn)), "db", reflect.Uintptr); db.IsValid() {
		l.functions = nativeFunctions(uintptr(db.Uint()), func(name string) bool { return among(functions, name) && !isReserved(name) })
		l.comparisons = nativeCollations(uintptr(db.Uint()), func(name string) bool {
			return among(collations, name) && value.Fold(name) != "binary"
		})
	}
	return l
}

func among(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return value.Fold(other) == value.Fold(name) })
}

// otherErrorType is that of the errors of the program's driver, or nil. A program that has both modernc's and mattn's may look
// for either, which only an Error allows.
var otherErrorType = sync.OnceValue(func() reflect.Type {
	d := otherDriver()
	if !d.IsValid() || d.Type().PkgPath() == moderncPackage && slices.Contains(sql.Drivers(), "sqlite3") {
		return nil
	}
	conn := openOther(reflect.New(d.Type()))
	if conn == nil {
		return nil
	}
	defer conn.Close()
	var err error
	if execer, ok := conn.(driver.ExecerContext); ok {
		_, err = execer.ExecContext(context.Background(), "not SQL", nil)
	}
	return reflect.TypeOf(err)
})

// as returns e as another driver's type of error, or nil if t is none of those.
func (e *Error) as(t reflect.Type) error {
	if t == nil {
		return nil
	}
	base := t
	if t.Kind() == reflect.Pointer {
		base = t.Elem()
	}
	made := reflect.New(base)
	var values map[string]any
	switch base.PkgPath() {
	case moderncPackage, glebarezPackage:
		values = map[string]any{"msg": e.Error(), "code": e.Extended}
	case mattnPackage:
		values = map[string]any{"err": e.Error(), "Code": e.Extended & 0xff, "ExtendedCode": e.Extended}
	}
	if values == nil || base.Name() != "Error" || (base == t) != (base.PkgPath() == mattnPackage) { // which alone is no pointer
		return nil
	}
	for name, v := range values {
		f := field(made.Elem(), name, reflect.TypeOf(v).Kind())
		if !f.IsValid() {
			return nil
		}
		f.Set(reflect.ValueOf(v).Convert(f.Type()))
	}
	if base == t {
		made = made.Elem()
	}
	err, _ := made.Interface().(error)
	return err
}

// As lets errors.As find the error types of modernc.org/sqlite, its fork and mattn/go-sqlite3.
func (e *Error) As(target any) bool {
	to := reflect.ValueOf(target).Elem()
	err := e.as(to.Type())
	if err != nil {
		to.Set(reflect.ValueOf(err))
	}
	return err != nil
}

// AsProgramExpects returns the failure of a constraint as the type of the program's own driver, if it has one. Libraries such as
// GORM tell those by a type assertion. Any other error is returned as it is.
func AsProgramExpects(err error) error {
	if e, ok := err.(*Error); ok && e.Extended&0xff == CodeConstraint { //nolint:errorlint // one that is wrapped keeps its wrapping
		return cmp.Or(e.as(otherErrorType()), err)
	}
	return err
}
