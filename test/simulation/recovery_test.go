package simulation

import (
	"maps"
	"slices"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
)

// listAvailableFiles returns the files in the current root and in the archive.
func (s *simulator) listAvailableFiles() []*sourceFile {
	files := slices.Collect(maps.Values(s.files))
	if s.cleanup == cleanupArchive {
		files = append(files, s.cleanedUpFiles...)
	}
	return files
}

// countAvailableRecords returns the length of the longest available file of each delivery.
func (s *simulator) countAvailableRecords() map[*delivery]int {
	counts := map[*delivery]int{}
	for _, file := range s.listAvailableFiles() {
		if !file.isIncomplete {
			counts[file.delivery] = max(counts[file.delivery], file.recordCount)
		}
	}
	return counts
}

// restoreAndReplay restores an earlier version and replays. That must bring back every row or report a file,
// and may report one only if the records of some delivery are no longer available.
func (s *simulator) restoreAndReplay() {
	s.synchronize()
	if len(s.acceptedRevisions) == 0 {
		return
	}
	currentVersion := requireValue(deltalog.New(s.table).Snapshot(s.ctx)).Version()
	if currentVersion == 0 {
		return
	}
	s.counters.replays.Add(1)
	version := s.random.Int64N(currentVersion)
	s.tracef("RESTORE version %d, and REPLAY", version)
	_, err := ingest.Restore(s.ctx, s.tablePath, ingest.RestoreOptions{Version: &version})
	s.checkNoError("Restore", err)
	options := ingest.Options{Hooks: ingest.Hooks{File: s.traceFileResult}}
	report, err := s.createLoader(options).Replay(s.ctx, ingest.Period{})
	s.checkNoError("Replay", err)
	expected := s.countExpectedRows()
	if len(report.Attention) == 0 {
		s.checkRows(expected, expected)
		return
	}
	available := s.countAvailableRecords()
	if !slices.ContainsFunc(s.deliveries, func(d *delivery) bool { return available[d] < d.loadedCount }) {
		s.failf("all records are available, but %s is %s: %s", report.Attention[0].Name, report.Attention[0].Outcome, report.Attention[0].Reason)
	}
	if !s.isMerged {
		s.checkRows(nil, expected)
	}
	s.isFinished = true
}

// rebuildTable runs a forced overwrite, which must give each available delivery once, or else report a file and change nothing.
func (s *simulator) rebuildTable() {
	s.synchronize()
	// A forced load reads every selected file, so two files of one delivery are two deliveries to it. It reads only one root.
	available := s.countAvailableRecords()
	hasCopies := len(s.listNames(func(_ string, file *sourceFile) bool {
		return len(s.listNamesOfDelivery(file.delivery)) > 1 || file.recordCount < available[file.delivery]
	})) > 0
	expected := s.countRows(func(d *delivery) int { return available[d] })
	if s.isMerged || hasCopies || s.rootCount > 1 || len(expected) == 0 {
		return
	}
	s.counters.rebuilds.Add(1)
	s.tracef("REBUILD")
	options := s.getOptions()
	options.Force, options.Mode.Name, options.Hooks.File = true, ingest.ModeOverwrite, s.traceFileResult
	report, err := s.createLoader(options).Copy(s.ctx)
	s.checkNoError("the rebuild", err)
	if report.Count(ingest.Missing) > 0 {
		expected = s.countExpectedRows()
	}
	if report.Count(ingest.Missing) > 0 && s.cleanup != cleanupDelete {
		s.failf("the rebuild reports a missing file, although cleanup has deleted none")
	}
	s.checkRows(expected, expected)
	s.isFinished = true
}
