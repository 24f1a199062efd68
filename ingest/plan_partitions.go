package ingest

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// partitionSet holds the directories of partitions.
type partitionSet map[string]bool

func (s partitionSet) intersects(other partitionSet) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s)), func(partition string) bool { return other[partition] })
}

func (s partitionSet) contains(other partitionSet) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(other)), func(partition string) bool { return !s[partition] })
}

// listPartitions returns the partitions that a commit wrote. deltaload names a partition's directory in one way.
func listPartitions(commit ledger.Commit) partitionSet {
	partitions := partitionSet{}
	for _, dataFile := range commit.DataFiles {
		partitions[path.Dir(dataFile)] = true
	}
	return partitions
}

// dropReplacedParts leaves out the parts that would bring back rows which a later load has replaced or added to.
// If one of them also has rows in a partition that the batch replaces, it rejects the batch's files instead.
func (p *zonePlanner) dropReplacedParts(ctx context.Context, b *batch, parts []part) ([]part, error) {
	modified, err := p.listPartitionsModifiedAfter(parts)
	isAdoptedPart := func(part part) bool { return isAdopted(part.load) }
	if err != nil || len(modified) == 0 && !slices.ContainsFunc(parts, isAdoptedPart) {
		return parts, err
	}
	replaced, err := p.readPartitions(ctx, b, b.listPendingItems())
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(modified, func(partition string, _ bool) bool { return replaced[partition] })
	var kept []part
	dropped := map[*item]partitionSet{}
	for _, part := range parts {
		partitions, err := p.readPartitions(ctx, b, []*item{part.item})
		if err != nil {
			return nil, err
		}
		// The ledger does not know which other files have rows in the partitions of an adopted one.
		if partitions.intersects(modified) || isAdoptedPart(part) && !replaced.contains(partitions) {
			dropped[part.item], b.untouchedParts = partitions, append(b.untouchedParts, part.load.Path)
		} else {
			kept = append(kept, part)
			maps.Copy(replaced, partitions)
		}
	}
	for _, part := range parts {
		if dropped[part.item].intersects(replaced) {
			rejectPending(b, fmt.Sprintf("would replace rows of %s, which cannot load again since other loads have rows in another of its partitions; "+
				"select the files that make up these partitions, and load them with --force", part.item.result.Name))
			return nil, nil
		}
	}
	return kept, nil
}

// listPartitionsModifiedAfter returns the partitions that a part's commit wrote, and that a later load has written too.
func (p *zonePlanner) listPartitionsModifiedAfter(parts []part) (partitionSet, error) {
	markers := map[int64]bool{}
	for _, part := range parts {
		markers[part.load.Marker] = true
	}
	commits, err := p.ledger.Commits()
	written, modified := partitionSet{}, partitionSet{}
	for _, commit := range commits {
		for partition := range listPartitions(commit) {
			if markers[commit.Marker] {
				written[partition] = true
			} else if written[partition] && p.ledger.Stands(commit.Marker) {
				modified[partition] = true
			}
		}
	}
	return modified, err
}

// replacedPartitions holds the partitions of one commit that later ones have replaced.
type replacedPartitions struct {
	partitions partitionSet
	areAll     bool
}

// findReplacedPartitions returns, by marker, the partitions of each commit that replace-partitions has replaced since.
func (t *table) findReplacedPartitions() (map[int64]replacedPartitions, error) {
	commits, err := t.ledger.Commits()
	if err != nil || len(t.snapshot().Metadata().PartitionColumns) == 0 {
		return nil, err
	}
	byMarker, replacedLater := map[int64]replacedPartitions{}, partitionSet{}
	for _, commit := range slices.Backward(commits) {
		written, replaced := listPartitions(commit), listPartitions(commit)
		maps.DeleteFunc(replaced, func(partition string, _ bool) bool { return !replacedLater[partition] })
		if len(replaced) > 0 {
			byMarker[commit.Marker] = replacedPartitions{replaced, len(replaced) == len(written)}
		}
		recipe, err := t.recipeAt(commit.Marker)
		if err != nil {
			return nil, err
		}
		if recipe.Mode.Name == ModeReplacePartitions && t.ledger.Stands(commit.Marker) {
			maps.Copy(replacedLater, written)
		}
	}
	return byMarker, nil
}

// readPartitions decodes files to find the partitions that they have rows in, and discards the output.
func (p *zonePlanner) readPartitions(ctx context.Context, b *batch, items []*item) (partitionSet, error) {
	partitions := partitionSet{}
	result, err := p.decode(ctx, b, items)
	output, _ := result.Sink.(*sink)
	if err != nil || output == nil {
		return partitions, err
	}
	defer output.Abort()
	adds, err := output.data.Close()
	for _, add := range adds {
		partitions[path.Dir(add.Path)] = true
	}
	return partitions, err
}
