package postgres

import (
	"context"
	"maps"
	"strings"

	"github.com/freshet/freshet/internal/postgres/tables"
)

// textRounds bounds the fetches of one observation while migrations go on.
const textRounds = 3

// withTexts returns the catalog, or a later one, with all of its texts that can be had, and reports whether that is all that it wants.
// A text is used only if the catalog has the same stamp for it before and after it is fetched.
func (w *watcher) withTexts(ctx context.Context, catalog *tables.Catalog) (_ *tables.Catalog, complete bool, err error) {
	for round := 0; ; round++ {
		var missing []tables.Text
		catalog.Texts = tables.Texts{}
		for _, text := range catalog.Wanted() {
			if sql, known := w.texts[text]; known {
				catalog.Texts[text] = sql
			} else {
				missing = append(missing, text)
			}
		}
		w.texts = catalog.Texts
		if len(missing) == 0 || round == textRounds {
			return catalog, len(missing) == 0, nil
		}
		fetched := tables.Texts{}
		if err := w.fetchTexts(ctx, missing, fetched); err != nil || len(fetched) == 0 {
			return catalog, false, err
		}
		catalog, err = w.publication.read(ctx, w.conn, true)
		if err != nil {
			return nil, false, err
		}
		maps.Copy(fetched, w.texts)
		w.texts = fetched
	}
}

// A replica keeps the texts of its descriptions, since a node may start or reconnect while a migration's lock hides them. They are
// used only until they can be fetched, because a restored server may give the same stamp to another definition.

func storedKey(text tables.Text) string { return text.Call + " " + text.Stamp }

// textsToStore returns what replica.TextsView is to hold.
func textsToStore(texts tables.Texts) map[string]string {
	stored := map[string]string{}
	for text, sql := range texts {
		stored[storedKey(text)] = sql
	}
	return stored
}

// loadTexts gives the watcher the replica's texts, unless they are from another database.
func (s *session) loadTexts() (err error) {
	if strings.HasPrefix(s.replica.State.Source, s.system+"/") {
		s.watcher.storedTexts, err = s.replica.Texts()
	}
	return err
}

// addStoredTexts fills in the texts that could not be fetched, if the replica has them with the same stamp.
func (w *watcher) addStoredTexts(catalog *tables.Catalog) {
	texts := tables.Texts{}
	for _, text := range catalog.Wanted() {
		if sql, known := w.storedTexts[storedKey(text)]; known {
			texts[text] = sql
		}
	}
	maps.Copy(texts, catalog.Texts)
	catalog.Texts = texts
}

// fetchTexts passes over those that Postgres cannot print at once.
func (w *watcher) fetchTexts(ctx context.Context, list []tables.Text, into tables.Texts) error {
	var sql strings.Builder
	sql.WriteString("SET LOCAL lock_timeout = '1ms'; SET LOCAL standard_conforming_strings = on")
	for _, text := range list {
		sql.WriteString("; SELECT " + text.Call)
	}
	values, err := w.conn.ask(ctx, "%s", w.conn.unconverted(sql.String()))
	switch half := len(list) / 2; {
	case err == nil:
		for i, text := range list {
			sql, exact, err := w.conn.decoder().text(ctx, values[i])
			if err != nil {
				return err
			} else if !exact {
				into[text] = ""
			} else if sql != "" { // or it has been dropped
				into[text] = sql
			}
		}
	case codeOf(err) == "":
		return err
	case half > 0:
		if err := w.fetchTexts(ctx, list[:half], into); err != nil {
			return err
		}
		return w.fetchTexts(ctx, list[half:], into)
	}
	return nil
}
