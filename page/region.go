package page

import (
	"context"
	"html/template"
	"io"
	"strings"

	"github.com/freshet/freshet/flow"
)

// Component writes HTML, and is trusted to escape what it must. A templ component is one.
type Component interface {
	Render(ctx context.Context, w io.Writer) error
}

type execution struct {
	template *template.Template
	data     any
}

func (e execution) Render(_ context.Context, w io.Writer) error { return e.template.Execute(w, e.data) }

// Template returns what renders a value with a template.
func Template[T any](t *template.Template) func(T) Component {
	return func(data T) Component { return execution{t, data} }
}

// HTML is [Template] for the text of an html/template, in which a missing key is an error, and the function slot is [Slot].
// It panics if that does not parse.
func HTML[T any](text string) func(T) Component {
	return Template[T](template.Must(template.New("page").Option("missingkey=error").Funcs(template.FuncMap{"slot": Slot}).Parse(text)))
}

// Region is a part of a page that changes: a run of keyed rows of HTML. Each row must close the elements that it opens.
type Region struct {
	rows flow.Value[flow.Items[row]]
}

// Regions names a page's regions.
type Regions map[string]Region

// Rows is a region with a row for each item. An item is rendered when it changes, and once for all the sessions that share the list.
// A row may have lists of its own, which are patched item by item.
func Rows[T any, C Component](items flow.List[T], render func(T) C, inner ...InnerList[T]) Region {
	renderRow := rowRenderer(render, inner)
	if len(inner) == 0 {
		return Region{flow.Collect(flow.Select(items, func(item T) row { return renderRow(item, row{}) }))}
	}
	return Region{flow.Collect(flow.Revise(items, renderRow))}
}

// Show is a region with one row, which is rendered again when a value changes.
func Show[T any, C Component](value flow.Value[T], render func(T) C, inner ...InnerList[T]) Region {
	one := flow.Compute(value, func(v T) []T { return []T{v} })
	return Rows(flow.FromSlice(one, func(T) int { return 0 }), render, inner...)
}

// toString makes the text valid, so that it is the same in a page and in a patch.
func toString(c Component) (string, error) {
	var b strings.Builder
	err := c.Render(context.Background(), &b)
	return strings.Clone(strings.ToValidUTF8(b.String(), "\ufffd")), err
}
