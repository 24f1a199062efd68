package monitor

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
)

// status is a pipeline at one moment. It is also what the page is drawn from.
type status struct {
	Name        string    `json:"name"`
	Source      string    `json:"source"`
	Table       string    `json:"table"`
	Shard       string    `json:"shard,omitempty"`
	State       state     `json:"state"`
	Error       string    `json:"error,omitempty"`
	Version     *int64    `json:"version"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	Loaded      amount    `json:"loaded"`
	Backlog     backlog   `json:"backlog"`
	RolledBack  int       `json:"rolled_back"`
	// Counts holds the number of files that need attention, by outcome.
	Counts        map[ingest.Outcome]int `json:"attention_counts"`
	Attention     []advice               `json:"attention"`
	Commits       []commit               `json:"commits"`
	RowsPerSecond []float64              `json:"rows_per_second"`
}

type backlog struct {
	Files         int     `json:"files"`
	UnreadBytes   int64   `json:"unread_bytes"`
	OldestSeconds float64 `json:"oldest_seconds"`
}

func (s *status) ready() bool { return s.State == idle || s.State == loading }

// status leaves out the list of files that need attention.
func (p *Pipeline) status(now time.Time) *status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	s := &status{
		Name: p.about.Name, Source: p.about.Source, Table: p.about.Table, Shard: p.about.Shard,
		State: p.state, Error: p.problem, Version: p.version, LastSuccess: p.lastSuccess, Loaded: p.loaded, RolledBack: p.rolledBack,
		Counts: map[ingest.Outcome]int{}, Commits: append([]commit{}, p.commits...), RowsPerSecond: make([]float64, plotSteps),
	}
	for _, file := range p.attention {
		s.Counts[file.Outcome]++
	}
	for _, point := range p.plot {
		if age := stepOf(now) - point.step; age >= 0 && age < plotSteps {
			s.RowsPerSecond[plotSteps-1-age] = float64(point.rows) / plotStep.Seconds()
		}
	}
	if p.gauges == nil {
		return s
	}
	files, oldest := p.gauges.Backlog()
	if files > 0 {
		done, expected := p.gauges.Progress()
		s.Backlog = backlog{Files: files, UnreadBytes: max(expected-done, 0)}
		if !oldest.IsZero() {
			s.Backlog.OldestSeconds = max(now.Sub(oldest).Seconds(), 0)
		}
	}
	if files > s.Counts[ingest.Waiting]+s.Counts[ingest.Failed] && (s.State == starting || s.State == idle) {
		s.State = loading
	}
	return s
}

// urgentFiles returns the files that need attention, those that only wait last.
func (p *Pipeline) urgentFiles() []ingest.FileResult {
	p.mutex.Lock()
	files := slices.Collect(maps.Values(p.attention))
	p.mutex.Unlock()
	slices.SortFunc(files, func(a, b ingest.FileResult) int {
		if a.Outcome != b.Outcome {
			return cmp.Compare(a.Outcome, b.Outcome)
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return files
}

// advice is something that needs attention, and what to do about it.
type advice struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Reason  string `json:"reason"`
	Remedy  string `json:"remedy"`
	Command string `json:"command,omitempty"`
}

const maxAdvice = 50

var globSyntax = regexp.MustCompile(`[*?\[\]{}\\]`)

func (p *Pipeline) advise(rolledBack int) []advice {
	list := []advice{}
	if rolledBack > 0 {
		list = append(list, advice{
			Name: display.Count(rolledBack, "file"), State: "rolled-back", Reason: "A restore took their rows out of the table.",
			Remedy:  "Bring them back with deltaload replay, or dismiss them with deltaload unload --keep-rows. To list them:",
			Command: p.about.Command("files", "--state", "rolled-back"),
		})
	}
	files := p.urgentFiles()
	for _, file := range files[:min(len(files), maxAdvice)] {
		item := advice{Name: display.Safe(file.Name), State: string(file.Outcome), Reason: display.Safe(file.Reason)}
		switch file.Outcome {
		case ingest.Rejected:
			item.Remedy = "Correct the file or the options, and it is tried again."
			// A command that spelled out control characters would name another file.
			if item.Name == file.Name {
				item.Remedy += " To dismiss it:"
				item.Command = p.about.Command("unload", "--keep-rows", "--include", "/"+globSyntax.ReplaceAllString(file.Name, `\$0`))
			}
		case ingest.Skipped:
			item.Remedy = "Choose with --load-duplicates or --skip-duplicates, or remove the file."
		case ingest.Waiting:
			item.Remedy = "It loads by itself when it is ready. If it stays here, look at what writes it."
		default:
			item.Remedy = "Check its permissions and its storage. It is tried again at every scan."
		}
		list = append(list, item)
	}
	return list
}
