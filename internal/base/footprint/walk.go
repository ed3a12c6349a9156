package footprint

import (
	"reflect"
	"time"
)

// Walk counts all that v refers to, by reflection. Nothing may change that meanwhile.
// It leaves out what functions and channels hold, the zones of times, and fields with the tag footprint:"-".
func (m *Meter) Walk(v any) {
	// A list, since a recursion would be as deep as the longest chain of pointers.
	for todo := []reflect.Value{reflect.ValueOf(v)}; len(todo) > 0; {
		todo = m.visit(todo[len(todo)-1], todo[:len(todo)-1])
	}
}

func (m *Meter) visit(v reflect.Value, todo []reflect.Value) []reflect.Value {
	switch v.Kind() {
	case reflect.String:
		m.String(v.String())
	case reflect.Pointer:
		if v.Type() != reflect.TypeFor[*time.Location]() && m.Block(v.UnsafePointer(), v.Type().Elem().Size()) {
			todo = append(todo, v.Elem())
		}
	case reflect.Interface:
		todo = append(todo, v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag != `footprint:"-"` {
				todo = m.visit(v.Field(i), todo)
			}
		}
	case reflect.Slice, reflect.Array:
		element := v.Type().Elem()
		if v.Kind() == reflect.Slice && (v.Cap() == 0 || !m.Block(v.UnsafePointer(), uintptr(v.Cap())*element.Size())) ||
			element.Kind() <= reflect.Complex128 {
			break
		}
		for i := range v.Len() {
			todo = append(todo, v.Index(i))
		}
	case reflect.Map:
		if !m.Block(v.UnsafePointer(), uintptr(v.Len()+1)*(v.Type().Key().Size()+v.Type().Elem().Size()+1)) {
			break
		}
		for entries := v.MapRange(); entries.Next(); {
			todo = append(todo, entries.Key(), entries.Value())
		}
	}
	return todo
}
