package server

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/freshet/freshet/internal/postgres/upstream"
)

// replicaCollector has the metrics of a node that follows Postgres.
type replicaCollector struct{ tracker *upstream.Tracker }

func (c replicaCollector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c replicaCollector) Collect(out chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	t := c.tracker
	lag, stale := t.Lag(), 0.0
	if t.Stale() {
		stale = 1
	}
	collect(out, []metric{
		{"replica_stale", "1 while the node is cut off from Postgres, or lags too far.", gauge, stale},
		{"replica_lag_seconds", "How long the node has been behind Postgres.", gauge, lag.Time.Seconds()},
		{"replica_lag_bytes", "Bytes of Postgres's log that are yet to be applied.", gauge, float64(lag.Bytes)},
		{"replica_lsn", "The LSN that has been applied, as a number.", gauge, float64(lag.Applied)},
		{"replica_left_out_tables", "Tables that cannot be followed.", gauge, float64(t.LeftOut.Load())},
		{"replica_transactions_total", "Transactions applied.", counter, float64(t.Transactions.Load())},
		{"replica_changes_total", "Changes of rows applied.", counter, float64(t.Changes.Load())},
		{"replica_copied_tables_total", "Times that a table was copied whole.", counter, float64(t.CopiedTables.Load())},
		{"replica_copied_rows_total", "Rows copied.", counter, float64(t.CopiedRows.Load())},
	})
}
