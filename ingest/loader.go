// Package ingest loads the files of a landing zone into a Delta table, each
// exactly once: it discovers them, plans against the ledger, decodes, writes
// and commits. It may import every other package but the command line.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// Loader loads one source into one table. Only Progress and Backlog may be called while another method runs.
type Loader struct {
	*table
	source      string
	tablePrefix string
	zone        *zone
	options     Options
	// recipe is that of the options. Once isRecipeResolved is set, the stored options have completed it.
	recipe           *compiledRecipe
	isRecipeResolved bool
	definition       definition
	shard            shard

	// unrecorded holds the rejections that wait for a table to be recorded in, by path.
	unrecorded map[string]ledger.Entry
	sightings  map[string]sighting
	// deferredCopies holds, by name, when a watch first saw that a file is a copy of a loaded one.
	deferredCopies         map[string]sighting
	isWatching, isAdoption bool
	// derivedOptions are the stored options of a format 1 ledger, as of the marker derivedAt.
	derivedOptions storedOptions
	derivedAt      int64
	foreignLoad    foreignLoad
	// notes holds those that are only given once.
	notes map[string]bool
	// attention holds, by name, what Hooks.File last heard of files that need attention.
	attention map[string]FileResult
	// rehearsed is the metadata that a dry run has arrived at.
	rehearsed *deltalog.Metadata
	// defined is the metadata that was last found to agree with the definition.
	defined    *deltalog.Metadata
	lastCommit time.Time
	// mergeMemory is 0 but in tests.
	mergeMemory int64

	archive storage.Store // nil without AfterLoad.ArchiveTo
	// archivedInPlace holds, by name, the revisions that are in the archive but have to stay in the source.
	archivedInPlace map[string]storage.Object
	// nextClearing is when the next loaded file is due to leave the zone, if any is.
	nextClearing time.Time

	bytesDone, bytesExpected atomic.Int64
	backlog                  backlog
}

// NewLoader checks the options. It does not touch the source or the table yet.
func NewLoader(ctx context.Context, source, tableLocation string, options Options) (*Loader, error) {
	if source == "" || tableLocation == "" {
		return nil, &UsageError{errors.New("SOURCE and TABLE cannot be empty")}
	}
	store, err := storage.Open(ctx, tableLocation)
	if err != nil {
		return nil, explainFile(tableLocation, err)
	}
	return newLoader(source, store, options)
}

func explainFile(tableLocation string, err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("the table %s is a file, or lies under one; give a directory", tableLocation)
	}
	return err
}

func newLoader(source string, store storage.Store, options Options) (l *Loader, err error) {
	if err := options.validateGiven(); err != nil {
		return nil, err
	}
	l = &Loader{
		table: newTable(store, options.AppID, options.Hooks), source: source, tablePrefix: folderPrefix(store.Location()), options: options,
		unrecorded: map[string]ledger.Entry{}, sightings: map[string]sighting{}, attention: map[string]FileResult{},
		deferredCopies: map[string]sighting{}, notes: map[string]bool{}, archivedInPlace: map[string]storage.Object{},
	}
	if l.shard, err = parseShard(options.Shard); err != nil {
		return nil, err
	}
	if l.definition, err = options.parse(); err != nil {
		return nil, err
	}
	for _, note := range l.definition.sparkOnlyNotes() {
		l.hooks.Note(note)
	}
	l.recipe, err = options.parseValues()
	return l, err
}

func (l *Loader) noteOnce(note string) {
	if !l.notes[note] {
		l.notes[note] = true
		l.hooks.Note(note)
	}
}

// Copy gives a file that keeps changing this many chances to settle.
const settleRounds = 3

// Copy loads what is new. With an error, the report covers what was committed before it.
func (l *Loader) Copy(ctx context.Context) (*Report, error) {
	report := &Report{}
	if err := l.openZone(ctx); err != nil {
		return report, err
	}
	files, err := l.discover(ctx, "", scout{})
	if err != nil {
		return report, err
	}
	return report, l.finish(report, l.loadUntilSettled(ctx, files, report))
}

// loadUntilSettled is loadTogether, repeated for the files that only need time.
func (l *Loader) loadUntilSettled(ctx context.Context, files []found, report *Report) error {
	err := l.loadTogether(ctx, files, report)
	for round := 0; round < settleRounds && err == nil; round++ {
		if files, err = l.awaitSettling(ctx, files, report); len(files) == 0 {
			break
		}
		err = l.loadTogether(ctx, files, report)
	}
	return err
}

// loadFiles is loadTogether for a watch, which sees files as they come and cannot tell when a drop is whole.
func (l *Loader) loadFiles(ctx context.Context, files []found, report *Report) error {
	if l.recipe.Mode.replaces() && l.options.ReadyMarker == "" && l.zone.only == "" {
		return &UsageError{fmt.Errorf("a watch with --mode %s needs --ready-marker, or one file as its source: "+
			"else the files of a drop would replace each other as they arrive", l.recipe.Mode.Name)}
	}
	return l.loadTogether(ctx, files, report)
}

// loadTogether loads those of the files that are new, and then clears away those that are due.
func (l *Loader) loadTogether(ctx context.Context, files []found, report *Report) error {
	for i := range files {
		if l.recipe.Mode.replaces() && !files[i].unready && (l.options.ReadyMarker == "" || l.options.Force) {
			files[i].group = wholeRun
		}
	}
	if err := l.run(ctx, &zonePlanner{Loader: l, files: files, writesNoRows: l.isAdoption}, report); err != nil {
		return err
	}
	// Whoever hears that a file is loaded may delete it.
	if !l.options.DryRun {
		if err := l.snapshot().Sync(); err != nil {
			return err
		}
	}
	return l.clearAway(ctx, files, report)
}

// awaitSettling takes the files that only need time out of the report, waits, and returns them as they are then.
func (l *Loader) awaitSettling(ctx context.Context, files []found, report *Report) (again []found, err error) {
	settling := map[string]bool{}
	var until time.Time
	for _, file := range report.Attention {
		if settling[file.Name] = !file.retryAt.IsZero(); file.retryAt.After(until) {
			until = file.retryAt
		}
	}
	if until.IsZero() {
		return nil, nil
	}
	if err := pause(ctx, time.Until(until)); err != nil {
		return nil, err
	}
	// A group goes again as a whole, or its settling files would load without a rejected one.
	unsettled := map[string]bool{}
	for _, file := range files {
		unsettled[file.group] = unsettled[file.group] || file.group != "" && settling[file.Name]
	}
	for _, file := range files {
		switch _, isHeld := settling[file.Name]; {
		case !unsettled[file.group]:
		case isHeld:
			settling[file.Name] = true
		case l.recipe.Mode.replaces(): // the unchanged files may have to load with the others
			settling[file.Name] = true
			report.FilesSkipped--
		}
	}
	report.Attention = slices.DeleteFunc(report.Attention, func(file FileResult) bool { return settling[file.Name] })
	for _, file := range files {
		if !settling[file.Name] {
			continue
		}
		object, err := l.zone.store.Stat(ctx, file.Name)
		if !errors.Is(err, storage.ErrNotExist) {
			object.Name, object.Problem = file.Name, err
			file.Object, file.rejection = object, getLinkRejection(object)
			again = append(again, file)
		}
	}
	return again, nil
}

// run is the pipeline: it takes a planner's batches, one commit each, to their end.
func (l *Loader) run(ctx context.Context, p planner, report *Report) error {
	for more := true; more; {
		var b *batch
		err := replanning(func() (err error) {
			if err := l.sync(ctx); err != nil {
				return explainFile(l.store.Location(), err)
			}
			if err := l.checkTable(); err != nil {
				return err
			}
			if err := l.applyDefinition(ctx); err != nil {
				return err
			}
			if b, err = p.plan(ctx); err != nil {
				return err
			}
			return l.load(ctx, b)
		})
		if err != nil {
			return err
		}
		l.account(b, report)
		more = p.done(b)
	}
	l.expect(nil, nil)
	return nil
}

func (l *Loader) newBatch(recipe *compiledRecipe) *batch {
	return &batch{recipe: recipe, basis: l.basis()}
}

func (l *Loader) metadata() *deltalog.Metadata {
	if l.rehearsed != nil {
		return l.rehearsed
	}
	return l.snapshot().Metadata()
}

// checkTable refuses a table that this loader cannot write to.
func (l *Loader) checkTable() error {
	meta, wanted := l.snapshot().Metadata(), l.recipe.PartitionBy
	if meta != nil && len(wanted) > 0 && !l.recipe.Mode.OverwriteSchema && !slices.EqualFunc(wanted, meta.PartitionColumns, sameColumn) {
		return fmt.Errorf("--partition-by is %q, but the table is partitioned by %q; leave the option out", wanted, meta.PartitionColumns)
	}
	return l.snapshot().CheckWritable()
}

func (l *Loader) account(b *batch, report *Report) {
	report.FilesSkipped += b.skipped
	report.addReplacedRows(b.replacedRows)
	for _, it := range b.items {
		l.accountFile(it.result, report)
	}
}

func (l *Loader) accountFile(file FileResult, report *Report) {
	report.add(file)
	before, heard := l.attention[file.Name]
	if delete(l.attention, file.Name); file.NeedsAttention() {
		l.attention[file.Name] = file
	}
	if !heard || before.Outcome != file.Outcome || before.Reason != file.Reason {
		l.hooks.File(file)
	}
}

// finish completes a report with the state of the table, as far as err leaves that known.
func (l *Loader) finish(report *Report, err error) error {
	if l.ledger == nil {
		return err
	}
	if version := l.snapshot().Version(); version >= 0 {
		report.Version = &version
	}
	if meta := l.metadata(); meta != nil && err == nil {
		report.Schema, err = meta.Schema()
	}
	if err == nil {
		report.RolledBack, err = l.ledger.RolledBack()
	}
	return err
}
