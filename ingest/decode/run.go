package decode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/infer"
	"github.com/deltaload/deltaload/ingest/decode/scalar"
)

// run is one call of Run.
type run struct {
	*settings
	target Target
	files  []*file
	// fixed is a struct of the columns whose types do not depend on the files.
	fixed *column.Field
	size  int64
	// wasted is the work of abandoned passes, in bytes of text.
	wasted int64
	// orders is the order of day and month that the files have shown, by column path.
	orders map[string]scalar.Clue
	// hollow holds the paths of JSON keys that had no value to show their type.
	hollow map[string]bool
	// lessons counts rejections and all else that makes a pass differ from the one before.
	lessons int
	// checkedSchema is the last schema that is known to be writable.
	checkedSchema *arrow.Schema
	// fullySurveyed is set once planFullSurvey has been called.
	fullySurveyed bool
}

// file is what a run knows of a source, from pass to pass.
type file struct {
	Source
	index    int
	err      error
	errAt    int64
	evidence *infer.Evidence
	habits   map[string]*habit
	// rehearsed says that passes also read the records before From, for their clues.
	rehearsed bool
	// rungs says, by path, how far up Target.Widen's ladders the file's values go.
	rungs map[string]int
	// last is the latest pass's reading.
	last *reading
}

func (f *file) reject(r Rejection) {
	r.File = f.Name
	f.err = &r
}

// Run decodes the sources into a sink of the target's. A bad file does not fail
// the run, but has an error in its Outcome. If Run fails, the sink is aborted.
//
// The schema is a guess from the text that has been surveyed, and every value
// is checked against it. A pass that meets a wider value, or has written rows
// of a file that turns out bad, is done again.
func Run(ctx context.Context, sources []Source, target Target, opts Options) (Result, error) {
	r, err := newRun(sources, target, opts)
	if err != nil {
		return Result{}, err
	}
	current, err := r.resolve()
	for err == nil {
		p := r.newPass(current)
		var done bool
		if err = p.decode(ctx); err == nil {
			current, done, err = r.review(p)
		}
		if done && err == nil {
			return r.result(p), nil
		}
		if p.sink != nil {
			p.sink.Abort()
		}
	}
	return Result{}, err
}

func newRun(sources []Source, target Target, opts Options) (*run, error) {
	s, err := opts.compile()
	if err != nil {
		return nil, err
	}
	r := &run{settings: s, target: target, hollow: map[string]bool{}, checkedSchema: target.Schema}
	if r.fixed, err = fixedColumns(target); err != nil {
		return nil, err
	}
	if len(r.fixed.Children) == 0 {
		r.newKeys = column.Add
	}
	for i, source := range sources {
		r.files = append(r.files, &file{Source: source, index: i})
		r.size += textSize(source)
	}
	return r, nil
}

// textSize estimates a source's size after decompression.
func textSize(source Source) int64 {
	if _, compression := extensionsOf(source.Name); compression != "" {
		return 4 * source.Size
	}
	return source.Size
}

// review decides whether a pass's rows stand, and else gives the next pass's plan.
func (r *run) review(p *pass) (next *plan, done bool, err error) {
	if next, err = r.resolve(); err != nil {
		return nil, false, err
	}
	settled := !p.stopped.Load() && next.root.Same(p.root)
	misread := r.reviewHabits(settled)
	if settled && !misread && !p.stale.Load() {
		if err := r.rejectIncompatibleFiles(p); err != nil {
			return nil, false, err
		}
	}
	if p.stale.Load() && next.root.Same(p.root) && !misread && r.lessons == p.lessons {
		p.rejectUnresolvedFiles()
	}
	spoilt, rows := false, false
	for _, f := range r.files {
		if f.last == nil || f.last.pass != p {
			continue
		}
		if f.err == nil && settled && !misread && !p.stale.Load() && f.last.violation != nil {
			f.err = f.last.violation
		}
		if f.err == nil && settled && p.schema == nil && f.last.rows > 0 {
			f.reject(Rejection{Cause: "has no value to show the type of any column", Remedy: "name its columns in --schema"})
		}
		if f.err == nil && settled && f.last.skipped > 0 && f.last.rows == 0 && (p.schema == nil || p.unwritable != nil) {
			f.err = f.last.firstBad // there is no table to keep its skipped rows in
		}
		if _, rejected := errors.AsType[*Rejection](f.err); rejected && r.OnError == abort {
			return nil, false, f.err
		}
		if f.err != nil {
			r.lessons++
		}
		spoilt = spoilt || f.err != nil && f.last.kept
		rows = rows || f.err == nil && f.last.rows > 0
	}
	if settled && r.lessons != p.lessons { // the review itself may have rejected files
		if next, err = r.resolve(); err != nil {
			return nil, false, err
		}
	}
	same := next.root.Same(p.root)
	switch {
	case settled && same && !misread && !spoilt && !p.stale.Load():
		p.notes = next.notes
		if !rows || p.unwritable == nil {
			return next, true, nil
		}
		if next, err = r.planFullSurvey(p); next == nil && err == nil {
			next, err = r.rejectRemainingFiles(p)
		}
		if err != nil {
			return nil, false, err
		}
	case same && r.lessons == p.lessons:
		return nil, false, errors.New("internal error: a value fits neither the inferred schema nor a wider one; name its column in --schema")
	}
	r.wasted += p.work.Load() + passCost
	return next, false, nil
}

func (r *run) result(p *pass) Result {
	result := Result{Sink: p.sink, Notes: p.notes, Outcomes: make([]Outcome, len(r.files))}
	if p.schema != nil {
		result.Schema = schemaOf(r.rememberOrders(p.root))
	}
	for i, f := range r.files {
		if result.Outcomes[i].Err = f.err; f.err == nil {
			last := f.last
			result.Outcomes[i] = Outcome{Rows: last.rows, SkippedRows: last.skipped, End: last.offset, FirstRecordLine: last.firstRecordLine, Notes: last.allNotes()}
		}
	}
	walk(p.root, func(f *column.Field) { delete(r.hollow, strings.ToLower(f.Path)) })
	if len(r.hollow) > 0 && slices.ContainsFunc(result.Outcomes, func(o Outcome) bool { return o.Rows > 0 }) {
		paths := slices.Sorted(maps.Keys(r.hollow))
		result.Notes = append(result.Notes, fmt.Sprintf("left out until a value shows the type, being only null or empty: %s", clip(strings.Join(paths, ", "))))
	}
	if name := likelyRoot(p, result.Outcomes); name != "" && r.JSONRoot == "" {
		result.Notes = append(result.Notes, fmt.Sprintf("each file became one row; if the records are the elements of %s, load with --json-root", name))
	}
	for i, note := range result.Notes {
		result.Notes[i] = printable(note)
	}
	return result
}

// likelyRoot names a new array of objects, if no file has more than one row.
func likelyRoot(p *pass, outcomes []Outcome) string {
	for _, f := range p.root.Children {
		if f.Inferred && f.Type.ID() == arrow.LIST && f.Children[0].Type.ID() == arrow.STRUCT && !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Rows > 1 }) {
			return f.Name
		}
	}
	return ""
}

func walk(f *column.Field, visit func(*column.Field)) {
	visit(f)
	for _, child := range f.Children {
		walk(child, visit)
	}
}
