package ledger

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// Commit is what the ledger keeps about one of its commits, beside the files.
type Commit struct {
	Marker int64     `json:"-"`
	Parent int64     `json:"parent,omitempty"`
	Time   time.Time `json:"time"`
	// LoadTime is when the load began, which unlike Time is known while its rows are written.
	LoadTime time.Time `json:"loadTime,omitzero"`
	// Options are those of the load, for a replay to use again.
	Options json.RawMessage `json:"options,omitempty"`
	// DataFiles are the log paths of the files that the commit added for its loads.
	// Those of a merge hold rows of earlier commits too.
	DataFiles []string `json:"dataFiles,omitempty"`
	// Schema is the table's after a load. If an earlier commit has the same, SchemaAt names that instead.
	Schema   string `json:"schema,omitempty"`
	SchemaAt int64  `json:"schemaAt,omitempty"`
	// Mixed is set unless the commit only appended its loads' rows.
	Mixed bool `json:"mixed,omitempty"`
	// Rewrites are those of a compaction.
	Rewrites []Rewrite `json:"rewrites,omitempty"`
	// Events are those whose lists are too long for every header.
	Events []Event `json:"events,omitempty"`
	// SkippedRows names the object, within the ledger's folder, of the rows left out.
	SkippedRows string `json:"skippedRows,omitempty"`
	// Tombstones name the objects, within the ledger's folder, that together hold
	// every key deleted by a sequenced merge, as of this commit. It is nil,
	// not empty, in a commit that leaves them as they were.
	Tombstones []string `json:"tombstones,omitzero"`
}

// Objects returns every object that the record names, within the ledger's
// folder. They are needed for as long as the commit stands or can be restored.
func (c Commit) Objects() []string {
	if c.SkippedRows == "" {
		return c.Tombstones
	}
	return append([]string{c.SkippedRows}, c.Tombstones...)
}

// Version is the table version of the commit.
func (c Commit) Version() int64 { return versionOf(c.Marker) }

// Commits are stored as entries, so that they merge into runs like the rest.
// No file's path starts with this, and it sorts first.
const commitPrefix = "\x00"

func commitPath(marker int64) string { return fmt.Sprintf("%s%020d", commitPrefix, marker) }

func (c Commit) entry() (Entry, error) {
	detail, err := json.Marshal(c)
	return Entry{Path: commitPath(c.Marker), Kind: commitKind, Marker: c.Marker, First: c.Marker, Detail: string(detail)}, err
}

func commitOf(e *Entry) (Commit, error) {
	commit := Commit{Marker: e.Marker}
	if err := json.Unmarshal([]byte(e.Detail), &commit); err != nil {
		return commit, damaged(segmentName(e.Marker), errMalformed)
	}
	return commit, nil
}

// CommitAt returns the commit of a marker. One that a repair could not recover has only its Marker.
func (l *Ledger) CommitAt(marker int64) (Commit, error) {
	found, err := l.History(commitPath(marker))
	if err != nil || len(found) == 0 {
		return Commit{Marker: marker}, err
	}
	return commitOf(&found[0])
}

// Commits returns the ledger's commits, oldest first.
func (l *Ledger) Commits() ([]Commit, error) { return commitsIn(l.parts) }

// WalkCommitsBackward yields the ledger's commits, newest first, and reads no more of them than it must.
func (l *Ledger) WalkCommitsBackward() iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		oldest := l.Marker()
		for marker := oldest; marker != 0; {
			commit, err := l.CommitAt(marker)
			if !yield(commit, err) || err != nil {
				return
			}
			oldest, marker = marker, commit.Parent
		}
		// The chain of parents does not reach the commits that a clone has inherited, or those before a lost one.
		commits, err := l.Commits()
		if err != nil {
			yield(Commit{}, err)
		}
		for _, commit := range slices.Backward(commits) {
			if commit.Marker < oldest && !yield(commit, nil) {
				return
			}
		}
	}
}

// Tombstones returns those of the newest standing commit that names any, so they follow restores.
func (l *Ledger) Tombstones() ([]string, error) {
	decides := func(c Commit) bool { return c.Tombstones != nil && l.Stands(c.Marker) }
	// It is nearly always one of the last, which spares reading them all.
	if commit, err := l.recent(decides); err != nil || commit.Marker != 0 {
		return commit.Tombstones, err
	}
	commits, err := l.Commits()
	for _, commit := range slices.Backward(commits) {
		if decides(commit) {
			return commit.Tombstones, err
		}
	}
	return nil, err
}

// recent returns the newest of the last few commits that meets a condition, or a zero one.
func (l *Ledger) recent(meets func(Commit) bool) (Commit, error) {
	for marker, left := l.Marker(), 16; marker != 0 && left > 0; left-- {
		commit, err := l.CommitAt(marker)
		if err != nil || meets(commit) {
			return commit, err
		}
		marker = commit.Parent
	}
	return Commit{}, nil
}

// SchemaHolder returns the marker of a recent commit that holds this very schema, or 0.
func (l *Ledger) SchemaHolder(schema string) (int64, error) {
	commit, err := l.recent(func(c Commit) bool { return c.Schema != "" || c.SchemaAt != 0 })
	if err == nil && commit.SchemaAt != 0 {
		commit, err = l.CommitAt(commit.SchemaAt)
	}
	if commit.Schema != schema {
		return 0, err
	}
	return commit.Marker, err
}

func commitsIn(parts []*part) (commits []Commit, err error) {
	walkErr := walk(parts, func(e *Entry) bool {
		if !strings.HasPrefix(e.Path, commitPrefix) {
			return false
		}
		var commit Commit
		commit, err = commitOf(e)
		commits = append(commits, commit)
		return err == nil
	})
	if walkErr != nil {
		return nil, walkErr
	}
	return commits, err
}
