package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/cmd/freshet/internal/diagnose"
	"github.com/freshet/freshet/cmd/freshet/internal/terminal"
	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/serve/named"
	"github.com/freshet/freshet/internal/storage/catalog"
	"github.com/freshet/freshet/internal/storage/sqlite"
)

// generateInterval is how often --watch looks. Comparing contents sees every way of replacing a file, which notifications do not.
const generateInterval = 250 * time.Millisecond

// generation is the outcome for one text of the queries and one schema.
type generation struct {
	queries, schema string
	module          string
	fault           error
}

// keepCurrent writes the module whenever it would change, until ctx ends. It reports each fault once, and keeps the last good module.
func (f *generateFlags) keepCurrent(ctx context.Context, path string, stderr io.Writer) error {
	if _, err := readModule(f.out); err != nil {
		return err
	}
	ticker := time.NewTicker(generateInterval)
	defer ticker.Stop()
	var (
		last generation
		said string
	)
	before, _ := f.readQueries() // a failure comes again below
	for {
		text, err := f.readQueries()
		if settled := text == before; settled { // or else it may be half written
			changed := false
			if err == nil {
				err = f.regenerate(ctx, path, text, &last)
			}
			if err == nil {
				changed, err = writeModule(f.out, last.module)
			}
			news := terminal.Escape(f.out) + " is current"
			if err != nil {
				news = diagnose.Report(err) + "\n" + terminal.Escape(f.out) + " stays as it is until that is mended"
			}
			if (changed || news != said) && ctx.Err() == nil {
				fmt.Fprintln(stderr, time.Now().Format(time.TimeOnly), news)
			}
			said = news
		}
		before = text
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// regenerate brings a generation up to date. The database is open only meanwhile, since a migration may delete it and make another.
func (f *generateFlags) regenerate(ctx context.Context, path, text string, last *generation) error {
	db, err := f.open(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()
	schema, err := schemaText(ctx, db)
	if err != nil {
		return err
	}
	_, inFile := errors.AsType[*named.Error](last.fault) // any other fault may pass by itself
	if text != last.queries || schema != last.schema || last.module == "" && !inFile {
		*last = generation{queries: text, schema: schema}
		last.module, last.fault = f.module(ctx, db, text)
	}
	return last.fault
}

func schemaText(ctx context.Context, db *freshet.DB) (text string, err error) {
	err = engine.Of(db).Inspect(ctx, func(conn *sqlite.Conn, _ *catalog.Catalog) error {
		rows, err := conn.Rows("SELECT group_concat(sql, ';') FROM sqlite_schema")
		if err == nil {
			text = rows[0][0].AsText()
		}
		return err
	})
	return text, err
}
