package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// simulator holds the state of one history.
type simulator struct {
	config
	ctx      context.Context
	random   *rand.Rand
	counters *counters
	trace    []string
	// isFinished is set once the table no longer has to hold every loaded row, which ends the history.
	isFinished bool

	directory, root, tablePath, archivePath string
	table, archive                          *storagetest.Memory
	rootCount                               int
	rowsByDataFile                          map[string][]row

	deliveries []*delivery
	// files holds the files under root, by relative name.
	files          map[string]*sourceFile
	cleanedUpFiles []*sourceFile
	lastRecordID   int
	// lastSequence makes the names of batches, dated logs and roots unique.
	lastSequence int
	// sentByName holds the deliveries that were sent under each name of root, oldest first.
	sentByName map[string][]*delivery
	// lastAcceptedByName holds the delivery that a run last accepted under each name of root.
	lastAcceptedByName map[string]*delivery
	rotatedLogs        []string

	// isSynchronized is set while the source is unchanged since a run that left no file unresolved.
	isSynchronized bool
	// acceptedRevisions holds the files with records that a run did not report as unresolved.
	acceptedRevisions map[revision]bool
}

func newSimulator(ctx context.Context, c config, directory string, counters *counters) *simulator {
	directory = requireValue(filepath.EvalSymlinks(directory))
	s := &simulator{
		config: c, counters: counters, directory: directory,
		tablePath: filepath.Join(directory, "table"), archivePath: filepath.Join(directory, "archive"),
		rowsByDataFile: map[string][]row{}, acceptedRevisions: map[revision]bool{},
	}
	s.table, s.archive = storagetest.NewMemory(s.tablePath), storagetest.NewMemory(s.archivePath)
	s.ctx = storage.WithWrapper(ctx, s.wrapStore)
	s.switchToEmptyRoot()
	return s
}

func (s *simulator) wrapStore(store storage.Store) storage.Store {
	switch {
	case store.Location() == s.tablePath:
		return s.table
	case store.Location() == s.archivePath:
		return s.archive
	case s.isBucket:
		return bucketStore{store}
	}
	return store
}

func (s *simulator) allocateSequence() int {
	s.lastSequence++
	return s.lastSequence
}

func (s *simulator) tracef(format string, arguments ...any) {
	s.trace = append(s.trace, fmt.Sprintf(format, arguments...))
}

func (s *simulator) failf(format string, arguments ...any) {
	panic(violation{fmt.Errorf(format, arguments...)})
}

// checkNoError fails the history if an operation of the product returned an error.
func (s *simulator) checkNoError(operation string, err error) {
	if err != nil {
		s.failf("%s failed: %w", operation, err)
	}
}
