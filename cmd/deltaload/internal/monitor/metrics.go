package monitor

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/deltaload/deltaload/ingest"
)

// Labels hold only a pipeline's name and fixed words, so the number of series is bounded.
const namespace = "deltaload"

// countedOutcomes leaves out waiting, which is on the way to one of these.
var countedOutcomes = []ingest.Outcome{ingest.Loaded, ingest.Skipped, ingest.Rejected, ingest.Failed}

type counters struct {
	files, bytes, rows *prometheus.CounterVec
	conflicts, errors  prometheus.Counter
	commits            prometheus.Histogram
}

func newCounters(pipeline string) *counters {
	labels := prometheus.Labels{"pipeline": pipeline}
	options := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help, ConstLabels: labels}
	}
	// Series start at zero, or increase() would miss their first event.
	byOutcome := func(name, help string, outcomes ...ingest.Outcome) *prometheus.CounterVec {
		counter := prometheus.NewCounterVec(options(name, help), []string{"outcome"})
		for _, outcome := range outcomes {
			counter.WithLabelValues(string(outcome))
		}
		return counter
	}
	return &counters{
		files:     byOutcome("files_total", "Source files, by what became of them.", countedOutcomes...),
		bytes:     byOutcome("bytes_total", "Sizes of source files, by what became of them.", countedOutcomes...),
		rows:      byOutcome("rows_total", "Rows of loaded files that were loaded or left out.", ingest.Loaded, ingest.Rejected),
		conflicts: prometheus.NewCounter(options("commit_conflicts_total", "Commits whose version another writer took first.")),
		errors:    prometheus.NewCounter(options("errors_total", "Rounds of loading that failed.")),
		commits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Namespace: namespace, Name: "commit_duration_seconds", ConstLabels: labels,
			Help:    "Time from the first attempt at a commit to its success.",
			Buckets: []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60},
		}),
	}
}

func (c *counters) countFile(file ingest.FileResult) {
	if file.Outcome == ingest.Waiting {
		return
	}
	c.files.WithLabelValues(string(file.Outcome)).Inc()
	c.bytes.WithLabelValues(string(file.Outcome)).Add(float64(max(file.Size, 0)))
	if file.Outcome == ingest.Loaded {
		c.rows.WithLabelValues(string(ingest.Loaded)).Add(float64(file.Rows))
		c.rows.WithLabelValues(string(ingest.Rejected)).Add(float64(file.SkippedRows))
	}
}

// gauges reads a pipeline when it is scraped, so that the values move within a long pass.
type gauges struct{ *Pipeline }

// Describe is silent, since the series of the table's version comes only with the table.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	s := g.status(time.Now())
	labels := prometheus.Labels{"pipeline": s.Name}
	send := func(name, help string, value float64) {
		gauge := prometheus.NewGauge(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help, ConstLabels: labels})
		gauge.Set(value)
		metrics <- gauge
	}
	var ready, lastSuccess float64
	if s.ready() {
		ready = 1
	}
	if !s.LastSuccess.IsZero() {
		lastSuccess = float64(s.LastSuccess.UnixMilli()) / 1000
	}
	send("pipeline_ready", "1 if the pipeline is idle or loading, 0 if it is starting, failing or stopped.", ready)
	send("last_success_timestamp_seconds", "When the last commit or sound round ended; 0 before the first.", lastSuccess)
	send("backlog_files", "Files that are on their way into the table.", float64(s.Backlog.Files))
	send("backlog_bytes", "Bytes of the backlog that are still to be read.", float64(s.Backlog.UnreadBytes))
	send("backlog_oldest_age_seconds", "Time since the oldest file of the backlog was modified; 0 with no backlog.", s.Backlog.OldestSeconds)
	send("rolled_back_files", "Loads that a restore took out of the table, and that a replay would bring back.", float64(s.RolledBack))
	if s.Version != nil {
		send("table_version", "The version of the table when it was last read.", float64(*s.Version))
	}
	for _, outcome := range []ingest.Outcome{ingest.Rejected, ingest.Waiting, ingest.Failed, ingest.Skipped} {
		labels["state"] = string(outcome)
		send("attention_files", "Files in the zone that are not in the table, by their state.", float64(s.Counts[outcome]))
	}
}

func newRegistry(version string, pipelines []*Pipeline) (*prometheus.Registry, error) {
	all := []prometheus.Collector{
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Namespace: namespace, Name: "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
		}, func() float64 { return 1 }),
	}
	for _, p := range pipelines {
		c := p.counters
		all = append(all, gauges{p}, c.files, c.bytes, c.rows, c.conflicts, c.errors, c.commits)
	}
	registry := prometheus.NewRegistry()
	for _, collector := range all {
		if err := registry.Register(collector); err != nil {
			return nil, err
		}
	}
	return registry, nil
}
