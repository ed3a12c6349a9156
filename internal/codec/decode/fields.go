package decode

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// field is a place in a struct, or in one that it embeds.
type field struct {
	name    string // with those of the structs that embed it
	index   []int
	typ     reflect.Type
	convert func() converter
}

// in returns the field of the struct v, making the embedded structs on the way to it.
func (f *field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			v = allocate(v)
		}
		v = v.Field(i)
	}
	return v
}

// allocate returns what pointer points at, after making it if need be.
func allocate(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		pointer.Set(reflect.New(pointer.Type().Elem()))
	}
	return pointer.Elem()
}

// fields indexes a struct by each kind of name.
type fields struct {
	byDB, byJSON, byName fieldIndex
}

// fieldIndex holds the least deeply embedded fields of each name, which as in Go hide the others.
type fieldIndex map[string][]*field

func (x fieldIndex) add(name string, f *field) {
	switch rivals := x[name]; {
	case name == "":
	case len(rivals) == 0 || len(f.index) < len(rivals[0].index):
		x[name] = []*field{f}
	case len(f.index) == len(rivals[0].index):
		x[name] = append(rivals, f)
	}
}

var fieldCache sync.Map // from reflect.Type to *fields

func fieldsOf(t reflect.Type) *fields {
	known, ok := fieldCache.Load(t)
	if !ok {
		fs := &fields{fieldIndex{}, fieldIndex{}, fieldIndex{}}
		fs.collect([]reflect.Type{t}, nil, "")
		known, _ = fieldCache.LoadOrStore(t, fs)
	}
	return known.(*fields)
}

// collect adds the fields of the last of structs, each of which embeds the next.
func (fs *fields) collect(structs []reflect.Type, index []int, prefix string) {
	for sf := range structs[len(structs)-1].Fields() {
		db, json := tagName(sf, "db"), tagName(sf, "json")
		if db == "-" {
			continue
		} else if json == "-" { // that keeps it from clients, not from the database
			json = ""
		}
		index, inner := slices.Concat(index, sf.Index), sf.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case sf.Anonymous && db == "" && json == "" && inner.Kind() == reflect.Struct && !isScalar(inner):
			// Reflection cannot set an unexported pointer.
			if (sf.IsExported() || inner == sf.Type) && !slices.Contains(structs, inner) {
				fs.collect(append(structs, inner), index, prefix+sf.Name+".")
			}
		case sf.IsExported():
			f := &field{name: prefix + sf.Name, index: index, typ: sf.Type, convert: lazyConverter(sf.Type)}
			fs.byDB.add(db, f)
			fs.byJSON.add(json, f)
			fs.byName.add(string(appendFolded(nil, sf.Name)), f)
		}
	}
}

func tagName(sf reflect.StructField, key string) string {
	name, _, _ := strings.Cut(sf.Tag.Get(key), ",")
	return name
}

// find returns the fields that match name best. More than one is an ambiguity.
func (fs *fields) find(name string) []*field {
	if found := fs.byDB[name]; found != nil {
		return found
	} else if found := fs.byJSON[name]; found != nil {
		return found
	}
	var buf [64]byte
	return fs.byName[string(appendFolded(buf[:0], name))]
}

// appendFolded appends name without its case and its underscores.
func appendFolded(dst []byte, name string) []byte {
	for _, r := range name {
		if r != '_' {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst
}
