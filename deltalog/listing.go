package deltalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

const (
	logDir             = "_delta_log"
	lastCheckpointName = logDir + "/_last_checkpoint"
	versionDigits      = 20
)

func versionPrefix(version int64) string  { return fmt.Sprintf("%s/%020d", logDir, version) }
func entryName(version int64) string      { return versionPrefix(version) + ".json" }
func checkpointName(version int64) string { return versionPrefix(version) + ".checkpoint.parquet" }

// What follows the version in a file's name.
var (
	wholeCheckpointSuffix = regexp.MustCompile(`^\.checkpoint(\.parquet|\.[^.]+\.(json|parquet))$`)
	checkpointPartSuffix  = regexp.MustCompile(`^\.checkpoint\.\d{10}\.(\d{10})\.parquet$`)
	compactionSuffix      = regexp.MustCompile(`^\.(\d{20})\.compacted\.json$`)
)

// A logFile is a commit, or a compaction of the commits that end at its version.
type logFile struct {
	name     string
	version  int64
	modified time.Time
	size     int64
}

// A checkpoint has all of its parts.
type checkpoint struct {
	version int64
	parts   []string
}

// A listing is the log from some version on, in ascending order.
type listing struct {
	all         []logFile // whatever starts with a version, and under that version
	entries     []logFile
	checkpoints []checkpoint
	compactions map[int64][]logFile // by first version
	latest      int64               // -1 without entries and checkpoints
	// occupied is set by any trace of a table, usable or not.
	occupied bool
}

func (t *Table) list(ctx context.Context, from int64) (*listing, error) {
	query := storage.Query{Dir: logDir}
	if from > 0 {
		query.After = versionPrefix(from)
	}
	objects, err := t.store.List(ctx, query)
	if err != nil && !errors.Is(err, storage.ErrNotExist) {
		return nil, err
	}
	log := &listing{latest: -1, compactions: map[int64][]logFile{}}
	parts := map[[2]int64][]string{} // by version and number of parts
	for _, object := range objects {
		base := strings.TrimPrefix(object.Name, logDir+"/")
		number, err := strconv.ParseUint(base[:min(len(base), versionDigits)], 10, 62)
		if err != nil || len(base) <= versionDigits {
			log.occupied = log.occupied || object.Name == lastCheckpointName
			continue
		}
		log.occupied = true
		version, suffix := int64(number), base[versionDigits:]
		log.all = append(log.all, logFile{object.Name, version, object.ModTime, object.Size})
		if suffix == ".json" {
			log.entries = append(log.entries, logFile{object.Name, version, object.ModTime, object.Size})
			log.latest = version
		} else if wholeCheckpointSuffix.MatchString(suffix) {
			log.addCheckpoint(version, object.Name)
		} else if count, ok := numberIn(checkpointPartSuffix, suffix); ok {
			key := [2]int64{version, count}
			if parts[key] = append(parts[key], object.Name); int64(len(parts[key])) == count {
				log.addCheckpoint(version, parts[key]...)
			}
		} else if last, ok := numberIn(compactionSuffix, suffix); ok && last >= version {
			log.compactions[version] = append(log.compactions[version], logFile{object.Name, last, object.ModTime, object.Size})
		}
	}
	return log, nil
}

func numberIn(pattern *regexp.Regexp, text string) (int64, bool) {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	return asInteger(match[1])
}

func (l *listing) addCheckpoint(version int64, parts ...string) {
	l.checkpoints, l.latest = append(l.checkpoints, checkpoint{version, parts}), version
}

// listExisting lists the whole log of a table that must exist.
func (t *Table) listExisting(ctx context.Context) (*listing, error) {
	log, err := t.list(ctx, 0)
	if err == nil && !log.occupied {
		return nil, fmt.Errorf("%w at %s", ErrNoTable, t.store.Location())
	}
	return log, err
}

func (l *listing) versions() []int64 {
	versions := make([]int64, len(l.entries))
	for i, file := range l.entries {
		versions[i] = file.version
	}
	return versions
}

// starts returns the places from which a replay can reach a version, newest
// first. The start of the log counts as a checkpoint without parts at version -1.
func (l *listing) starts(target int64) []checkpoint {
	var starts []checkpoint
	for _, candidate := range slices.Backward(l.checkpoints) {
		if candidate.version <= target {
			starts = append(starts, candidate)
		}
	}
	if len(l.entries) > 0 && l.entries[0].version == 0 || len(l.compactions[0]) > 0 {
		starts = append(starts, checkpoint{version: -1})
	}
	return starts
}

// earliest returns the first version that can be rebuilt, if there is any.
func (l *listing) earliest() (int64, bool) {
	starts := l.starts(l.latest)
	if len(starts) == 0 || l.latest < 0 {
		return 0, false
	}
	return max(starts[len(starts)-1].version, 0), true
}

// firstEntry returns the index of the first entry from a version on.
func (l *listing) firstEntry(version int64) int {
	return sort.Search(len(l.entries), func(i int) bool { return l.entries[i].version >= version })
}

// route returns the files that lead from one version to another. Compactions
// only stand in for entries that have gone, since not all writers reconcile them.
// It names unlisted entries too, as a listing can miss a file made meanwhile,
// but ends early when there are too many of them for that to be the reason.
func (l *listing) route(from, to int64) []logFile {
	var files []logFile
	for from < to && len(files) <= len(l.entries)+len(l.compactions)+maxParallelReads {
		next := logFile{name: entryName(from + 1), version: from + 1}
		for _, compaction := range l.compactions[from+1] {
			listed := l.firstEntry(compaction.version+1) - l.firstEntry(from+1)
			if compaction.version <= to && int64(listed) < compaction.version-from {
				next = compaction
			}
		}
		files, from = append(files, next), next.version
	}
	return files
}

// checkpointHint is the content of _last_checkpoint.
type checkpointHint struct {
	Version       int64 `json:"version"`
	Size          int64 `json:"size"`
	NumOfAddFiles int   `json:"numOfAddFiles"`
}

// hintedCheckpoint returns the version in _last_checkpoint, or -1. That file
// only saves work, so one that cannot be read is passed over.
func (t *Table) hintedCheckpoint(ctx context.Context) int64 {
	var hint checkpointHint
	data, err := storage.Get(ctx, t.store, lastCheckpointName)
	if err != nil || json.Unmarshal(data, &hint) != nil {
		return -1
	}
	return hint.Version
}
