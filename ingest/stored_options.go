package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// storedOptions are the options that define a table's rows. The ledger keeps them for the runs that omit them.
type storedOptions struct {
	// Mode is zero unless it is merge or scd2.
	Mode         Mode   `json:"mode,omitzero"`
	SourceColumn string `json:"sourceColumn,omitzero"`
}

// ClearedOptions names the stored options that a run replaces with no value, since an empty option counts as omitted.
type ClearedOptions struct {
	SequenceBy, DeleteWhen, SourceColumn bool
}

// applyStoredOptions returns the recipe with the options that it omits taken from stored, and those in the form of flags.
func (o Options) applyStoredOptions(stored storedOptions) (recipe Recipe, applied []string) {
	recipe = o.Recipe
	apply := func(flag string, option *string, value string, isCleared bool) {
		if *option == "" && value != "" && !isCleared {
			*option, applied = value, append(applied, fmt.Sprintf("%s %q", flag, value))
		}
	}
	mode := &recipe.Mode
	apply("--mode", &mode.Name, stored.Mode.Name, false)
	if mode.merges() {
		if len(mode.Key) == 0 && len(stored.Mode.Key) > 0 {
			mode.Key, applied = stored.Mode.Key, append(applied, fmt.Sprintf("--key %q", strings.Join(stored.Mode.Key, ",")))
		}
		apply("--sequence-by", &mode.SequenceBy, stored.Mode.SequenceBy, o.Cleared.SequenceBy)
		apply("--delete-when", &mode.DeleteWhen, stored.Mode.DeleteWhen, o.Cleared.DeleteWhen)
	}
	apply("--source-column", &recipe.SourceColumn, stored.SourceColumn, o.Cleared.SourceColumn)
	return recipe, applied
}

// validateGiven is Validate for options that stored ones may yet complete.
func (o Options) validateGiven() error {
	placeholders := storedOptions{Mode: Mode{Key: []string{"\x00key"}, SequenceBy: "\x00sequence"}, SourceColumn: "source"}
	if len(o.Mode.identifying()) > 0 || o.Mode.DeleteWhen != "" {
		placeholders.Mode.Name = ModeMerge
	}
	o.Recipe, _ = o.applyStoredOptions(placeholders)
	return o.Validate()
}

// getOptionsToStore returns what a load with recipe stores. A mode without a key applies to one run, and leaves the stored one.
func getOptionsToStore(recipe Recipe, stored storedOptions) storedOptions {
	if stored.SourceColumn = recipe.SourceColumn; recipe.Mode.merges() {
		stored.Mode = recipe.Mode
	}
	return stored
}

// readSettings returns the ledger's settings. Format 1 has none, so they are derived from the options of its last loads.
func (l *Loader) readSettings() (settings ledger.Settings, stored storedOptions, err error) {
	if current := l.ledger.Settings(); current != nil {
		if len(current.Options) > 0 {
			err = json.Unmarshal(current.Options, &stored)
		}
		return *current, stored, err
	}
	if l.derivedAt != l.ledger.Marker() {
		if l.derivedOptions, err = l.deriveStoredOptions(); err != nil {
			return settings, stored, err
		}
		l.derivedAt = l.ledger.Marker()
	}
	settings.Options, err = json.Marshal(l.derivedOptions)
	return settings, l.derivedOptions, err
}

func (l *Loader) deriveStoredOptions() (stored storedOptions, err error) {
	isLastLoad := true
	for commit, err := range l.ledger.WalkCommitsBackward() {
		if err != nil {
			return stored, err
		}
		if len(commit.Options) == 0 || len(commit.DataFiles) == 0 && !commit.Mixed {
			continue
		}
		var recipe Recipe
		if err := json.Unmarshal(commit.Options, &recipe); err != nil {
			return stored, fmt.Errorf("reading the options of version %d: %w", commit.Version(), err)
		}
		if isLastLoad {
			stored.SourceColumn, isLastLoad = recipe.SourceColumn, false
		}
		if recipe.Mode.merges() {
			stored.Mode = recipe.Mode
		}
		if recipe.Mode.merges() || recipe.Mode.Name == "" {
			break
		}
	}
	return stored, nil
}

// resolveRecipe completes the given options with those that the ledger has stored.
func (l *Loader) resolveRecipe() error {
	_, stored, err := l.readSettings()
	if err != nil {
		return err
	}
	options := l.options
	var applied []string
	options.Recipe, applied = l.options.applyStoredOptions(stored)
	encoded, err := json.Marshal(options.Recipe)
	if err != nil || l.isRecipeResolved && bytes.Equal(encoded, l.recipe.stored) {
		return err
	}
	if len(applied) > 0 {
		l.hooks.Note("using the options that earlier loads stored: " + strings.Join(applied, " "))
	}
	recipe, err := options.compile()
	if err = cmp.Or(err, options.validateSharding()); err != nil {
		return &UsageError{err}
	}
	l.recipe, l.isRecipeResolved = recipe, true
	return nil
}
