package ingest

import (
	"path"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// part is an unchanged file of the delivery that a batch loads.
type part struct {
	item *item
	// isInBatch is set if the item is in the batch already, as skipped or ambiguous.
	isInBatch bool
	load      ledger.Load
	// isRedelivered is set if the sender has written the file again for this delivery.
	isRedelivered bool
}

// delivery decides which unchanged files belong with the new files of a batch that replaces rows.
type delivery struct {
	histories *plan.Histories
	group     string
	// replacedCommits is the batch's. earlierCommits holds all commits that have loaded a path of the new files.
	replacedCommits, earlierCommits map[int64]bool
	newPaths, newDirectories        map[string]bool
	// addedLoads keeps two names of one file from both becoming parts.
	addedLoads map[loadID]bool
}

func newDelivery(b *batch, pending []*item) (*delivery, error) {
	d := &delivery{
		histories: b.resolver.Histories, group: b.items[0].file.group, replacedCommits: b.replacedCommits,
		earlierCommits: map[int64]bool{}, newPaths: map[string]bool{}, newDirectories: map[string]bool{}, addedLoads: map[loadID]bool{},
	}
	for _, it := range pending {
		d.newPaths[it.entry.Path], d.newDirectories[path.Dir(it.entry.Path)] = true, true
		loads, err := d.histories.ListRelatedLoads(it.entry.Path)
		if err != nil {
			return nil, err
		}
		for _, load := range loads {
			d.earlierCommits[load.First] = true
		}
	}
	return d, nil
}

// appendPart appends an item, whose content is that of observation, if it belongs to the delivery.
func (d *delivery) appendPart(parts []part, it *item, observation *plan.Observation, isInBatch bool) ([]part, error) {
	loads, err := d.histories.ListLoads(observation)
	if err != nil || len(loads) == 0 {
		return parts, err
	}
	load := loads[0]
	if loads, err = d.histories.ListRelatedLoads(load.Path); err != nil {
		return nil, err
	}
	isOfReplacedCommit, isOfEarlierCommit := false, false
	for _, other := range loads {
		isOfReplacedCommit, isOfEarlierCommit = isOfReplacedCommit || d.replacedCommits[other.First], isOfEarlierCommit || d.earlierCommits[other.First]
		if load.State == ledger.StateRolledBack && other.State == ledger.StateLoaded && other.Hash == load.Hash {
			load = other // a restore has brought back an earlier load of the same content
		}
	}
	isDismissed := load.State == ledger.StateUnloaded && load.Reason != ledger.ReasonOverwritten
	isOldContentOfNewFile := d.newPaths[load.Path] && d.group == wholeRun
	if isDismissed || isOldContentOfNewFile {
		return parts, nil
	}
	isRedelivered := isInBatch && d.isRedelivered(it, observation, load, isOfEarlierCommit)
	isCurrent := !isInBatch && d.group != wholeRun || load.State == ledger.StateLoaded && isOfReplacedCommit
	isAmbiguous := it.decision.Action == plan.Reject
	id := getLoadID(&load.Entry)
	if !isRedelivered && (!isCurrent || isAmbiguous || d.addedLoads[id]) {
		return parts, nil
	}
	d.addedLoads[id] = true
	return append(parts, part{it, isInBatch, load, isRedelivered}), nil
}

// isRedelivered reports whether a file with a new revision and loaded content has been sent for this delivery, not just touched or moved.
func (d *delivery) isRedelivered(it *item, observation *plan.Observation, load ledger.Load, isOfEarlierCommit bool) bool {
	isOtherFile := it.entry.FileID == 0 || it.entry.FileID != observation.FileID
	isNewFile := isOtherFile && it.entry.ModTime != observation.ModTime
	isOwnPath, directory := observation.Path == it.entry.Path, path.Dir(it.entry.Path)
	switch {
	case len(d.newPaths) == 0: // an engine has written a ready directory again, with new names for equal parts
		return d.group != wholeRun && it.decision.Action == plan.Reject && directory == path.Dir(observation.Path)
	case d.group != wholeRun:
		return true
	case isOwnPath:
		return isOfEarlierCommit || isOtherFile && observation.IsCleanedUp
	case observation.Root() != it.entry.Root() && observation.Name() == it.entry.Name():
		return isNewFile || load.State == ledger.StateLoaded && (isOtherFile || it.decision.Reason != ledger.ReasonMoved)
	}
	return isNewFile && d.newDirectories[directory] && it.decision.Reason != ledger.ReasonSameFile
}
