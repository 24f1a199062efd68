package decode

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// Options say how to read files. The zero value is the default. The JSON form is stored in ledgers.
type Options struct {
	Format          string         `json:"format,omitzero"` // csv, json or parquet; "" goes by the name
	Encoding        string         `json:"encoding,omitzero"`
	Delimiter       string         `json:"delimiter,omitzero"`
	Quote           string         `json:"quote,omitzero"` // one character, or none
	Escape          string         `json:"escape,omitzero"`
	Comment         string         `json:"comment,omitzero"`
	NoHeader        bool           `json:"noHeader,omitzero"`
	SkipLines       int            `json:"skipLines,omitzero"`
	Null            []string       `json:"null,omitzero"`
	Trim            bool           `json:"trim,omitzero"`
	JSONRoot        string         `json:"jsonRoot,omitzero"`
	Infer           string         `json:"infer,omitzero"`       // all ("") or none
	DecimalMark     string         `json:"decimalMark,omitzero"` // point or comma; "" goes by the values
	DateFormat      string         `json:"dateFormat,omitzero"`
	TimestampFormat string         `json:"timestampFormat,omitzero"`
	Timezone        *time.Location `json:"-"` // nil is UTC
	SourceColumn    string         `json:"sourceColumn,omitzero"`
	OnError         string         `json:"onError,omitzero"`    // reject-file (""), skip-row, rescue or abort
	NewColumns      string         `json:"newColumns,omitzero"` // add (""), reject, rescue or ignore
	MaxErrors       int64          `json:"maxErrors,omitzero"`  // a file with more skipped or rescued rows is rejected; 0 is no limit
	Workers         int            `json:"-"`                   // 0 is GOMAXPROCS
	// Prefetch is how many sources to Open ahead of the workers, to hide a store's latency.
	Prefetch int `json:"-"`

	chunkSize int // tests vary it; 0 is defaultChunkSize
}

// The values of Options.OnError that keep a file with bad rows, and the one that ends the run.
const (
	skipRow = "skip-row"
	rescue  = "rescue"
	abort   = "abort"
)

var (
	keyPolicies  = map[string]column.KeyPolicy{"reject": column.Refuse, rescue: column.Rescue, "ignore": column.Ignore}
	decimalMarks = map[string]scalar.Clue{"point": scalar.Point, ".": scalar.Point, "comma": scalar.Comma, ",": scalar.Comma}
	namedBytes   = map[string]string{"tab": "\t", `\t`: "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " ", `\x01`: "\x01", `\001`: "\x01", `\u0001`: "\x01"}
)

// settings are Options in the form that decoding uses.
type settings struct {
	Options
	syntax   scan.Syntax
	rules    column.Rules
	encoding encoding.Encoding // nil is UTF-8
	newKeys  column.KeyPolicy
	jsonRoot []string
}

// Validate reports the options that make no sense, by their flags' names.
func (o Options) Validate() error {
	_, err := o.compile()
	return err
}

func (o Options) compile() (*settings, error) {
	s := &settings{Options: o, newKeys: keyPolicies[o.NewColumns]}
	s.Workers, s.chunkSize = cmp.Or(o.Workers, runtime.GOMAXPROCS(0)), cmp.Or(o.chunkSize, defaultChunkSize)
	s.rules = column.Rules{Nulls: o.Null, Mark: decimalMarks[o.DecimalMark]}
	if o.Timezone != nil && o.Timezone.String() != "UTC" {
		s.rules.Zone = o.Timezone
	}
	if root := strings.Trim(strings.TrimPrefix(o.JSONRoot, "$"), "."); root != "" {
		s.jsonRoot = strings.Split(root, ".")
	}
	var negative error
	if min(o.SkipLines, o.Workers, o.Prefetch) < 0 || o.MaxErrors < 0 {
		negative = errors.New("--skip-lines, --max-errors and --workers cannot be negative")
	}
	return s, errors.Join(
		oneOf("--format", o.Format, "csv", "json", "parquet"),
		oneOf("--infer", o.Infer, "all", "none"),
		oneOf("--on-error", o.OnError, "reject-file", skipRow, rescue, abort),
		oneOf("--new-columns", o.NewColumns, "add", "reject", rescue, "ignore"),
		oneOf("--decimal-mark", o.DecimalMark, "point", "comma", ".", ","),
		negative, s.compileSyntax(), s.compileEncoding(), s.compileLayouts(), s.checkSourceColumn(),
	)
}

func oneOf(flag, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %q is not one of: %s", flag, value, strings.Join(allowed, " "))
}

func (s *settings) compileSyntax() (err error) {
	character := func(flag, value string) byte {
		value = cmp.Or(namedBytes[value], value)
		if value == "" || value == "none" && flag != "--delimiter" {
			return 0
		}
		c := value[0]
		if len(value) > 1 || c >= 0x80 || c|0x20-'a' < 26 || c-'0' < 10 || strings.IndexByte("\x00\r\n.-+", c) >= 0 {
			err = errors.Join(err, fmt.Errorf("%s %q must be one ASCII character that is not a letter, a line end or part of a number", flag, value))
		}
		return c
	}
	s.syntax = scan.Syntax{
		Delimiter: character("--delimiter", s.Delimiter), Quote: character("--quote", cmp.Or(s.Quote, `"`)),
		Escape: character("--escape", s.Escape), Comment: s.Comment, Spaced: s.Trim,
	}
	if s.syntax.Escape == s.syntax.Quote {
		s.syntax.Escape = 0
	}
	if d := s.syntax.Delimiter; d != 0 && (d == s.syntax.Quote || d == s.syntax.Escape) {
		err = errors.Join(err, errors.New("--delimiter must differ from --quote and --escape"))
	}
	if strings.ContainsAny(s.Comment, "\r\n") {
		err = errors.Join(err, errors.New("--comment cannot hold a line end"))
	}
	return err
}

func (s *settings) compileEncoding() (err error) {
	if s.Encoding == "" {
		return nil
	}
	if s.encoding, err = htmlindex.Get(strings.Replace(strings.ToLower(s.Encoding), "latin-", "latin", 1)); err != nil {
		s.encoding, err = ianaindex.IANA.Encoding(s.Encoding)
	}
	if err != nil || s.encoding == nil || s.encoding == encoding.Replacement {
		return fmt.Errorf("--encoding %q is not known; use a name such as windows-1252, utf-16le or shift_jis", s.Encoding)
	}
	if s.encoding == unicode.UTF8 {
		s.encoding = nil
	}
	return nil
}

func (s *settings) compileLayouts() (err error) {
	layout := func(flag, format string) *scalar.Layout {
		if format == "" {
			return nil
		}
		l, cause := scalar.NewLayout(format)
		if cause != nil {
			err = errors.Join(err, fmt.Errorf("%s %q: %w", flag, format, cause))
			return nil
		}
		s.rules.Order = cmp.Or(s.rules.Order, l.Order)
		return l
	}
	s.rules.DateLayout, s.rules.TimeLayout = layout("--date-format", s.DateFormat), layout("--timestamp-format", s.TimestampFormat)
	s.rules.OddLayout = !s.rules.DateLayout.IsUsual(s.rules.Order) || !s.rules.TimeLayout.IsUsual(s.rules.Order)
	return err
}

func (s *settings) checkSourceColumn() error {
	if name := s.SourceColumn; name != "" && (column.Clean(name) != name || column.Key(name) == rescuedColumn) {
		return fmt.Errorf("--source-column %q cannot be %s, or hold spaces or any of ,;{}()=", name, rescuedColumn)
	}
	return nil
}

var (
	formats = map[string]string{
		".csv": "csv", ".tsv": "csv", ".psv": "csv", ".tab": "csv", ".txt": "csv",
		".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet",
	}
	compressions     = map[string]string{".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
	likelyDelimiters = map[string]byte{".tsv": '\t', ".tab": '\t', ".psv": '|'}
)

// FormatOf returns csv, json or parquet, by --format or else by the extension, or "" if neither says.
func FormatOf(name string, opts Options) (format string, compressed bool) {
	extension, compression := extensionsOf(name)
	return cmp.Or(opts.Format, formats[extension]), compression != ""
}

func extensionsOf(name string) (extension, compression string) {
	name = strings.ToLower(name)
	if compression = compressions[path.Ext(name)]; compression != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(TrimRotationSuffix(name)), compression
}

// TrimRotationSuffix removes a number or date that log rotation has added after a known extension, as in app.jsonl.1.
func TrimRotationSuffix(name string) string {
	trimmed := strings.TrimRight(name, "0123456789.-_")
	suffix := name[len(trimmed):]
	if len(suffix) < 2 || !strings.Contains(".-_", suffix[:1]) || formats[strings.ToLower(path.Ext(trimmed))] == "" {
		return name
	}
	return trimmed
}

// ColumnKey is equal for names that mean the same column.
func ColumnKey(name string) string { return column.Key(name) }

// HasColumn reports whether one of the names means the same column as name.
func HasColumn(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return column.Key(other) == column.Key(name) })
}
