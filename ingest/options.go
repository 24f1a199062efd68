package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // --timezone must work in an image that has no zone files

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
)

// The values that options have unless they are set.
const (
	DefaultAppID       = "deltaload"
	DefaultSettle      = 2 * time.Second
	DefaultCommitBytes = 1 << 30
	DefaultCommitFiles = 10_000
)

// The values of Recipe.OnChange.
const (
	OnChangeAppend  = "append"
	OnChangeReplace = "replace"
	OnChangeSkip    = "skip"
)

// Options say what a Loader loads and how. The zero value is the default.
type Options struct {
	Recipe
	Selection
	Definition
	// AppID names the ledger.
	AppID string
	// Shard is "I/N", to take only the I-th of N shares of the files.
	Shard string
	// Settle is how long a local file that may be unfinished must stay unchanged.
	Settle *time.Duration
	// ReadyMarker is the name of the file that releases its folder, all or nothing.
	ReadyMarker string
	// LoadDuplicates loads the whole of a file whose records may have been loaded already. SkipDuplicates loads only
	// the records beyond those, and skips every copy of a loaded file. With neither, such a file is rejected.
	LoadDuplicates, SkipDuplicates bool
	// ModifiedAfter and ModifiedBefore select files by their modification time. A zero bound is open.
	ModifiedAfter, ModifiedBefore time.Time
	// OrderBy is the order of files where that matters: OrderByName or OrderByTime. If it is
	// empty, files go by name, and a load stops where their modification times contradict that.
	OrderBy string
	// AllowMissing lets a rebuild drop the rows of files that were cleaned up and are in no archive.
	AllowMissing bool
	Cleared      ClearedOptions
	// FollowLinks loads the targets of symbolic links that leave the source. Without it such links are rejected.
	FollowLinks bool
	// Force loads the selected files whatever the ledger says.
	Force  bool
	DryRun bool
	// CommitBytes and CommitFiles bound the source data of one commit.
	CommitBytes int64
	CommitFiles int
	AfterLoad
	// Budget is shared with other loaders. nil uses all cores.
	Budget *Budget
	Hooks  Hooks
}

// Recipe holds the options that decide which rows a file gives and how they
// are stored. The ledger keeps it with each commit, for replays.
type Recipe struct {
	decode.Options
	Mode Mode `json:"mode,omitzero"`
	// OnChange says what other bytes under a known name mean.
	OnChange string `json:"onChange,omitzero"`
	// Widen lets a column of the table take a wider type when a file needs it.
	Widen bool `json:"widen,omitzero"`
	// Schema pins columns, in SQL: "id BIGINT NOT NULL, amount DECIMAL(10,2)".
	Schema      string   `json:"schema,omitzero"`
	PartitionBy []string `json:"partitionBy,omitzero"`
	// TimezoneName is the zone of timestamps that name none. It sets Options.Timezone.
	TimezoneName string `json:"timezone,omitzero"`
	Compression  string `json:"compression,omitzero"`
	Encodings    string `json:"encodings,omitzero"`
}

// UsageError means that options or arguments are wrong in themselves.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// Validate returns a *UsageError if the options cannot be used.
func (o Options) Validate() error {
	_, recipeErr := o.compile()
	_, shardErr := parseShard(o.Shard)
	_, definitionErr := o.parse()
	err := cmp.Or(recipeErr, shardErr, definitionErr, o.validatePatterns(), o.validate(), o.validateSharding(), o.validatePlanning())
	if err == nil && (o.settle() < 0 || o.CommitBytes < 0 || o.CommitFiles < 0) {
		err = errors.New("--settle, --commit-size and --commit-files cannot be negative")
	}
	if err != nil {
		return &UsageError{err}
	}
	return nil
}

func (o Options) validatePlanning() error {
	switch {
	case o.LoadDuplicates && o.SkipDuplicates:
		return errors.New("give --load-duplicates or --skip-duplicates, not both")
	case !o.ModifiedBefore.IsZero() && !o.ModifiedAfter.Before(o.ModifiedBefore):
		return errors.New("--modified-after must be earlier than --modified-before")
	case o.AllowMissing && (!o.Force || !o.Mode.replacesAllRows()):
		return errors.New("--allow-missing is for a rebuild, with --force and --mode overwrite")
	}
	return oneOf("--order-by", o.OrderBy, OrderByName, OrderByTime)
}

// getTimeFilterReason returns why a file with this modification time is not selected, or "".
func (o Options) getTimeFilterReason(modTime time.Time) string {
	switch {
	case !o.ModifiedAfter.IsZero() && !modTime.After(o.ModifiedAfter):
		return "not newer than --modified-after"
	case !o.ModifiedBefore.IsZero() && !modTime.Before(o.ModifiedBefore):
		return "not older than --modified-before"
	}
	return ""
}

func oneOf(flag, value string, allowed ...string) error {
	if value != "" && !slices.Contains(allowed, value) {
		return fmt.Errorf("%s %q is not one of %q", flag, value, allowed)
	}
	return nil
}

func (o Options) settle() time.Duration {
	if o.Settle == nil {
		return DefaultSettle
	}
	return *o.Settle
}

// compiledRecipe is a Recipe that has been checked and parsed.
type compiledRecipe struct {
	Recipe
	pinned *arrow.Schema
	stored json.RawMessage
}

func (r Recipe) compile() (*compiledRecipe, error) {
	compiled, err := r.parseValues()
	if err != nil {
		return nil, err
	}
	return compiled, r.validateMode()
}

// parseValues is compile without the check that the options of the mode are complete.
func (r Recipe) parseValues() (*compiledRecipe, error) {
	compiled := &compiledRecipe{Recipe: r}
	var err error
	if r.Schema != "" {
		if compiled.pinned, err = deltalog.ParseDDL(r.Schema); err != nil {
			return nil, fmt.Errorf("--schema: %w", err)
		}
	}
	// "Local" would make the rows depend on the machine.
	if compiled.Timezone, err = time.LoadLocation(r.TimezoneName); err != nil || r.TimezoneName == "Local" {
		return nil, fmt.Errorf("--timezone %q is not a time zone; use a name such as Europe/Oslo", r.TimezoneName)
	}
	if compiled.stored, err = json.Marshal(r); err != nil {
		return nil, err
	}
	return compiled, cmp.Or(compiled.Validate(), compiled.dataOptions().Validate())
}

func (r *compiledRecipe) dataOptions() deltalog.DataOptions {
	return deltalog.DataOptions{Compression: r.Compression, Encodings: r.Encodings}
}

// pin returns the column of --schema that has a name.
func (r *compiledRecipe) pin(name string) (arrow.Field, bool) {
	if r.pinned != nil {
		for i := range r.pinned.NumFields() {
			if field := r.pinned.Field(i); sameColumn(field.Name, name) {
				return field, true
			}
		}
	}
	return arrow.Field{}, false
}

// over returns a stored recipe with the options that r sets taking precedence.
func (r *compiledRecipe) over(stored json.RawMessage) (*compiledRecipe, error) {
	var merged Recipe
	for _, layer := range []json.RawMessage{stored, r.stored} {
		if len(layer) == 0 {
			continue
		}
		if err := json.Unmarshal(layer, &merged); err != nil {
			return nil, fmt.Errorf("reading the options of the first load: %w", err)
		}
	}
	merged.Workers = r.Workers
	// The table may have been replaced since, and says itself how it is partitioned.
	if !merged.Mode.OverwriteSchema {
		merged.PartitionBy = r.PartitionBy
	}
	// Another mode keeps only the options that it has a use for.
	if !merged.Mode.merges() {
		merged.Mode.Key, merged.Mode.SequenceBy, merged.Mode.DeleteWhen = nil, "", ""
	}
	merged.Mode.OverwriteSchema = merged.Mode.OverwriteSchema && merged.Mode.Name == ModeOverwrite
	if merged.Mode.Name != ModeOverwrite {
		merged.Mode.ReplaceWhere = ""
	}
	return merged.compile()
}
