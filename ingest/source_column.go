package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// withRows returns the loads that have rows in the table.
func withRows(loads []ledger.Load) []ledger.Load {
	return slices.DeleteFunc(slices.Clone(loads), func(load ledger.Load) bool { return load.State != ledger.StateLoaded || load.Rows == 0 })
}

// isAdopted reports whether a load stands for rows in the table that another loader wrote.
func isAdopted(load ledger.Load) bool {
	return load.State == ledger.StateLoaded && load.Reason == ledger.ReasonAdopted
}

// recipeAt returns the options of a commit, unchecked.
func (t *table) recipeAt(marker int64) (recipe Recipe, err error) {
	commit, err := t.ledger.CommitAt(marker)
	if err == nil && len(commit.Options) > 0 {
		err = json.Unmarshal(commit.Options, &recipe)
	}
	return recipe, err
}

var errInseparable = errors.New("its rows cannot be taken out of the table")

func inseparable(load ledger.Load, reason string) error {
	remedy := fmt.Sprintf("`deltaload restore` version %d, unload the file, and `deltaload replay` the others", load.Version()-1)
	if load.Version() == 0 {
		remedy = "it came with version 0, before which there is nothing to restore and replay from, so rebuild with `deltaload copy --force --mode overwrite`"
	}
	return fmt.Errorf("%s: %w, since %s; %s", load.Name(), errInseparable, reason, remedy)
}

// checkSeparable makes sure that the source column tells the rows of these loads from all others.
func (t *table) checkSeparable(loads []ledger.Load) error {
	if i := slices.IndexFunc(loads, isAdopted); i >= 0 {
		return fmt.Errorf("%s: %w, since another loader wrote them; delete them with another engine, then use `deltaload copy --force`", loads[i].Name(), errInseparable)
	}
	loads = withRows(loads)
	if len(loads) == 0 {
		return nil
	}
	roots, err := t.ledger.ListRoots()
	if err != nil {
		return err
	}
	isDeleted, isNameChecked := map[loadID]bool{}, map[string]bool{}
	for _, load := range loads {
		isDeleted[getLoadID(&load.Entry)] = true
	}
	for _, load := range loads {
		recipe, err := t.recipeAt(load.Marker)
		switch {
		case err != nil:
			return err
		case recipe.Mode.merges():
			return inseparable(load, "they were merged over others")
		case recipe.SourceColumn == "":
			return inseparable(load, "it was loaded without --source-column")
		}
		if isNameChecked[load.Name()] {
			continue
		}
		isNameChecked[load.Name()] = true
		for _, root := range roots {
			history, err := t.ledger.History(root + load.Name())
			if err != nil {
				return err
			}
			for _, other := range withRows(t.ledger.Loads(history)) {
				if other.Name() == load.Name() && !isDeleted[getLoadID(&other.Entry)] {
					return inseparable(load, fmt.Sprintf("the load of version %d has the same name", other.Version()))
				}
			}
		}
	}
	return nil
}

// sharedNameError means that more rows have a file's name in the source column than the file gave.
type sharedNameError struct {
	name, column            string
	foundCount, loadedCount int64
}

func (e *sharedNameError) Error() string {
	return fmt.Sprintf("%s: %d rows have this name in column %s, but only %d were loaded from the file, so some are another writer's; "+
		"delete the right ones with another engine, or use `deltaload restore` and `deltaload replay`", e.name, e.foundCount, e.column, e.loadedCount)
}

// deleteLoads takes out the rows of separable loads, wherever they have been moved to.
func (t *table) deleteLoads(ctx context.Context, r *rewrite.Rewrite, loads []ledger.Load) error {
	// The rows that were loaded, by source column and name.
	loaded := map[string]map[string]int64{}
	for _, load := range loads {
		recipe, err := t.recipeAt(load.Marker)
		if err != nil {
			return err
		}
		if loaded[recipe.SourceColumn] == nil {
			loaded[recipe.SourceColumn] = map[string]int64{}
		}
		loaded[recipe.SourceColumn][strings.ToValidUTF8(load.Name(), "\ufffd")] += load.Rows
	}
	for column, rows := range loaded {
		names := slices.Sorted(maps.Keys(rows))
		found, err := r.Delete(ctx, column, names)
		if err != nil {
			return fmt.Errorf("finding rows by their source column: %w", err)
		}
		for i, name := range names {
			if found[i] > rows[name] {
				return &sharedNameError{name: name, column: column, foundCount: found[i], loadedCount: rows[name]}
			}
		}
	}
	return nil
}
