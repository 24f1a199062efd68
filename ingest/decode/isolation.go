package decode

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// ReservedColumn is a column that files may not add to the table.
type ReservedColumn struct {
	Name string
	// Cause follows the column's name in a rejection.
	Cause string
}

// findReservedColumn returns a rejection if a file would add a reserved column.
func (r *run) findReservedColumn(f *file) *Rejection {
	addsColumn := func(name string) bool { return r.fixed.Find(name) < 0 && f.evidence.CreatesColumn(name) }
	for _, name := range r.reservedNames() {
		if addsColumn(name) {
			return &faultOf(column.Problem{Misfit: column.Reserved, Path: name}, 0, 0).Rejection
		}
	}
	for _, reserved := range r.target.Reserved {
		if addsColumn(reserved.Name) {
			return &Rejection{Column: reserved.Name, Cause: reserved.Cause, Remedy: "rename the column in the file, or load with --new-columns ignore"}
		}
	}
	return nil
}

// rejectIncompatibleFiles rejects the files whose columns cannot go with the table's or the other files', after a complete pass.
func (r *run) rejectIncompatibleFiles(p *pass) error {
	if r.target.Schema == nil {
		p.rejectStrays()
	}
	r.rejectUnorderedSequences(p)
	if p.unwritable == nil {
		return nil
	}
	return r.rejectUnwritableFiles()
}

// rejectUnorderedSequences rejects the files that make a new Target.Sequence column text by
// accident. The type would be permanent, and an invalid value would outrank all later changes.
func (r *run) rejectUnorderedSequences(p *pass) {
	name := r.target.Sequence
	field := p.root.Child(name)
	if name == "" || field == nil || !field.Inferred || field.Type.ID() != arrow.STRING {
		return
	}
	rejection := Rejection{
		Column: field.Name,
		Remedy: "correct the file, or state the type of the --sequence-by column, as in --schema '" + field.Name + " BIGINT' or STRING",
	}
	outlier := r.mergeEvidence(r.files).FindOutlier(name)
	isDigitString := outlier != nil && strings.Trim(outlier.Value, "0123456789") == ""
	for _, f := range r.files {
		if f.err != nil || f.evidence == nil {
			continue
		}
		switch {
		case field.Blank && f.evidence.CreatesColumn(name):
			rejection.Cause = "has no value to show its type"
			f.reject(rejection)
		case f.evidence.HasNestedValue(name):
			rejection.Cause = "has an object or an array, which cannot order changes"
			f.reject(rejection)
		case outlier != nil && outlier.Source == f.index && !isDigitString:
			located := rejection
			located.Line, located.Value, located.Cause = outlier.Line, outlier.Value, "does not have the type of the column's other values"
			f.reject(located)
		}
	}
}

// rejectUnwritableFiles rejects each file that turns a writable schema into an unwritable one.
// If no subset is writable, the options are at fault and it rejects none.
func (r *run) rejectUnwritableFiles() error {
	current, err := r.resolveFiles(nil)
	if err != nil {
		return err
	}
	// accepted holds only the files that changed the schema, so that the number of merges stays linear.
	var accepted []*file
	tryFile := func(f *file) (unwritable, _ error) {
		candidate, err := r.resolveFiles(append(slices.Clip(accepted), f))
		switch {
		case err != nil || candidate.root.Same(current.root):
			return nil, err
		case candidate.unwritable == nil:
			current, accepted = candidate, append(accepted, f)
		}
		return candidate.unwritable, nil
	}
	// A file may only lack a required column that a later file has, so it is tried twice.
	var pending []*file
	for _, f := range r.files {
		if f.err != nil || f.evidence == nil && f.rungs == nil {
			continue
		}
		if unwritable, err := tryFile(f); err != nil {
			return err
		} else if unwritable != nil {
			pending = append(pending, f)
		}
	}
	if current.schema == nil || current.unwritable != nil {
		return nil
	}
	for _, f := range pending {
		if unwritable, err := tryFile(f); err != nil {
			return err
		} else if unwritable != nil {
			f.rejectSchema(unwritable)
		}
	}
	return nil
}

func (f *file) rejectSchema(unwritable error) {
	f.reject(Rejection{Cause: "needs a schema that the table cannot have: " + unwritable.Error()})
}

// rejectRemainingFiles handles a pass in which no subset of the files is writable, and returns the next plan.
// Without Target.HasLaterFiles it returns p.unwritable instead, since the options are probably at fault.
func (r *run) rejectRemainingFiles(p *pass) (*plan, error) {
	if !r.target.HasLaterFiles || r.OnError == abort {
		return nil, p.unwritable
	}
	for _, f := range r.files {
		if f.err != nil || f.last.rows == 0 {
			continue
		}
		alone, err := r.resolveFiles([]*file{f})
		if err != nil {
			return nil, err
		}
		f.rejectSchema(cmp.Or(alone.unwritable, p.unwritable))
	}
	return r.resolve()
}

// planFullSurvey returns, once, a plan without inferred columns, under which every file records its own
// evidence. Usually a file whose values fit the types of an earlier file records none.
func (r *run) planFullSurvey(p *pass) (*plan, error) {
	if r.fullySurveyed || len(p.readings) < 2 {
		return nil, nil
	}
	r.fullySurveyed = true
	base, err := r.resolveFiles(nil)
	if err != nil || base.root.Same(p.root) {
		return nil, err
	}
	r.wasted = math.MaxInt64 / 2 // so that the pass does not stop at the first new column
	return base, nil
}

// rejectUnresolvedFiles rejects the files that requested a wider type although inference has none.
func (p *pass) rejectUnresolvedFiles() {
	if slices.ContainsFunc(p.readings, func(in *reading) bool { return in.err != nil }) {
		return // the next pass differs from this one
	}
	for _, in := range p.readings {
		if in.err == nil && in.requestedWidening {
			in.reject(Rejection{Cause: "has a value that fits neither the inferred type nor a wider one", Remedy: "name its column in --schema"})
		}
	}
}
