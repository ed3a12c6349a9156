package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet/freshet/internal/data/value"
	"github.com/freshet/freshet/internal/postgres/tables"
)

// A batch ends at whichever comes first.
const batchRows, batchBytes = 1024, 256 << 10

// batch is some rows of a copy. They are read and converted on one goroutine while another inserts those before them.
type batch struct {
	values     value.Row // one row after another
	unreadable []int     // the columns that have such a value
}

// readBatches sends all the rows of a SELECT of a table's columns.
func readBatches(ctx context.Context, results *pgconn.MultiResultReader, t *tables.Table, d decoder, out chan<- batch) error {
	var b batch
	send := func() error {
		select {
		case out <- b:
			b = batch{values: make(value.Row, 0, len(b.values))}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	size := 0
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			for i, raw := range rows.Values() {
				size += len(raw)
				if err := b.add(ctx, d, t, i, raw); err != nil {
					return err
				}
			}
			if size >= batchBytes || len(b.values) == batchRows*len(t.Columns) {
				if err := send(); err != nil {
					return err
				}
				size = 0
			}
		}
	}
	if err := results.Close(); err != nil {
		return err
	}
	return send()
}

func (b *batch) add(ctx context.Context, d decoder, t *tables.Table, column int, raw []byte) error {
	if raw == nil {
		b.values = append(b.values, value.Value{})
		return nil
	}
	v, readable, err := d.value(ctx, t.Columns[column].Type, string(raw))
	b.values = append(b.values, v)
	if !readable && !slices.Contains(b.unreadable, column) {
		b.unreadable = append(b.unreadable, column)
	}
	return err
}
