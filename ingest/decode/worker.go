package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/dialect"
	"github.com/deltaload/deltaload/ingest/decode/infer"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// worker is one goroutine of a pass. It gathers rows of any files into batches for its lane.
type worker struct {
	*pass
	output
	admission
	// ctx is done when the run is cancelled or another worker has failed.
	ctx       context.Context
	fileRules column.Rules
	// builders is the row; habitual are those within it that can have a Habit.
	builders *column.Builder
	habitual []*column.Builder
	// sourceName and rescuedData are the reserved columns, or nil.
	sourceName, rescuedData *column.Builder

	in      *reading
	adopted bool
	chunk   chunk
	// What the chunk has shown so far.
	tally tally
	found *infer.Evidence
	widen bool
	// rehearsing says that the rows from rehearsedFrom on are not to be kept.
	rehearsing    bool
	rehearsedFrom int

	buffer, spare []byte
	group         []byte // of a Parquet file
	holdsLarge    bool
	csv           csvScratch
	json          column.JSON
	records       []int
	sniffer       dialect.Sniffer
	surveyor      *infer.Surveyor
}

func newWorker(p *pass) *worker {
	w := &worker{pass: p, fileRules: p.rules}
	w.json = w.newJSON(map[string]bool{})
	w.build()
	return w
}

func (w *worker) newJSON(hollow map[string]bool) column.JSON {
	return column.JSON{NewKeys: w.newKeys, RescueMisfits: w.OnError == rescue, Hollow: hollow}
}

func (w *worker) build() {
	w.builders, w.habitual, w.adopted = column.NewBuilder(w.root, &w.fileRules), nil, false
	w.builders.Walk(func(b *column.Builder) {
		switch id := b.Type.ID(); {
		case b.Reserved && column.Key(b.Name) == rescuedColumn:
			w.rescuedData = b
		case b.Reserved:
			w.sourceName = b
		case isMoment(b.Field) || arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id):
			w.habitual = append(w.habitual, b)
		}
	})
	for _, b := range w.builders.Children {
		b.Optional = w.target.IsOptional != nil && w.target.IsOptional(b.Name)
	}
}

func (w *worker) work(ctx, group context.Context) error {
	w.ctx = group
	for group.Err() == nil && w.failure == nil {
		if w.in = w.claim(ctx); w.in == nil {
			break
		}
		w.adopted, w.mark = false, w.builders.Len()
		w.startFile()
		w.visit(ctx, group)
		w.leave(group)
	}
	if group.Err() == nil {
		w.flush()
	}
	if w.lane != nil {
		w.failure = cmp.Or(w.failure, w.lane.Close())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range w.json.Hollow {
		w.hollow[strings.ToLower(path)] = true
	}
	return w.failure
}

// visit decodes chunks of the worker's file, for as long as there are any.
func (w *worker) visit(ctx, group context.Context) {
	in := w.in
	w.chunk = chunk{}
	format, _ := FormatOf(in.Name, w.Options)
	switch in.open(ctx); {
	case in.openErr != nil:
		in.done.Store(true)
		return
	case format == "":
		w.report(fatalAt(wholeFile, Rejection{Cause: "has no extension that tells its format", Remedy: "load with --format csv, json or parquet, or leave it out with --exclude"}))
		return
	case format == "parquet":
		w.readParquet(group)
		return
	}
	for more := true; more && w.goesOn(group); {
		var fault *fault
		if more, fault = in.next(w, format); more && in.rehearsed && w.loadedBytes() > 0 {
			w.rehearse()
		}
		if more && w.chunk.offset+int64(len(w.chunk.text)) >= in.From {
			if fault = w.chunk.checkText(); fault == nil {
				w.adopt()
				fault = w.decodeChunk()
			}
		}
		if more || fault != nil {
			w.report(fault)
		}
		more = more && !w.chunk.final
		w.shrink()
	}
}

func (w *worker) goesOn(ctx context.Context) bool {
	return !w.stopped.Load() && ctx.Err() == nil && w.failure == nil
}

func (w *worker) decodeChunk() *fault {
	f := w.in.layout.decode(w)
	if f == nil {
		w.admit()
	}
	w.pending = w.pending[:0]
	return f
}

// shrink frees the memory that a very long record took.
func (w *worker) shrink() {
	if !w.holdsLarge {
		return
	}
	if w.builders.Size() > largeChunk {
		w.flush()
		w.build()
	}
	w.json = w.newJSON(w.json.Hollow)
	w.buffer, w.spare, w.chunk.text, w.surveyor, w.csv, w.sniffer, w.holdsLarge = nil, nil, nil, nil, csvScratch{}, dialect.Sniffer{}, false
	<-w.large
}

// adopt sets the builders to the ways of the worker's file.
func (w *worker) adopt() {
	if w.adopted {
		return
	}
	w.adopted = true
	delimiter := w.in.delimiter
	w.fileRules.CommaDecimals = delimiter != 0 && delimiter != ','
	w.setFolders()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range w.habitual {
		b.Adopt(w.guess(w.in, b.Field))
	}
}

// survey returns the surveyor, and the evidence of the current chunk.
func (w *worker) survey() (*infer.Surveyor, *infer.Evidence) {
	if w.surveyor == nil {
		w.surveyor = infer.NewSurveyor(&w.fileRules)
		w.surveyor.TextOnly = w.Infer == "none"
		w.surveyor.Locate = func(at int) infer.Sighting {
			return infer.Sighting{Position: w.position(int64(at)), File: w.in.Name, Line: w.chunk.lineOf(at)}
		}
	}
	if w.found == nil {
		w.found = &infer.Evidence{}
	}
	w.surveyor.Base = w.position(0)
	return w.surveyor, w.found
}

func (w *worker) position(at int64) column.Position {
	return column.Position{Source: w.in.index, Offset: w.chunk.offset + at}
}

// sprawl is the number of new JSON keys in a chunk that suggests more to come.
// The pass then goes on, since it is quicker to count keys than to build their columns.
const sprawl = 200

// report adds what the chunk has shown to what is known of the file.
func (w *worker) report(f *fault) {
	in := w.in
	var rejection *Rejection
	if f != nil {
		rejection = w.locate(f)
	}
	w.pass.work.Add(int64(len(w.chunk.text)))
	w.mu.Lock()
	defer w.mu.Unlock()
	if in.rows == 0 && w.tally.rows > 0 {
		w.surveyFolders()
	}
	in.add(w.tally)
	w.noteOutgrown()
	w.noteNamed()
	sprawling := false
	if w.found != nil && rejection == nil && in.err == nil {
		if in.evidence == nil {
			in.evidence = &infer.Evidence{}
		}
		sprawling = in.delimiter == 0 && w.found.Beyond(in.evidence) > sprawl
		if in.evidence.Merge(w.found); in.evidence.Beyond(nil) > scan.MaxColumns {
			rejection = w.locate(fatalAt(wholeFile, tooManyColumns))
		}
	}
	if rejection != nil && (in.err == nil || w.chunk.offset < in.errAt) {
		in.err, in.errAt = rejection, w.chunk.offset
	}
	if in.err == nil && w.MaxErrors > 0 && in.skipped+in.rescued > w.MaxErrors {
		in.err, in.errAt = errTooManyErrors, w.chunk.offset
	}
	for _, b := range w.habitual {
		if w.adopted && b.Habit.Clues != 0 && in.noteHabit(b, w.chunk.lineOf) {
			w.widen = true
			w.run.lessons++
		}
	}
	in.requestedWidening = in.requestedWidening || w.widen
	switch {
	case in.err != nil:
		in.done.Store(true)
	case w.widen && sprawling:
		w.stale.Store(true)
	case w.widen:
		w.spoil()
	}
	w.tally, w.found, w.widen = tally{}, nil, false
}

// errTooManyErrors stands in until every worker has reported its bad rows.
var errTooManyErrors = errors.New("too many bad rows")

// leave ends the worker's part in its file. The last to leave closes it.
func (w *worker) leave(group context.Context) {
	in := w.in
	w.mu.Lock()
	in.users--
	last, drain := in.users == 0, in.done.Load() && group.Err() == nil
	w.mu.Unlock()
	var readErr error
	if last {
		readErr = in.close(group, drain)
	}
	w.mu.Lock()
	if last {
		w.conclude(readErr, drain)
	}
	failed := in.err != nil
	if !failed && w.holdsRows() {
		in.kept = true
	}
	if _, rejected := errors.AsType[*Rejection](in.err); failed && in.kept || rejected && w.OnError == abort {
		w.spoil()
		w.stopped.Store(w.stopped.Load() || rejected && w.OnError == abort)
	}
	w.mu.Unlock()
	if failed {
		w.takeBack()
	}
	w.sendSkipped()
	w.in = nil
}

// conclude applies the checks that need the whole file.
func (w *worker) conclude(readErr error, whole bool) {
	in := w.in
	if whole {
		in.forgetPlainHabits()
	}
	switch {
	case readErr != nil:
		in.err = fmt.Errorf("%s: %w", printable(in.Name), readErr)
	case errors.Is(in.err, errTooManyErrors):
		r := *in.firstBad
		r.Cause += fmt.Sprintf(", and the file has more than %s", count(w.MaxErrors, "bad row"))
		r.Remedy = "correct the file, or raise --max-errors"
		in.err = &r
	case in.err == nil && whole && in.rows > 0 && !in.related && w.target.Schema != nil:
		in.reject(stray)
	}
}
