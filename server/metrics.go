package server

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/freshet/freshet/internal/engine"
	"github.com/freshet/freshet/internal/postgres/upstream"
	"github.com/freshet/freshet/internal/serve/rpc"
)

// metrics holds the server's Prometheus metrics. Anyone may read them, so no label holds text that came from a client
// or from the database.
type metrics struct {
	registry    *prometheus.Registry
	connections *prometheus.GaugeVec
	sent        *prometheus.CounterVec
	requests    *prometheus.CounterVec
	seconds     *prometheus.HistogramVec
	refused     *prometheus.CounterVec
	dropped     prometheus.Counter
	namesBroken prometheus.Gauge
}

func newMetrics(e *engine.Engine, limits *rpc.Limits) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		engineCollector{e},
	)
	if tracker := upstream.Of(e.Store()); tracker != nil {
		registry.MustRegister(replicaCollector{tracker})
	}
	add := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		registry: registry,
		connections: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "freshet_connections",
			Help: "Open connections and running calls.",
		}, []string{"transport"}),
		sent:     counters("freshet_sent_bytes_total", "Bytes of messages sent, before compression.", "transport"),
		requests: counters("freshet_requests_total", "Requests, by their error code or 0.", "method", "code"),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "freshet_request_seconds", Help: "Time to carry out a request.", Buckets: prometheus.ExponentialBuckets(0.0001, 4, 10),
		}, []string{"method"}),
		refused: counters("freshet_refused_total", "HTTP requests and messages turned away before they ran.", "status"),
		dropped: add.NewCounter(prometheus.CounterOpts{Name: "freshet_dropped_total", Help: "Clients dropped for not reading."}),
		namesBroken: add.NewGauge(prometheus.GaugeOpts{
			Name: "freshet_queries_file_broken",
			Help: "1 while the queries file cannot be reloaded, or a name does not fit the schema.",
		}),
	}
	add.NewCounterFunc(prometheus.CounterOpts{
		Name: "freshet_failed_writes_total", Help: "Writes that ran out of time, met a lock, or failed on the disk.",
	}, func() float64 { return float64(limits.FailedWrites.Load()) })
	for _, transport := range []string{"websocket", "events", "http"} {
		m.connections.WithLabelValues(transport)
	}
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func (m *metrics) observe(method string, code int, took time.Duration) {
	method = cmp.Or(method, "unknown")
	m.requests.WithLabelValues(method, strconv.Itoa(code)).Inc()
	m.seconds.WithLabelValues(method).Observe(took.Seconds())
}

// engineCollector reads the engine's counts once for each scrape.
type engineCollector struct{ engine *engine.Engine }

func (c engineCollector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c engineCollector) Collect(out chan<- prometheus.Metric) {
	s := c.engine.Stats()
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	collect(out, []metric{
		{"subscriptions", "Open subscriptions.", gauge, float64(s.Subscribers)},
		{"views", "Distinct queries and arguments, idle ones included.", gauge, float64(s.Views)},
		{"idle_views", "Views with no subscription.", gauge, float64(s.IdleViews)},
		{"steps_total", "Times that the views moved to a new version.", counter, float64(s.Steps)},
		{"foreign_commits_total", "Commits by other programs.", counter, float64(s.Foreign.Total)},
		{"untraced_commits_total", "Those of them whose rows could not be found.", counter, float64(s.Foreign.Untraced)},
		{"builds_total", "Results computed afresh.", counter, float64(s.Hydrations + s.Reruns)},
		{"memory_bytes", "Memory of the views, as counted against the budget.", gauge, float64(s.Memory)},
		{"memory_budget_bytes", "That budget.", gauge, float64(s.MaxMemory)},
		{"memory_refusals_total", "Views for which the budget or a quota had no room.", counter, float64(s.Refusals)},
		{"timeouts_total", "Results that took too long to compute afresh.", counter, float64(s.Timeouts)},
		{"deferrals_total", "Times that a view took costly changes outside a step.", counter, float64(s.Deferrals)},
		{"slow_steps_total", "Steps that took over a quarter of a second.", counter, float64(s.SlowSteps)},
		{"patches_total", "Patches computed.", counter, float64(s.Patches)},
		{"offers_total", "Times that a changed row was taken to a view.", counter, float64(s.Offers)},
		{"rows_read_total", "Rows read for views.", counter, float64(s.RowsRead)},
	})
	rebuilds := prometheus.NewDesc("freshet_rebuilds_total", "Results computed afresh that were not a view's first.",
		[]string{"reason"}, nil)
	for reason := engine.Rerun; reason < engine.Reasons; reason++ {
		out <- prometheus.MustNewConstMetric(rebuilds, prometheus.CounterValue, float64(s.Again[reason]), reason.String())
	}
}

type metric struct {
	name, help string
	kind       prometheus.ValueType
	value      float64
}

func collect(out chan<- prometheus.Metric, metrics []metric) {
	for _, m := range metrics {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("freshet_"+m.name, m.help, nil, nil), m.kind, m.value)
	}
}
