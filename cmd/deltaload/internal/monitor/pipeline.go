// Package monitor follows running pipelines, and serves their metrics, health
// and status page. It may import ingest and display. Locations reach it redacted.
package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/deltaload/deltaload/ingest"
)

// state is what a pipeline is doing.
type state string

const (
	starting state = "starting" // it has not reached its zone and table yet
	idle     state = "idle"
	loading  state = "loading"
	failing  state = "failing" // and trying again
	stopped  state = "stopped" // by an error that no retry can mend
)

const (
	recentCommits = 10
	plotStep      = 5 * time.Second
	plotSteps     = 120
)

// Description says which pipeline is followed.
type Description struct {
	Name   string
	Source string
	Table  string
	Shard  string
	// Explain words an error.
	Explain func(error) string
	// Command returns a shell command that acts on the pipeline's table.
	Command func(verb string, options ...string) string
}

// Gauges is what a running loader tells at any time.
type Gauges interface {
	Progress() (done, expected int64)
	Backlog() (files int, oldest time.Time)
}

// Pipeline keeps what is known of one pipeline. It is safe for concurrent use.
type Pipeline struct {
	about    Description
	counters *counters

	mutex       sync.Mutex
	gauges      Gauges
	state       state
	problem     string
	version     *int64
	lastSuccess time.Time
	rolledBack  int
	attention   map[string]ingest.FileResult
	loaded      amount
	commits     []commit // the newest first
	plot        [plotSteps]plotted
}

type amount struct {
	Files int   `json:"files"`
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

func (a *amount) add(more amount) {
	a.Files, a.Rows, a.Bytes = a.Files+more.Files, a.Rows+more.Rows, a.Bytes+more.Bytes
}

type commit struct {
	amount
	Version int64     `json:"version"`
	Time    time.Time `json:"time"`
	Seconds float64   `json:"seconds"`
}

// plotted is the rows that were committed in one step of time.
type plotted struct{ step, rows int64 }

func stepOf(moment time.Time) int64 { return moment.UnixNano() / int64(plotStep) }

// NewPipeline returns a pipeline that is starting.
func NewPipeline(about Description) *Pipeline {
	return &Pipeline{about: about, counters: newCounters(about.Name), state: starting, attention: map[string]ingest.FileResult{}}
}

// Follow reads the backlog from a loader from now on.
func (p *Pipeline) Follow(gauges Gauges) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.gauges = gauges
}

// Stop records the error that ended the pipeline.
func (p *Pipeline) Stop(err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.counters.errors.Inc()
	p.state, p.problem = stopped, p.about.Explain(err)
}

// Hooks returns hooks that feed the pipeline, and then call next, whose File, Commit and Pass must be set.
func (p *Pipeline) Hooks(next ingest.Hooks) ingest.Hooks {
	hooks := next
	hooks.Conflict = p.counters.conflicts.Inc
	hooks.File = func(file ingest.FileResult) { p.noteFile(file); next.File(file) }
	hooks.Commit = func(result ingest.CommitResult) { p.noteCommit(result); next.Commit(result) }
	hooks.Pass = func(report *ingest.Report, err error) { p.notePass(report, err); next.Pass(report, err) }
	return hooks
}

// noteFile keeps the files that need attention current within a long pass.
func (p *Pipeline) noteFile(file ingest.FileResult) {
	p.counters.countFile(file)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if delete(p.attention, file.Name); file.NeedsAttention() {
		p.attention[file.Name] = file
	}
}

func (p *Pipeline) noteCommit(result ingest.CommitResult) {
	p.counters.commits.Observe(result.Took.Seconds())
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now, loaded := time.Now(), amount{result.Files, result.Rows, result.Bytes}
	p.state, p.problem, p.version, p.lastSuccess = idle, "", &result.Version, now
	p.loaded.add(loaded)
	p.commits = slices.Insert(p.commits[:min(len(p.commits), recentCommits-1)], 0, commit{loaded, result.Version, now, result.Took.Seconds()})
	step := stepOf(now)
	if p.plot[step%plotSteps].step != step {
		p.plot[step%plotSteps] = plotted{step: step}
	}
	p.plot[step%plotSteps].rows += result.Rows
}

func (p *Pipeline) notePass(report *ingest.Report, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	clear(p.attention)
	for _, file := range report.Attention {
		p.attention[file.Name] = file
	}
	p.rolledBack = report.RolledBack
	if err != nil {
		p.counters.errors.Inc()
		p.state, p.problem = failing, p.about.Explain(err)
		return
	}
	p.state, p.problem, p.version, p.lastSuccess = idle, "", report.Version, time.Now()
}
