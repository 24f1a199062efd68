package decode

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// Rejection says why a file's content cannot be loaded.
type Rejection struct {
	File string
	// Line is the physical line, or a Parquet file's row, from 1. It is 0 if the whole file is at fault.
	Line   int64
	Column string
	Value  string
	// Cause follows the value, or else the column, in a sentence.
	Cause  string
	Remedy string
}

func (r *Rejection) Error() string {
	place := printable(r.File)
	if r.Line > 0 {
		place += ":" + strconv.FormatInt(r.Line, 10)
	}
	if r.Remedy == "" {
		return place + ": " + r.reason()
	}
	return place + ": " + r.reason() + "; " + r.Remedy
}

func (r *Rejection) reason() string {
	var text string
	if r.Column != "" {
		text = "column " + printable(clip(r.Column)) + ": "
	}
	if r.Value != "" {
		text += strconv.Quote(clip(r.Value)) + " "
	}
	return text + r.Cause
}

// clip cuts text to a length that suits a message, and keeps no more of it alive.
func clip(text string) string {
	const limit = 80
	if len(text) <= limit+len("...") {
		return text
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "..."
}

// printable quotes text that could disturb a terminal.
func printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// fault is something wrong at an offset of a chunk.
type fault struct {
	Rejection
	at int
	// start and end delimit the record.
	start, end int
	// fatal says that no policy can keep the file.
	fatal bool
	// malformed says that the record has no fields to speak of.
	malformed bool
	// misaligned is set if the value may extend into other fields.
	misaligned bool
}

func faultOf(p column.Problem, start, end int) *fault {
	f := &fault{Rejection: Rejection{Column: p.Path, Value: clip(p.Value)}, at: p.At, start: start, end: end}
	f.Cause, f.Remedy = p.Explain()
	switch p.Misfit {
	case column.Unknown, column.Reserved, column.TooDeep, column.TooMany, column.LongKey:
		f.fatal = true
	case column.Malformed:
		f.malformed = true
	case column.AfterQuote:
		f.misaligned = true
	}
	return f
}

func fatalAt(at int, r Rejection) *fault { return &fault{Rejection: r, at: at, fatal: true} }

var (
	tooManyColumns = Rejection{
		Cause:  fmt.Sprintf("brings the columns to more than %d", scan.MaxColumns),
		Remedy: "if its keys are data, give their object a MAP type with --schema",
	}
	recordTooLong = Rejection{
		Cause:  fmt.Sprintf("has a record longer than %d MiB", maxRecordSize>>20),
		Remedy: "look for a quote that is never closed or, if the records are wrapped in an object, load with --json-root",
	}
	stray = Rejection{
		Cause:  "shares no column with the table",
		Remedy: "leave it out with --exclude or, if it has no header, load with --no-header",
	}
	cutInTwo = Rejection{
		Cause: "has grown in the middle of a record that is already loaded",
		Remedy: "restore the version before this file first loaded, then run `deltaload copy --force --include NAME`, and `deltaload replay` for the others; " +
			"if it came with version 0, rebuild with `deltaload copy --force --mode overwrite`",
	}
)
