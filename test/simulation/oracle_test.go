package simulation

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

type row struct {
	id    int
	store string
}

// revision identifies one version of a source file in the ledger's listings.
type revision struct {
	path          string
	size, modTime int64
}

func isTemporary(name string) bool { return path.Ext(name) == ".tmp" }

// checkRun checks the table and the source after a run that selected the anchored names in include, or else all files.
// A file that the report does not name is accepted: its records must be in the table from now on.
// It returns the names of the complete files that are not accepted.
func (s *simulator) checkRun(report *ingest.Report, include []string) (unresolved []string) {
	results := map[string]ingest.FileResult{}
	for _, result := range report.Attention {
		results[result.Name] = result
	}
	isPending := map[*delivery]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		file := s.files[name]
		result, isReported := results[name]
		switch {
		case isTemporary(name) || include != nil && !slices.Contains(include, "/"+name):
		case isReported:
			s.checkUnresolvedFile(name, result)
			if !file.isIncomplete {
				unresolved = append(unresolved, name)
			}
		case !file.isIncomplete:
			s.acceptFile(name, file)
			continue
		}
		isPending[file.delivery] = true
	}
	s.checkRows(s.countExpectedRows(), s.countExpectedRows())
	for _, file := range s.files {
		if !isPending[file.delivery] {
			file.delivery.isAmbiguous, file.delivery.changed = false, 0
		}
	}
	s.checkCleanup(results)
	return unresolved
}

func (s *simulator) checkUnresolvedFile(name string, result ingest.FileResult) {
	file := s.files[name]
	switch {
	case result.Reason == "" || result.Outcome == ingest.Failed:
		s.failf("%s has outcome %q and reason %q", name, result.Outcome, result.Reason)
	case file.isIncomplete:
	case !file.delivery.mayBeRejected() || file.recordCount == 0:
		s.failf("%s (%v) is unambiguous, but is %s: %s", name, file, result.Outcome, result.Reason)
	case !strings.Contains(result.Reason, "--load-duplicates") || !strings.Contains(result.Reason, "--skip-duplicates"):
		s.failf("%s is %s, and the reason does not name both options: %s", name, result.Outcome, result.Reason)
	}
}

func (s *simulator) acceptFile(name string, file *sourceFile) {
	d := file.delivery
	if file.recordCount == 0 {
		return
	}
	s.acceptedRevisions[revision{s.getPath(name), int64(len(file.data)), file.modTime.UnixNano()}] = true
	s.lastAcceptedByName[name] = d
	if d.loadedCount == 0 {
		s.counters.deliveries.Add(1)
	}
	s.counters.rows.Add(int64(max(0, file.recordCount-d.loadedCount)))
	d.loadedCount = max(d.loadedCount, file.recordCount)
}

func (s *simulator) countExpectedRows() map[row]int {
	return s.countRows(func(d *delivery) int { return d.loadedCount })
}

// countRows returns how often each row is in a table that has the first getRecordCount(d) records of each delivery d.
func (s *simulator) countRows(getRecordCount func(*delivery) int) map[row]int {
	counts, latestIDByKey := map[row]int{}, map[int]int{}
	for _, d := range s.deliveries {
		for _, id := range d.recordIDs[:getRecordCount(d)] {
			counts[row{id, d.store}]++
			latestIDByKey[id%keyCount] = max(latestIDByKey[id%keyCount], id)
		}
	}
	if s.isMerged {
		clear(counts)
		for _, id := range latestIDByKey {
			counts[row{id: id}] = 1
		}
	}
	return counts
}

// checkRows fails unless the count of each row in the table is between its counts in minimum and maximum.
func (s *simulator) checkRows(minimum, maximum map[row]int) {
	actual := s.readTableRows()
	var differences []string
	for r, count := range actual {
		if count > maximum[r] {
			differences = append(differences, fmt.Sprintf("row %v has count %d, expected %d", r, count, maximum[r]))
		}
	}
	for r, count := range minimum {
		if actual[r] < count {
			differences = append(differences, fmt.Sprintf("row %v has count %d, expected %d", r, actual[r], count))
		}
	}
	if len(differences) > 0 {
		s.failf("%s (%d rows differ)", slices.Min(differences), len(differences))
	}
}

func (s *simulator) readTableRows() map[row]int {
	counts := map[row]int{}
	snapshot, err := deltalog.New(s.table).Snapshot(s.ctx)
	if errors.Is(err, deltalog.ErrNoTable) {
		return counts
	}
	s.checkNoError("Snapshot", err)
	for add := range snapshot.Files() {
		if s.rowsByDataFile[add.Path] == nil {
			s.rowsByDataFile[add.Path] = s.readDataFile(snapshot, add)
		}
		for _, r := range s.rowsByDataFile[add.Path] {
			counts[r]++
		}
	}
	return counts
}

func (s *simulator) readDataFile(snapshot *deltalog.Snapshot, add *deltalog.Add) (rows []row) {
	for batch, err := range snapshot.ScanFile(s.ctx, add, nil) {
		s.checkNoError("ScanFile", err)
		getValue := func(column string, index int) string {
			if indices := batch.Schema().FieldIndices(column); len(indices) > 0 && batch.Column(indices[0]).IsValid(index) {
				return batch.Column(indices[0]).ValueStr(index)
			}
			return ""
		}
		for i := range int(batch.NumRows()) {
			id, err := strconv.Atoi(getValue("id", i))
			if err != nil || len(getValue("padding", i)) != s.paddingSize || s.isMerged && getValue(sourceColumn, i) == "" {
				s.failf("the row with id %q has a truncated or missing value", getValue("id", i))
			}
			rows = append(rows, row{id, getValue("store", i)})
		}
	}
	return rows
}

// checkCleanup checks and forgets the files that have left the source.
func (s *simulator) checkCleanup(unresolved map[string]ingest.FileResult) {
	isGone := func(name string, _ *sourceFile) bool {
		_, err := os.Stat(s.getPath(name))
		return err != nil
	}
	for _, name := range s.listNames(isGone) {
		file := s.files[name]
		_, isUnresolved := unresolved[name]
		s.tracef("    %s: cleaned up", name)
		switch {
		case s.cleanup == cleanupNone:
			s.failf("%s has left the source without a cleanup option", name)
		case isUnresolved || file.recordCount > file.delivery.loadedCount:
			s.failf("%s (%v) has left the source, but its rows are not in the table", name, file)
		case s.cleanup == cleanupArchive && !s.isArchived(file):
			s.failf("%s (%v) has left the source, but is not in the archive", name, file)
		}
		file.delivery.wasCleanedUp = true
		s.cleanedUpFiles = append(s.cleanedUpFiles, file)
		delete(s.files, name)
	}
}

func (s *simulator) isArchived(file *sourceFile) bool {
	return slices.ContainsFunc(requireValue(s.archive.List(s.ctx, storage.Query{Recursive: true})), func(object storage.Object) bool {
		return object.Size == int64(len(file.data)) && bytes.Equal(requireValue(storage.Get(s.ctx, s.archive, object.Name)), file.data)
	})
}

// checkFilesAreListed checks that each accepted file is listed as a load, or as skipped with a reason.
func (s *simulator) checkFilesAreListed() {
	if len(s.acceptedRevisions) == 0 {
		return
	}
	unlisted := maps.Clone(s.acceptedRevisions)
	markListed := func(load ledger.Load) error {
		if load.State == ledger.StateSkipped {
			s.counters.skips.Add(1)
		}
		if load.State != ledger.StateSkipped || load.Reason != ledger.ReasonNone {
			delete(unlisted, revision{strings.TrimPrefix(load.Path, "file://"), load.Size, load.ModTime})
		}
		return nil
	}
	s.checkNoError("Loads", ingest.Loads(s.ctx, s.tablePath, "", markListed))
	s.checkNoError("VisitSkippedFiles", ingest.VisitSkippedFiles(s.ctx, s.tablePath, "", markListed))
	for r := range unlisted {
		s.failf("%s with size %d is listed neither as a load nor as skipped", r.path, r.size)
	}
}
