package simulation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/deltaload/deltaload/ingest"
)

const (
	sourceColumn      = "source_file"
	watchPollInterval = 25 * time.Second
	// watchDuration exceeds the minute for which a watch may defer a file.
	watchDuration = 100 * time.Second
)

// getOptions returns the options of the next run. Once a merged table has rows, the operator forgets some that define it.
func (s *simulator) getOptions() ingest.Options {
	options := ingest.Options{CommitFiles: s.commitFiles}
	options.Workers = 1
	options.Format = map[string]string{"csv": "csv", "jsonl": "json"}[s.format]
	options.DeleteSource, options.ClearDelay = s.cleanup == cleanupDelete, s.parseCleanupDelay()
	if s.cleanup == cleanupArchive {
		options.ArchiveTo = s.archivePath
	}
	if s.isMerged {
		mayOmit := slices.ContainsFunc(s.deliveries, func(d *delivery) bool { return d.loadedCount > 0 })
		isGiven := func() bool { return !mayOmit || isOneIn(s.random, 2) }
		if isGiven() {
			options.Mode.Name = ingest.ModeMerge
		}
		if isGiven() {
			options.Mode.Key, options.Mode.SequenceBy = []string{"key"}, "id"
		}
		if isGiven() {
			options.SourceColumn = sourceColumn
		}
	}
	return options
}

func (s *simulator) createLoader(options ingest.Options) *ingest.Loader {
	s.counters.runs.Add(1)
	loader, err := ingest.NewLoader(s.ctx, s.root, s.tablePath, options)
	s.checkNoError("NewLoader", err)
	return loader
}

// runCopy runs and checks one copy, and returns the names of the complete files that it left unresolved.
func (s *simulator) runCopy(options ingest.Options) []string {
	time.Sleep(pickOne(s.random, time.Second, time.Minute, 2*time.Hour))
	s.tracef("COPY include=%v load-duplicates=%t skip-duplicates=%t mode=%q key=%v source-column=%q",
		options.Include, options.LoadDuplicates, options.SkipDuplicates, options.Mode.Name, options.Mode.Key, options.SourceColumn)
	options.Hooks.File = s.traceFileResult
	report, err := s.createLoader(options).Copy(s.ctx)
	s.checkNoError("Copy", err)
	return s.checkRun(report, options.Include)
}

// runWatch is runCopy for a watch, which runs concurrently with changeSource and for watchDuration afterwards.
// It needs a bucket, since the fake clock does not advance while a goroutine waits for file system events.
func (s *simulator) runWatch(changeSource func()) []string {
	s.tracef("WATCH")
	var lastReport *ingest.Report
	var results []ingest.FileResult
	var iterationErr error
	options := s.getOptions()
	options.Hooks.File = func(result ingest.FileResult) { results = append(results, result) }
	options.Hooks.Pass = func(report *ingest.Report, err error) { lastReport, iterationErr = report, cmp.Or(iterationErr, err) }
	loader := s.createLoader(options)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	watchErr := make(chan error, 1)
	go func() {
		watchErr <- loader.Watch(ctx, ingest.Schedule{PollInterval: watchPollInterval, Compact: ingest.CompactOff})
	}()
	// The offset keeps the sender from acting at the same instant as the watch.
	time.Sleep(time.Second / 7)
	changeSource()
	time.Sleep(watchDuration)
	cancel()
	err := <-watchErr
	for _, result := range results {
		s.traceFileResult(result)
	}
	s.checkNoError("Watch", cmp.Or(err, iterationErr))
	return s.checkRun(lastReport, nil)
}

func (s *simulator) traceFileResult(result ingest.FileResult) {
	s.tracef("    %s: %s, %d rows %s", result.Name, result.Outcome, result.Rows, result.Reason)
	if result.Outcome == ingest.Rejected {
		s.counters.rejections.Add(1)
	}
}

func (s *simulator) runScheduledLoad() {
	var unresolved []string
	if s.isBucket && isOneIn(s.random, 5) {
		unresolved = s.runWatch(func() {})
	} else {
		unresolved = s.runCopy(s.getOptions())
	}
	if s.answersPromptly || isOneIn(s.random, 4) {
		s.answerRejections(unresolved)
	}
}

// synchronize loads and answers rejections, after which every record in the source is in the table.
func (s *simulator) synchronize() {
	if !s.isSynchronized {
		s.answerRejections(s.runCopy(s.getOptions()))
	}
}

func (s *simulator) answerRejections(names []string) {
	for _, name := range names {
		s.answerRejection(name)
	}
	s.isSynchronized = len(s.listNames(func(name string, file *sourceFile) bool { return file.isIncomplete || isTemporary(name) })) == 0
}

// answerRejection loads one file with the option that is true of it: the sender knows whether its delivery is a new one.
func (s *simulator) answerRejection(name string) {
	s.counters.answers.Add(1)
	options := s.getOptions()
	options.Include = []string{"/" + name}
	options.LoadDuplicates = s.files[name].delivery.loadedCount == 0
	options.SkipDuplicates = !options.LoadDuplicates
	if unresolved := s.runCopy(options); len(unresolved) > 0 {
		s.failf("%s is still unresolved after the operator's answer", name)
	}
}

// finishHistory checks that all rejections can be resolved, that a further run changes nothing, and that every file is listed.
func (s *simulator) finishHistory() {
	if s.random == nil {
		return
	}
	s.synchronize()
	if unresolved := s.runCopy(s.getOptions()); len(unresolved) > 0 {
		s.failf("%v are unresolved although the operator has answered every rejection", unresolved)
	}
	s.checkFilesAreListed()
}
