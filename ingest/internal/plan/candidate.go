package plan

import (
	"slices"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// candidate is a generation, without the fields that depend on the file that it is compared with.
type candidate struct {
	Generation
	// head is its newest observation, and content the one whose bytes represent it.
	head, content *Observation
	// end is the offset in the decoded text from which a longer file resumes.
	end int64
	// isOverwritten is set if a later generation of its path has the same file ID, which then identifies that one.
	isOverwritten bool
	// probe is set once the candidate's path has been examined.
	probe *probe
}

// listCandidates returns the generations at a path, oldest first.
func (r *Resolver) listCandidates(path string) ([]*candidate, error) {
	if candidates, isCached := r.candidates[path]; isCached {
		return candidates, nil
	}
	heads, err := r.ListHeads(path)
	if err != nil || len(heads) == 0 {
		return nil, err
	}
	var candidates []*candidate
	for _, head := range heads {
		if candidates, err = r.appendCandidates(candidates, head); err != nil {
			return nil, err
		}
	}
	// A dismissed generation changed nothing, so the one before it is also the latest.
	for _, c := range slices.Backward(candidates) {
		if c.head == candidates[len(candidates)-1].head || !c.IsUnloaded {
			c.IsLatest = true
		}
		if !c.IsUnloaded {
			break
		}
	}
	laterFileIDs := map[uint64]bool{}
	for _, c := range slices.Backward(candidates) {
		c.isOverwritten, laterFileIDs[c.FileID] = !c.IsLatest && laterFileIDs[c.FileID], true
	}
	r.candidates[path] = candidates
	return candidates, nil
}

// appendCandidates appends the generation that ends in head. If its last loads were unloaded, it
// appends two: the part that still counts, and the whole, which only equal content matches.
func (r *Resolver) appendCandidates(candidates []*candidate, head *Observation) ([]*candidate, error) {
	var unloaded, current *candidate
	content := head
	for o, err := range r.Walk(head) {
		if err != nil {
			return nil, err
		}
		if content == nil {
			content = o
		}
		if o.Load == nil {
			continue
		}
		if current == nil {
			isUnloaded, err := r.isUnloaded(o.Load)
			if err != nil {
				return nil, err
			}
			c := newCandidate(head, content, o)
			if c.IsUnloaded = isUnloaded; !isUnloaded {
				current = c
			} else if content == head && o.Load.Reason != ledger.ReasonCorrected {
				unloaded = c
			}
			content = nil
		}
		if current != nil && o.Load.State == ledger.StateLoaded && o.Load.RowsRead > 0 {
			current.HasRowsInTable = true
			break
		}
	}
	if content == head { // a repair could not recover its loads
		current = newCandidate(head, head, head)
		current.HasRecords = true
	}
	for _, c := range []*candidate{current, unloaded} {
		if c != nil {
			candidates = append(candidates, c)
		}
	}
	return candidates, nil
}

// isUnloaded reports whether none of a load's rows is meant to be in the table.
func (r *Resolver) isUnloaded(load *ledger.Load) (bool, error) {
	if load.State != ledger.StateUnloaded {
		return false, nil
	}
	// The rows that fsck left of a dismissed append stay in the table, and must not load twice.
	partialCommit, err := r.ledger.LeftBehind(*load)
	return partialCommit == 0 || r.policy.Semantics == State || r.policy.Semantics == OrderedChanges, err
}

func newCandidate(head, content, load *Observation) *candidate {
	c := &candidate{head: head, content: content, end: load.End, Generation: Generation{
		Location: Location{head.Path, head.NameStart}, LoadPath: load.Path, ModTime: head.ModTime, FileID: head.FileID,
		Size: content.Content.Size, Hash: content.Content.Hash,
		IsResent:   head.Reason == ledger.ReasonResent,
		HasRecords: load.RowsRead > 0 || load.From > 0 || load.Kind == ledger.Unloaded,
	}}
	if content.IsFormat1 && decode.IsCompressed(content.Path) {
		c.Size = load.End
	}
	return c
}

// compare returns the relation of an input to a candidate.
func (r *Resolver) compare(input *Input, c *candidate) (Relation, error) {
	content := input.Fingerprint.Content
	relation := input.Fingerprint.Compare(&c.content.Entry)
	switch {
	case relation == Extends && c.end == 0: // a Parquet file cannot be appended to
		return Unrelated, nil
	case relation == Equal || relation == Extends || content == nil || content.Size > c.Size:
		return relation, nil
	case content.Size == c.Size && c.content.IsFormat1 && decode.IsCompressed(c.content.Path):
		return Unproven, nil
	}
	for o, err := range r.Walk(c.content) {
		if err != nil {
			return Unrelated, err
		}
		if o.Content.Hash == content.Hash && o.RowsRead > 0 {
			return EqualsEarlier, nil
		}
	}
	return relation, nil
}
