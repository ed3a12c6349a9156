package logical

// Dedupe is those rows of a table that are in some row of Input, which joins that table to others. It has only the
// table's columns, so the others may be joined again above it.
type Dedupe struct {
	Input Rel
	Table *Scan
}

// Parts implements Rel.
func (r *Dedupe) Parts() Parts { return Parts{Inputs: []Rel{r.Input}, Keys: r.Table.Identity()} }

// WithInputs implements Rel.
func (r *Dedupe) WithInputs(inputs ...Rel) Rel { return &Dedupe{inputs[0], r.Table} }

// Describe implements Rel.
func (r *Dedupe) Describe(*Columns) string { return "dedupe " + r.Table.Name() }
