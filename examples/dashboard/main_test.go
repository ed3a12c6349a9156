package main

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/internal/test/pagetest"
	"github.com/freshet/freshet/page"
)

// rowsOf has SQLite itself answer a query. scan gives the places of a row's columns, and identity its group or its primary key.
func rowsOf[T any](db *freshet.DB, query, html string, scan func(*T) []any, identity func(T) string) (all []pagetest.Row) {
	rows, render := pagetest.Must(db.SQL().QueryContext(context.Background(), query)), page.HTML[T](html)
	defer rows.Close()
	for rows.Next() {
		var row T
		pagetest.Must(0, rows.Scan(scan(&row)...))
		all = append(all, pagetest.NewRow(identity(row), render(row)))
	}
	return all
}

func fresh(db *freshet.DB) string {
	return pagetest.Fresh(page.HTML[page.Slots](layoutHTML), map[string][]pagetest.Row{
		"totals": rowsOf(db, totalsSQL, totalsHTML,
			func(t *totals) []any { return []any{&t.Orders, &t.Units, &t.Revenue} },
			func(totals) string { return "" }),
		"ranking": rowsOf(db, rankingSQL, rankHTML,
			func(r *rank) []any { return []any{&r.Product, &r.Units, &r.Revenue} },
			func(r rank) string { return pagetest.Identity(r.Product) }),
		"latest": rowsOf(db, latestSQL, saleHTML,
			func(s *sale) []any { return []any{&s.ID, &s.Customer, &s.Product, &s.Quantity} },
			func(s sale) string { return pagetest.Identity(flow.Descending(s.ID)) }),
		"products": rowsOf(db, productsSQL, productHTML,
			func(name *string) []any { return []any{name} },
			func(name string) string { return pagetest.Identity(rowids[name]) }),
	})
}

var rowids = map[string]int{"Clams": 1, "Minnows": 2, "Reeds": 3, "Trout": 4, "Willow": 5}

func TestThePageEqualsAFreshRender(t *testing.T) {
	db := pagetest.Must(freshet.Open(t.Context(), ":memory:", freshet.Options{}))
	defer db.Close()
	pagetest.Must(db.SQL().Exec(schema))
	h := pagetest.Must(newPage(t.Context(), db))
	defer h.Close()

	one, two, random := pagetest.View(t, h, struct{}{}), pagetest.View(t, h, struct{}{}), rand.New(rand.NewPCG(1, 1))
	for range 150 {
		pagetest.Must(db.SQL().Exec([]string{
			`REPLACE INTO sale SELECT ?1, '<vole>', name, ?3 FROM product WHERE rowid = ?2`,
			`REPLACE INTO sale SELECT ?1 + 10, 'mink', name, ?3 FROM product WHERE rowid = ?2`,
			`DELETE FROM sale WHERE id IN (?1, ?2 + ?3)`,
			`UPDATE product SET price = ?1 + ?3 / 4.0 WHERE rowid = ?2`,
		}[random.IntN(4)], random.IntN(20), 1+random.IntN(5), 1+random.IntN(9)))
		want := fresh(db)
		one.Want(want)
		two.Want(want)
	}
	if pagetest.WantPointwise(t, h, 0); len(one.Ops) != 4 || db.Stats().Builds != 4 {
		t.Errorf("the patches had %v, and the database did %+v", one.Ops, db.Stats())
	}

	cold := pagetest.Must(newPage(t.Context(), db))
	defer cold.Close()
	pagetest.View(t, cold, struct{}{}).Want(fresh(db))
}

func TestNoStoredValueFailsThePage(t *testing.T) {
	db := pagetest.Must(freshet.Open(t.Context(), ":memory:", freshet.Options{}))
	defer db.Close()
	pagetest.Must(db.SQL().Exec(schema))
	h := pagetest.Must(newPage(t.Context(), db))
	defer h.Close()

	viewer := pagetest.View(t, h, struct{}{})
	write := func(statement string) {
		t.Log(statement)
		pagetest.Must(db.SQL().Exec(statement))
		viewer.Want(fresh(db))
	}
	write(`INSERT INTO sale VALUES (1, 'mink', 'Clams', 3), (2, 'vole', 'Clams', 2), (3, 'newt', 'Reeds', 1)`)
	write(`UPDATE product SET price = 4.1 WHERE name = 'Clams'`)
	if html := fresh(db); !strings.Contains(html, "<b>$22.50</b>") {
		t.Errorf("the revenue is not $22.50 in %s", html)
	}
	write(`INSERT INTO product VALUES (NULL, 1)`)
	values := []string{`2.5`, `-1`, `0`, `''`, `'free'`, `'3 for 2'`, `x'41'`, `9223372036854775807`, `9e999`, `-9e999`}
	for _, price := range values {
		write(`UPDATE product SET price = ` + price + ` WHERE name = 'Clams'`)
		for _, value := range values {
			write(`UPDATE sale SET quantity = ` + value + `, customer = ` + value + ` WHERE id = 1`)
		}
	}
}
