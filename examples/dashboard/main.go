// Dashboard shows live SQL queries on the orders of a shop, which come from a form and from a simulated writer.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/freshet/freshet"
	"github.com/freshet/freshet/flow"
	"github.com/freshet/freshet/page"
)

const (
	schema = `
		CREATE TABLE IF NOT EXISTS product (name TEXT PRIMARY KEY, price REAL NOT NULL);
		CREATE TABLE IF NOT EXISTS sale (
			id INTEGER PRIMARY KEY, customer TEXT NOT NULL, product TEXT NOT NULL REFERENCES product, quantity INTEGER NOT NULL);
		CREATE INDEX IF NOT EXISTS sale_product ON sale (product);
		INSERT OR IGNORE INTO product VALUES ('Clams', 4), ('Minnows', 2.75), ('Reeds', 2), ('Trout', 6), ('Willow', 5)`

	// Any program may write these tables, SQLite lets it put a fraction or a text in any column, and a row that does not fit its
	// Go type fails the page. So amounts are added by total, which gives a float and cannot overflow, and the rest is read as text.
	productsSQL = `SELECT name FROM product WHERE name IS NOT NULL ORDER BY name`
	totalsSQL   = `SELECT count(*) AS orders, total(quantity) AS units, total(quantity * price) AS revenue
		FROM sale JOIN product ON name = product`
	rankingSQL = `SELECT product, total(quantity) AS units, total(quantity * price) AS revenue
		FROM sale JOIN product ON name = product GROUP BY product ORDER BY revenue DESC, product`
	latestSQL = `SELECT id, customer, product, CAST(quantity AS TEXT) AS quantity FROM sale ORDER BY id DESC LIMIT 6`
)

// amount is a sum, which is NULL if it has infinities of both signs.
type amount struct{ sql.NullFloat64 }

// Text gives the amount as fmt would, or a question mark.
func (a amount) Text(format string) string {
	if !a.Valid {
		return "?"
	}
	return fmt.Sprintf(format, a.Float64)
}

type totals struct {
	Orders         int
	Units, Revenue amount
}

type rank struct {
	Product        string
	Units, Revenue amount
}

type sale struct {
	ID                          int64
	Customer, Product, Quantity string
}

func newPage(ctx context.Context, db *freshet.DB) (*page.Handler[struct{}], error) {
	order := func(ctx context.Context, _ struct{}, form url.Values) error {
		quantity, err := strconv.Atoi(form.Get("quantity"))
		if err != nil || quantity < 1 || quantity > 99 {
			return flow.Reject("Order between 1 and 99.")
		}
		result, err := db.SQL().ExecContext(ctx,
			`INSERT INTO sale (customer, product, quantity) SELECT 'otter', name, ? FROM product WHERE name = ?`,
			quantity, form.Get("product"))
		if err != nil {
			return err
		} else if n, err := result.RowsAffected(); err != nil || n > 0 {
			return err
		}
		return flow.Reject("There is no such product.")
	}
	return page.New(ctx, page.Config[struct{}]{
		Layout: page.HTML[page.Slots](layoutHTML),
		Regions: page.Regions{
			"totals":   page.Rows(flow.Query[totals](db, totalsSQL), page.HTML[totals](totalsHTML)),
			"ranking":  page.Rows(flow.Query[rank](db, rankingSQL), page.HTML[rank](rankHTML)),
			"latest":   page.Rows(flow.Query[sale](db, latestSQL), page.HTML[sale](saleHTML)),
			"products": page.Rows(flow.Query[string](db, productsSQL), page.HTML[string](productHTML)),
		},
		Commands: page.Commands[struct{}]{"order": order},
	})
}

// simulate writes plain SQL, and knows nothing of the page.
func simulate(ctx context.Context, db *freshet.DB, every time.Duration) {
	customers := []string{"beaver", "heron", "mink", "newt", "vole"}
	for ticks := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		_, err := db.SQL().ExecContext(ctx,
			`INSERT INTO sale (customer, product, quantity) SELECT ?, name, ? FROM product ORDER BY random() LIMIT 1`,
			customers[rand.IntN(len(customers))], 1+rand.IntN(9))
		if err != nil && ctx.Err() == nil {
			log.Print(err)
		}
	}
}

const (
	totalsHTML = `<p><b id="orders">{{.Orders}}</b> orders</p>
		<p><b>{{.Units.Text "%.12g"}}</b> units</p><p><b>${{.Revenue.Text "%.2f"}}</b> revenue</p>`
	rankHTML    = `<tr><td>{{.Product}}</td><td>{{.Units.Text "%.12g"}}</td><td>${{.Revenue.Text "%.2f"}}</td></tr>`
	saleHTML    = `<tr><td>#{{.ID}} {{.Customer}}</td><td>{{.Product}}</td><td>{{.Quantity}}</td></tr>`
	productHTML = `<option value="{{.}}">{{.}}</option>`
)

const layoutHTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>River shop</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; --line: #8884; --accent: #0f766e }
  input, button, select, textarea { font: inherit; color: inherit; background: none; padding: .4rem .7rem;` +
	` border: 1px solid var(--line); border-radius: .4rem }
  button { cursor: pointer }
  .primary { color: white; background: var(--accent); border-color: var(--accent) }
  [data-freshet-error] { flex-basis: 100%; color: light-dark(#b91c1c, #fca5a5) }
  [data-freshet-error]:empty { display: none }
  body { max-width: 52rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere }
  section, form { display: flex; flex-wrap: wrap; gap: .5rem; align-items: start }
  section { gap: 1rem 2rem; margin: 2rem 0 }
  section p { flex: 1 auto; margin: 0; padding: 1rem 1.25rem; border-radius: .6rem; background: #8881 }
  section b { display: block; font-size: 2rem; color: light-dark(var(--accent), #5eead4) }
  table { flex: 1 18rem; table-layout: fixed; width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
  caption { text-align: left; font-weight: bold }
  th { font-size: .875rem; font-weight: normal; opacity: .7 }
  th, td { padding: .35rem 0; border-bottom: 1px solid var(--line); text-align: right }
  tr > :first-child { width: 45%; text-align: left }
  form > * { box-sizing: border-box; min-height: 2.5rem; max-width: 100% }
  [name=quantity] { width: 5rem }
  option { background: Canvas }
</style>
<body>
<main>
  <h1>River shop</h1>
  <form method="post">
    <select name="product" aria-label="Product">{{.products}}</select>
    <input name="quantity" type="number" value="1" aria-label="Quantity">
    <button name="command" value="order" class="primary">Order</button>
    <span data-freshet-error role="alert"></span>
  </form>
  <section>{{.totals}}</section>
  <section>
    <table>
      <caption>Best sellers</caption>
      <thead><tr><th>Product</th><th>Units</th><th>Revenue</th></tr></thead>
      <tbody id="ranking">{{.ranking}}</tbody>
    </table>
    <table>
      <caption>Latest orders</caption>
      <thead><tr><th>Order</th><th>Product</th><th>Quantity</th></tr></thead>
      <tbody id="latest">{{.latest}}</tbody>
    </table>
  </section>
</main>
</body>
</html>`

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve, where port 0 picks one")
	path := flag.String("db", "dashboard.db", "the SQLite file that keeps the orders")
	every := flag.Duration("every", time.Second, "the time between simulated orders, or 0 for none")
	flag.Parse()
	if err := run(*listen, *path, *every); err != nil {
		log.Fatal(err)
	}
}

func run(listen, path string, every time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	db, err := freshet.Open(ctx, path, freshet.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.SQL().ExecContext(ctx, schema); err != nil {
		return err
	}
	go simulate(ctx, db, every)
	handler, err := newPage(ctx, db)
	if err != nil {
		return err
	}
	defer handler.Close()

	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	mux := http.NewServeMux()
	mux.Handle("/{$}", handler)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err = server.Serve(listener)
	if ctx.Err() == nil {
		return err
	}
	return nil
}
