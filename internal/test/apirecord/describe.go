package main

import (
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// describe returns the lines of the record. They leave out the names of parameters, which no caller depends on.
// It is an error to expose a type that users cannot name, since its fields and methods would escape the record.
func describe(packages []*types.Package) ([]string, error) {
	var d describer
	for _, d.pkg = range packages {
		for _, name := range d.pkg.Scope().Names() {
			d.object = d.pkg.Scope().Lookup(name)
			if d.object.Exported() {
				d.declaration()
			}
		}
	}
	slices.Sort(d.lines)
	return d.lines, errors.Join(d.faults...)
}

type describer struct {
	pkg    *types.Package
	object types.Object
	lines  []string
	faults []error
}

// add adds a line about the current object.
func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, d.pkg.Name()+"."+d.object.Name()+fmt.Sprintf(format, args...))
}

func (d *describer) declaration() {
	switch o := d.object.(type) {
	case *types.Const:
		d.add(" const %s = %s", d.spell(o.Type()), o.Val().ExactString())
	case *types.Var:
		d.add(" var %s", d.spell(o.Type()))
	case *types.Func:
		d.add(" %s", d.spell(o.Type()))
	case *types.TypeName:
		if alias, ok := o.Type().(*types.Alias); ok {
			d.add(" type%s = %s", d.typeParams(alias.TypeParams()), d.spell(alias.Rhs()))
		} else {
			d.named(o.Type().(*types.Named))
		}
	}
}

// named gives a struct a line for each field, since it may gain more. An interface is one line, since it may not.
func (d *describer) named(t *types.Named) {
	if s, ok := t.Underlying().(*types.Struct); ok {
		d.add(" type%s struct", d.typeParams(t.TypeParams()))
		for i := range s.NumFields() {
			if f := s.Field(i); f.Exported() || f.Embedded() && mayPromoteFields(f.Type()) {
				d.add(".%s", d.field(s, i))
			}
		}
	} else {
		d.add(" type%s %s", d.typeParams(t.TypeParams()), d.spell(t.Underlying()))
	}
	ofValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m.Obj().Exported() {
			kind := "method"
			if ofValue.Lookup(d.pkg, m.Obj().Name()) == nil {
				kind = "pointer method"
			}
			d.add(".%s %s%s", m.Obj().Name(), kind, d.signature(m.Obj().Type().(*types.Signature)))
		}
	}
}

// mayPromoteFields reports whether embedding t could give users a field. The methods that it promotes are recorded anyway.
func mayPromoteFields(t types.Type) bool {
	s, ok := t.Underlying().(*types.Struct)
	return !ok || slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return f.Exported() || f.Embedded() })
}

// field includes the tag, which gives the field's name in JSON.
func (d *describer) field(s *types.Struct, i int) string {
	f, kind := s.Field(i), "field"
	if f.Embedded() {
		kind = "embedded"
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s %s", f.Name(), kind, d.spell(f.Type()), s.Tag(i)))
}

// spell writes a type much as Go does. Type parameters are numbered, so that they can be renamed.
func (d *describer) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return d.name(t.Obj()) + bracketed(each(t.TypeArgs().Len(), func(i int) string { return d.spell(t.TypeArgs().At(i)) }))
	case *types.TypeParam:
		return fmt.Sprint("$", t.Index())
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.typeParams(t.TypeParams()) + d.signature(t)
	case *types.Struct:
		return "struct{" + strings.Join(each(t.NumFields(), func(i int) string { return d.field(t, i) }), "; ") + "}"
	case *types.Interface:
		if t.Empty() {
			return "any"
		}
		methods := each(t.NumExplicitMethods(), func(i int) string {
			return t.ExplicitMethod(i).Name() + d.signature(t.ExplicitMethod(i).Signature())
		})
		embedded := each(t.NumEmbeddeds(), func(i int) string { return d.spell(t.EmbeddedType(i)) })
		return "interface{" + strings.Join(append(embedded, methods...), "; ") + "}"
	case *types.Union:
		return strings.Join(each(t.Len(), func(i int) string {
			if t.Term(i).Tilde() {
				return "~" + d.spell(t.Term(i).Type())
			}
			return d.spell(t.Term(i).Type())
		}), " | ")
	default:
		return t.String()
	}
}

func (d *describer) name(o *types.TypeName) string {
	if o.Pkg() == nil {
		return o.Name()
	} else if !o.Exported() || isInternal(o.Pkg().Path()) {
		d.faults = append(d.faults, fmt.Errorf("%s.%s exposes %s.%s, which users cannot name",
			d.pkg.Name(), d.object.Name(), o.Pkg().Path(), o.Name()))
	}
	if o.Pkg() == d.pkg {
		return o.Name()
	}
	return o.Pkg().Name() + "." + o.Name()
}

func (d *describer) signature(s *types.Signature) string {
	spellAll := func(t *types.Tuple) []string {
		return each(t.Len(), func(i int) string { return d.spell(t.At(i).Type()) })
	}
	params, results := spellAll(s.Params()), strings.Join(spellAll(s.Results()), ", ")
	if s.Variadic() {
		last := len(params) - 1
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	if s.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace("(" + strings.Join(params, ", ") + ") " + results)
}

func (d *describer) typeParams(list *types.TypeParamList) string {
	return bracketed(each(list.Len(), func(i int) string { return d.spell(list.At(i)) + " " + d.spell(list.At(i).Constraint()) }))
}

func bracketed(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func each(n int, part func(int) string) []string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = part(i)
	}
	return parts
}
