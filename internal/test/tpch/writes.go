package tpch

import (
	"fmt"
	"strings"
)

// Random rows seldom pass the narrower filters, so Load plants a few that do, and the writes work on those.
// These are the keys of the first supplier, and the first customer, in some nations.
const (
	brazil  = 7
	canada  = 8
	china   = 11
	france  = 16
	germany = 17
	saudi   = 25
)

// complaint ends the comment of a supplier that Q16 leaves out.
const complaint = " Customer sent Complaints"

// planted returns the SQL that gives every query a result. The keys of its orders are negative.
func planted() string {
	statements := []string{fmt.Sprintf(`
UPDATE part SET p_name = 'forest green moss jade', p_brand = 'Brand#23', p_type = 'PROMO PLATED BRASS', p_size = 15,
  p_container = 'MED BOX' WHERE p_partkey = 1;
UPDATE part SET p_brand = 'Brand#12', p_type = 'ECONOMY ANODIZED STEEL', p_size = 3, p_container = 'SM BOX' WHERE p_partkey = 2;
INSERT INTO partsupp SELECT p_partkey, s_suppkey, 9999, iif(p_partkey = 1, 1, 1000), '' FROM part, supplier
  WHERE p_partkey <= 2 AND s_suppkey IN (%[1]d, %[2]d, %[3]d, %[4]d, %[5]d, %[6]d)
  ON CONFLICT DO UPDATE SET ps_availqty = excluded.ps_availqty, ps_supplycost = excluded.ps_supplycost;
UPDATE customer SET c_mktsegment = 'BUILDING' WHERE c_custkey = %[5]d;
UPDATE customer SET c_acctbal = 9999 WHERE c_custkey = 9`, brazil, canada, china, france, germany, saudi)}
	for i, o := range []order{summer93, autumn93, china94, germany95, canada96} {
		statements = append(statements, o.insert(-1-i))
	}
	return strings.Join(statements, ";\n")
}

// order is a large order of the planted parts. Its customer and dates decide which queries see it.
type order struct {
	customer         int
	ordered, shipped string
}

var (
	summer93  = order{france, "1993-08-02", "1993-09-01"}
	autumn93  = order{france, "1993-11-02", "1993-12-01"}
	china94   = order{china, "1994-02-01", "1994-03-01"}
	germany95 = order{germany, "1995-03-01", "1995-09-10"}
	canada96  = order{canada, "1995-12-20", "1996-01-15"}
)

// insert returns the SQL that adds the order. Prices depend on the key, so that two copies do not tie in a sort.
// Only the Saudi supplier is late, as Q21 asks.
func (o order) insert(key int) string {
	return fmt.Sprintf(`
INSERT INTO orders VALUES (%[1]d, %[2]d, 'F', 306 * (2000 + %[1]d), '%[3]s', '1-URGENT', 'Clerk#000000001', 0, 'rear gate');
INSERT INTO lineitem
WITH line (number, part, supplier, quantity, mode) AS (VALUES
  (1, 1, %[6]d, 1, 'RAIL'), (2, 2, %[5]d, 5, 'AIR'), (3, 1, %[7]d, 50, 'SHIP'), (4, 1, %[8]d, 50, 'TRUCK'),
  (5, 1, %[9]d, 50, 'TRUCK'), (6, 1, %[10]d, 50, 'MAIL'), (7, 2, %[8]d, 100, 'TRUCK'))
SELECT %[1]d, part, supplier, number, quantity, quantity * (2000 + %[1]d), 0.06, 0.02, 'R', 'F', '%[4]s', date('%[4]s', '+10 days'),
  date('%[4]s', iif(supplier = %[10]d, '+20 days', '+5 days')), 'DELIVER IN PERSON', mode, 'keep upright' FROM line`,
		key, o.customer, o.ordered, o.shipped, brazil, canada, china, france, germany, saudi)
}

// writes places the order again, raises the price of a line until it heads any ranking, and cancels the order.
func (o order) writes() []string {
	return []string{
		"BEGIN;" + o.insert(0) + "; COMMIT",
		`UPDATE lineitem SET l_extendedprice = l_extendedprice * 100 WHERE l_orderkey = 0 AND l_linenumber = 7`,
		`BEGIN; DELETE FROM lineitem WHERE l_orderkey = 0; DELETE FROM orders WHERE o_orderkey = 0; COMMIT`,
	}
}

// update returns two writes to one row, of which the second undoes the first.
func update(table, where, set, reset string) []string {
	return []string{"UPDATE " + table + " SET " + set + " WHERE " + where, "UPDATE " + table + " SET " + reset + " WHERE " + where}
}

var (
	reprice = update("partsupp", fmt.Sprint("ps_partkey = 1 AND ps_suppkey = ", germany), "ps_supplycost = 5000", "ps_supplycost = 1")
	payment = update("customer", "c_custkey = 9", "c_acctbal = 12000", "c_acctbal = 9999")
	// The supplier moves, and draws a complaint.
	move = update("supplier", fmt.Sprint("s_suppkey = ", canada),
		"s_address = '1' || s_address, s_comment = s_comment || '"+complaint+"'",
		"s_address = substr(s_address, 2), s_comment = replace(s_comment, '"+complaint+"', '')")
)
