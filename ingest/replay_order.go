package ingest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// laterLoad is the last load of a commit whose rows are in the table.
type laterLoad struct {
	ledger.Load
	mode Mode
}

// replayOrder keeps a replay from undoing, or doubling, what came after the loads that it repeats.
type replayOrder struct {
	*table
	// standing holds what came no earlier than the first rolled-back load, and
	// pushy those of them that would have changed the rows before them.
	standing, pushy []laterLoad
	partitions      map[int64]map[string]bool
}

func (t *table) newReplayOrder(standing []ledger.Load, since int64) (*replayOrder, error) {
	o := &replayOrder{table: t, partitions: map[int64]map[string]bool{}}
	slices.SortFunc(standing, func(a, b ledger.Load) int { return cmp.Compare(a.Marker, b.Marker) })
	for _, load := range standing {
		if load.First < since {
			continue
		}
		recipe, err := t.recipeAt(load.Marker)
		if err != nil {
			return nil, err
		}
		if o.standing = append(o.standing, laterLoad{load, recipe.Mode}); !recipe.Mode.appends() {
			o.pushy = append(o.pushy, laterLoad{load, recipe.Mode})
		}
	}
	return o, nil
}

// refusal says why a load cannot be replayed in a mode now, or is "".
func (o *replayOrder) refusal(load ledger.Load, mode Mode) (string, error) {
	rivals := o.pushy
	if mode.dependsOnOrder() {
		rivals = o.standing
	}
	for _, later := range rivals {
		// The files of one commit go in the order of their names, or else together.
		if later.First < load.First || later.First == load.First && !mode.replaces() && (later.Path < load.Path || !mode.dependsOnOrder()) {
			continue
		}
		clash, err := o.clash(load, mode, later)
		if err != nil || clash {
			remedy := ""
			if mode.merges() {
				remedy = "replay with --mode, --key and --sequence-by, or "
			}
			return fmt.Sprintf("%s: a replay would put it after the newer %s of version %d, and with these modes the order matters; "+
				"%s`deltaload restore` version %d and replay both, or dismiss it with `deltaload unload --keep-rows`",
				load.Name(), later.Name(), later.Version(), remedy, later.Version()-1), err
		}
	}
	return "", nil
}

func (o *replayOrder) clash(load ledger.Load, mode Mode, later laterLoad) (bool, error) {
	switch {
	case mode.merges() && later.mode.merges():
		return mode.dependsOnOrder(), nil
	case mode.Name == ModeOverwrite || later.mode.Name == ModeOverwrite || mode.merges() || later.mode.merges():
		return true, nil
	}
	ours, err := o.partitionsOf(load.Marker)
	if err != nil {
		return false, err
	}
	theirs, err := o.partitionsOf(later.Marker)
	for folder := range ours {
		if theirs[folder] {
			return true, err
		}
	}
	return false, err
}

// partitionsOf returns the folders that a commit wrote to. deltaload spells a partition's folder in one way.
func (o *replayOrder) partitionsOf(marker int64) (map[string]bool, error) {
	if folders, known := o.partitions[marker]; known {
		return folders, nil
	}
	commit, err := o.ledger.CommitAt(marker)
	folders := listPartitions(commit)
	o.partitions[marker] = folders
	return folders, err
}
