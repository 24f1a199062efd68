package column

import "strings"

// Misfit is why a value does not fit. The zero value is that it does.
type Misfit uint8

// The misfits.
const (
	Fits Misfit = iota
	Missing
	Unknown
	Repeated
	Reserved
	AfterQuote
	Malformed
	TooDeep
	TooMany
	LongKey
	notUTF8
	notType
	notWhole
	outOfRange
	rounded
	padded
	grouped
	tooLong
	empty
	tooFine
	hasTime
	hasZone
	skippedTime
	notDate
	notTime
	notBase64
)

// IsOtherKind reports whether the value is no number, date or boolean at all where one is wanted.
func (m Misfit) IsOtherKind() bool { return m == notType || m == notDate || m == notTime }

const (
	correct = "correct the file, or load with --on-error skip-row or rescue"
	retype  = "correct the file, or load with --widen or --on-error rescue"
)

var explanations = [...]struct{ cause, remedy string }{
	Missing:     {"has no value, but is NOT NULL", "correct the file, or load with --on-error skip-row"},
	Unknown:     {"is not in the table", "load with --new-columns add, rescue or ignore"},
	Repeated:    {"is a second value for one column in an object, whose keys match ignoring case, spaces and ,;{}()=", "rename the key, or keep both with --on-error rescue"},
	Reserved:    {"is filled by deltaload, and the file has it too", "rename the column in the file, or choose another --source-column"},
	AfterQuote:  {"goes on after its closing quote", "double the quotes inside it, or load with --escape or --quote none"},
	Malformed:   {"is not valid JSON", "correct the file"},
	TooDeep:     {"is nested more than 100 deep", "flatten the record"},
	TooMany:     {"has too many elements for so wide a type", "split the record"},
	LongKey:     {"is a key of more than 4096 bytes", "give its object a MAP type with --schema"},
	notUTF8:     {"is not UTF-8 when decoded, which a partition value must be", correct},
	notType:     {"is not of type %s", correct},
	notWhole:    {"is not a whole number, and the type is %s", retype},
	outOfRange:  {"is out of range for type %s", retype},
	rounded:     {"would be rounded in type %s", retype},
	padded:      {"would lose its leading zero or plus sign in type %s", "if it is a number, name the column in --schema; if it is a code, load it into a string column"},
	grouped:     {"is not a plain number of type %s", "correct the file, or state the mark with --decimal-mark"},
	tooLong:     {"is longer than the column allows", correct},
	empty:       {"is empty, which a NOT NULL partition column would read back as null", correct},
	tooFine:     {"is finer than the microseconds of type %s", "give a new column the type STRING with --schema, or load with --on-error rescue"},
	hasTime:     {"has a time or a zone, which type %s would drop", retype},
	hasZone:     {"has a zone, which type %s would drop", retype},
	skippedTime: {"is a time that the clocks skipped", "correct the file, or check --timezone"},
	notDate:     {"is not a date", "correct the file, or state its spelling with --date-format"},
	notTime:     {"is not a timestamp", "correct the file, or state its spelling with --timestamp-format"},
	notBase64:   {"is not base64, which type %s needs", correct},
}

// Problem is a value that did not fit.
type Problem struct {
	Misfit Misfit
	// Path names the column, and Field describes it if there is one.
	Path  string
	Field *Field
	Value string
	// At is the value's offset in the text.
	At int
}

// Explain returns the cause, to follow the value, and the remedy.
func (p Problem) Explain() (cause, remedy string) {
	e := explanations[p.Misfit]
	if p.Field != nil {
		return strings.Replace(e.cause, "%s", TypeName(p.Field.Type), 1), e.remedy
	}
	return e.cause, e.remedy
}
