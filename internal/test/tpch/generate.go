package tpch

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

func list(words string) []string { return strings.Split(words, ",") }

var (
	regions = list("AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST")
	// There are five to a region, in the order of the regions.
	nations = list("ALGERIA,ETHIOPIA,KENYA,MOROCCO,MOZAMBIQUE,ARGENTINA,BRAZIL,CANADA,PERU,UNITED STATES," +
		"CHINA,INDIA,INDONESIA,JAPAN,VIETNAM,FRANCE,GERMANY,ROMANIA,RUSSIA,UNITED KINGDOM,EGYPT,IRAN,IRAQ,JORDAN,SAUDI ARABIA")
	segments   = list("AUTOMOBILE,BUILDING,FURNITURE,HOUSEHOLD,MACHINERY")
	priorities = list("1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW")
	handlings  = list("COLLECT COD,DELIVER IN PERSON,NONE,TAKE BACK RETURN")
	carriers   = list("AIR,FOB,MAIL,RAIL,REG AIR,SHIP,TRUCK")
	grades     = list("ECONOMY,LARGE,MEDIUM,PROMO,SMALL,STANDARD")
	finishes   = list("ANODIZED,BRUSHED,BURNISHED,PLATED,POLISHED")
	metals     = list("BRASS,COPPER,NICKEL,STEEL,TIN")
	bulks      = list("JUMBO,LG,MED,SM,WRAP")
	packings   = list("BAG,BOX,CAN,CASE,DRUM,JAR,PACK,PKG")
	colours    = list("amber,ash,azure,beige,black,blue,bronze,brown,cherry,clay,cobalt,coral,cream,crimson,cyan,denim,ebony,fern," +
		"flax,forest,gold,green,grey,hazel,indigo,ivory,jade,khaki,lemon,lilac,lime,mauve,mint,moss,navy,ochre,olive,orange,peach," +
		"pearl,pink,plum,purple,red,rose,ruby,rust,sage,sand,scarlet,sepia,silver,slate,tan,teal,umber,violet,white,wine,yellow")
	remarks = list("after,before,call,crate,dock,door,driver,early,fragile,friday,gate,invoice,keep,label,late,leave,monday," +
		"noon,pallet,please,rear,requests,seal,sign,special,stack,upright,weigh")
)

// Days count from the start of 1992.
const (
	lastOrderDay = 2405 // 1998-08-02
	today        = 1263 // 1995-06-17: what ships after it is still open
)

const suppliersOfAPart = 4

// generator inserts random rows, and keeps its first error.
type generator struct {
	ctx     context.Context
	tx      *sql.Tx
	inserts map[string]*sql.Stmt // by table; they close with tx
	random  *rand.Rand
	err     error

	suppliers, customers, parts, orders int
}

func newGenerator(ctx context.Context, tx *sql.Tx, lineitems int) *generator {
	return &generator{
		ctx: ctx, tx: tx, inserts: map[string]*sql.Stmt{}, random: rand.New(rand.NewPCG(1, 2)),
		suppliers: max(lineitems/600, len(nations)), customers: max(lineitems/40, 2*len(nations)),
		parts: max(lineitems/30, 2), orders: lineitems / 4,
	}
}

func (g *generator) exec(statements string) {
	if g.err == nil {
		_, g.err = g.tx.ExecContext(g.ctx, statements)
	}
}

func (g *generator) insert(table string, row ...any) {
	if g.err == nil && g.inserts[table] == nil {
		g.inserts[table], g.err = g.tx.PrepareContext(g.ctx, "INSERT INTO "+table+" VALUES (?"+strings.Repeat(", ?", len(row)-1)+")")
	}
	if g.err == nil {
		_, g.err = g.inserts[table].ExecContext(g.ctx, row...)
	}
}

// between includes both its bounds.
func (g *generator) between(low, high int) int { return low + g.random.IntN(high-low+1) }

func (g *generator) hundredths(low, high int) float64 { return float64(g.between(low, high)) / 100 }

// pick joins one word from each list.
func (g *generator) pick(lists ...[]string) string {
	words := make([]string, len(lists))
	for i, from := range lists {
		words[i] = from[g.random.IntN(len(from))]
	}
	return strings.Join(words, " ")
}

func (g *generator) comment(words int) string {
	return g.pick(slices.Repeat([][]string{remarks}, words)...)
}

func (g *generator) address() string {
	return fmt.Sprintf("%d %s street", g.between(1, 999), g.pick(colours))
}

func (g *generator) balance() float64 { return g.hundredths(-99_999, 999_999) }

func (g *generator) phone(nation int) string {
	return fmt.Sprintf("%d-%d-%d-%d", nation+10, g.between(100, 999), g.between(100, 999), g.between(1000, 9999))
}

func date(day int) string {
	return time.Date(1992, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// nationOf deals suppliers and customers out in turn, so that each nation has some at any size.
func nationOf(key int) int { return (key - 1) % len(nations) }

func centsFor(part int) int { return 90_000 + part*7919%110_000 }

// supplierOf returns the i-th supplier of a part.
func (g *generator) supplierOf(part, i int) int {
	return 1 + (part+i*(g.suppliers/suppliersOfAPart-1))%g.suppliers
}

func (g *generator) fill() {
	for key, name := range regions {
		g.insert("region", key, name, g.comment(10))
	}
	for key, name := range nations {
		g.insert("nation", key, name, key/5, g.comment(10))
	}
	for key := 1; key <= g.suppliers; key++ {
		nation, comment := nationOf(key), g.comment(10)
		if key%50 == 20 {
			comment += complaint
		}
		g.insert("supplier", key, fmt.Sprintf("Supplier#%09d", key), g.address(), nation, g.phone(nation), g.balance(), comment)
	}
	for key := 1; key <= g.customers; key++ {
		nation, name := nationOf(key), fmt.Sprintf("Customer#%09d", key)
		g.insert("customer", key, name, g.address(), nation, g.phone(nation), g.balance(), g.pick(segments), g.comment(12))
	}
	for key := 1; key <= g.parts; key++ {
		g.addPart(key)
	}
	for key := 1; key <= g.orders; key++ {
		g.addOrder(key)
	}
}

func (g *generator) addPart(key int) {
	maker := g.between(1, 5)
	g.insert("part", key, g.pick(colours, colours, colours, colours), fmt.Sprintf("Manufacturer#%d", maker),
		fmt.Sprintf("Brand#%d%d", maker, g.between(1, 5)), g.pick(grades, finishes, metals), g.between(1, 50),
		g.pick(bulks, packings), float64(centsFor(key))/100, g.comment(2))
	for i := range suppliersOfAPart {
		g.insert("partsupp", key, g.supplierOf(key, i), g.between(1, 9999), g.hundredths(100, 100_000), g.comment(20))
	}
}

func (g *generator) addOrder(key int) {
	ordered := g.between(0, lastOrderDay)
	lines := make([][]any, g.between(1, 7))
	total, open := 0, 0
	for i := range lines {
		part, quantity := g.between(1, g.parts), g.between(1, 50)
		shipped := ordered + g.between(1, 121)
		received := shipped + g.between(1, 30)
		flag, status := "N", "F"
		if received <= today {
			flag = g.pick([]string{"A", "R"})
		}
		if shipped > today {
			status = "O"
			open++
		}
		cents := quantity * centsFor(part)
		total += cents
		lines[i] = []any{
			key, part, g.supplierOf(part, g.random.IntN(suppliersOfAPart)), i + 1, quantity, float64(cents) / 100,
			g.hundredths(0, 10), g.hundredths(0, 8), flag, status, date(shipped), date(ordered + g.between(30, 90)), date(received),
			g.pick(handlings), g.pick(carriers), g.comment(4),
		}
	}
	status := "P"
	switch open {
	case 0:
		status = "F"
	case len(lines):
		status = "O"
	}
	// Every third customer never orders.
	customer := 3*g.random.IntN(g.customers/3) + g.between(1, 2)
	g.insert("orders", key, customer, status, float64(total)/100, date(ordered), g.pick(priorities),
		fmt.Sprintf("Clerk#%09d", g.between(1, 1000)), 0, g.comment(6))
	for _, line := range lines {
		g.insert("lineitem", line...)
	}
}
