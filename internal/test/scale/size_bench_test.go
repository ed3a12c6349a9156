package scale_test

import (
	"runtime"
	"testing"
	"time"
)

// BenchmarkTenTimes reports by how much the cost of each job grows at ten times its usual size. Linear is 10.
// x-own is the time less that of SQLite's compiling the job's query once, x-held is for the memory of the views,
// and x-bytes for all that was allocated.
func BenchmarkTenTimes(b *testing.B) {
	for _, kind := range largeJobs {
		for _, job := range kind.jobs {
			b.Run(job.name, job.benchmark)
		}
	}
}

func (job largeJob) benchmark(b *testing.B) {
	const leastTries, leastTime = 3, 2 * time.Second
	var small, large jobCost
	// The sizes take turns, so that a slow spell of the machine falls on both.
	for tries, began := 0, time.Now(); tries < leastTries || time.Since(began) < leastTime; tries++ {
		small.try(b, job, job.usual)
		large.try(b, job, 10*job.usual)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large.seconds*1000, "ms")
	b.ReportMetric(large.seconds/small.seconds, "x-time")
	b.ReportMetric((large.seconds-large.compiling)/(small.seconds-small.compiling), "x-own")
	b.ReportMetric(large.allocated/small.allocated, "x-bytes")
	if small.held > 0 {
		b.ReportMetric(large.held/small.held, "x-held")
	}
}

// jobCost holds the least of some tries.
type jobCost struct{ seconds, compiling, held, allocated float64 }

func (c *jobCost) try(b *testing.B, job largeJob, size int) {
	w := newWorkshop(b)
	defer w.close()
	work := job.prepare(w, size)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	lower(&c.seconds, secondsFor(work))
	runtime.ReadMemStats(&after)
	lower(&c.allocated, float64(after.TotalAlloc-before.TotalAlloc))
	lower(&c.held, float64(w.DB.Footprint().Views))
	if w.query != "" {
		lower(&c.compiling, secondsFor(func() { checked(w.SQL().Prepare(w.query)).Close() }))
	}
}

func secondsFor(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func lower(least *float64, v float64) {
	if *least == 0 || v < *least {
		*least = v
	}
}
