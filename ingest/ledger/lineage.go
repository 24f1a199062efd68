package ledger

import (
	"slices"
)

// Rewrite says that a compaction moved the rows of some data files into others.
// Through these a load is traced to the files that hold its rows now.
type Rewrite struct {
	From []string `json:"from"`
	To   []string `json:"to"`
	// Thinned is set if deletion vectors kept some rows back.
	Thinned bool `json:"thinned,omitempty"`
}

// traceBack adds to a set of data files those whose rows lie wholly within the set.
func traceBack(commits []Commit, files map[string]bool) {
	for _, commit := range slices.Backward(commits) {
		for _, rewrite := range commit.Rewrites {
			if len(rewrite.To) > 0 && allIn(rewrite.To, files) {
				for _, path := range rewrite.From {
					files[path] = true
				}
			}
		}
	}
}

func allIn(paths []string, files map[string]bool) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return !files[path] })
}

// present returns the data files of the commits that are live, or were compacted into live ones.
func (l *Ledger) present(commits []Commit) map[string]bool {
	files := map[string]bool{}
	for _, commit := range commits {
		for _, path := range commit.written() {
			if _, live := l.snapshot.File(path); live {
				files[path] = true
			}
		}
	}
	traceBack(commits, files)
	return files
}

func (c Commit) written() []string {
	paths := slices.Clip(c.DataFiles)
	for _, rewrite := range c.Rewrites {
		paths = append(paths, rewrite.To...)
	}
	return paths
}

// Pinned returns the live data files that a compaction must leave alone, as a replay has yet to remove them.
func (l *Ledger) Pinned() (map[string]bool, error) {
	pinned := map[string]bool{}
	for _, e := range l.events {
		for i := 0; i < len(e.Markers) && len(e.Paths) > 0; i++ {
			remnants, _, err := l.Remnants(e.Markers[i])
			if err != nil {
				return nil, err
			}
			for _, add := range remnants {
				pinned[add.Path] = true
			}
		}
	}
	return pinned, nil
}

// Tally sets the rows that loads brought against those of the data files that hold them.
type Tally struct {
	// Version is that of the loads, or -1 for all of them.
	Version        int64
	Loaded, Stored int64
}

// Balance returns the tallies that the table's history allows: one for each
// append whose files are still live, and last one for all loads if nothing but
// recorded compactions has touched their rows.
func (l *Ledger) Balance() (tallies []Tally, err error) {
	loaded := map[int64]int64{}
	err = l.Histories(func(history []Entry) bool {
		for _, e := range history {
			if e.Kind == Loaded {
				loaded[e.Marker] += e.Rows
			}
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	commits, err := l.Commits()
	total, traceable, holders := Tally{Version: -1}, true, map[string]bool{}
	for _, commit := range commits {
		if !l.Stands(commit.Marker) {
			continue
		}
		// A clone's inherited commits do not know their files.
		plain := !commit.Mixed && (len(commit.DataFiles) > 0 || loaded[commit.Marker] == 0)
		if stored, known := l.rowsIn(commit.DataFiles); plain && known && len(commit.DataFiles) > 0 {
			tallies = append(tallies, Tally{commit.Version(), loaded[commit.Marker], stored})
		}
		total.Loaded, traceable = total.Loaded+loaded[commit.Marker], traceable && plain
		for _, path := range commit.DataFiles {
			holders[path] = true
		}
		for _, rewrite := range commit.Rewrites {
			traceable = rewrite.carry(holders) && traceable
		}
	}
	var paths []string
	for path := range holders {
		paths = append(paths, path)
	}
	if stored, known := l.rowsIn(paths); traceable && known {
		total.Stored = stored
		tallies = append(tallies, total)
	}
	return tallies, err
}

// carry follows a set of files through the rewrite. It reports false if their rows can no longer be counted.
func (r Rewrite) carry(files map[string]bool) bool {
	if !slices.ContainsFunc(r.From, func(path string) bool { return files[path] }) {
		return true
	}
	if r.Thinned || !allIn(r.From, files) {
		return false
	}
	for _, path := range r.From {
		delete(files, path)
	}
	for _, path := range r.To {
		files[path] = true
	}
	return true
}

// rowsIn is known if all the files are live and whole.
func (l *Ledger) rowsIn(paths []string) (total int64, known bool) {
	for _, path := range paths {
		add, live := l.snapshot.File(path)
		if !live || add.DeletionVector != nil {
			return 0, false
		}
		rows, counted := add.NumRecords()
		if !counted {
			return 0, false
		}
		total += rows
	}
	return total, true
}
