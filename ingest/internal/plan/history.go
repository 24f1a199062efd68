package plan

import (
	"iter"
	"slices"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// Observation is a content that the ledger has recorded at a path, by a load or a skip.
type Observation struct {
	ledger.Entry
	// Load is nil for a skip.
	Load *ledger.Load
	// previous is the observation whose content this one equals or extends. One at another path is resolved on demand.
	previous   *Observation
	isResolved bool
	// isContinued is set if a later observation at the same path has this one as previous.
	isContinued bool
	// movedTo is the path at which the file was found next, or "".
	movedTo string
	// lineage caches the result of getLineage.
	lineage int
	// isPending is set if the entry belongs to the batch that is being planned.
	isPending bool
}

// Histories reads the observations of paths from a ledger, and caches them. It is valid until the ledger changes.
type Histories struct {
	ledger       *ledger.Ledger
	observations map[string][]*Observation
	relatedLoads map[string][]ledger.Load
	lineageCount int
}

// NewHistories returns an empty cache over l.
func NewHistories(l *ledger.Ledger) *Histories {
	return &Histories{ledger: l, observations: map[string][]*Observation{}, relatedLoads: map[string][]ledger.Load{}}
}

// List returns the observations of a path, oldest first.
func (h *Histories) List(path string) ([]*Observation, error) {
	if observations, isCached := h.observations[path]; isCached {
		return observations, nil
	}
	entries, err := h.ledger.History(path)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	loads := h.ledger.Loads(entries)
	loadsByID := make(map[ledger.ID]*ledger.Load, len(loads))
	for i := range loads {
		loadsByID[loads[i].ID()] = &loads[i]
	}
	var observations []*Observation
	byID := make(map[ledger.ID]*Observation, len(entries))
	for _, e := range entries {
		known := byID[e.ID()]
		switch {
		case known != nil:
			if e.Kind == ledger.Moved {
				known.movedTo = e.SameAs
			}
			known.IsCleanedUp = known.IsCleanedUp || e.Kind == ledger.CleanedUp
		case isObservation(&e):
			o := &Observation{Entry: e, Load: loadsByID[e.ID()]}
			if o.SameAs == "" {
				o.previous, o.isResolved = findPrevious(o, observations), true
			}
			if o.previous != nil {
				o.previous.isContinued = true
			}
			observations, byID[e.ID()] = append(observations, o), o
		}
	}
	h.observations[path] = observations
	return observations, nil
}

// isObservation reports whether an entry records content that is loaded, or was dismissed.
func isObservation(e *ledger.Entry) bool {
	if e.Kind == ledger.Skipped {
		return e.Reason != ledger.ReasonChanged && e.Reason != ledger.ReasonTruncated
	}
	return e.Kind == ledger.Loaded || e.Kind == ledger.Unloaded
}

// findPrevious returns the newest of candidates that o continues, or nil if o starts a generation.
func findPrevious(o *Observation, candidates []*Observation) *Observation {
	if o.Kind != ledger.Skipped && (o.Kind != ledger.Loaded || o.From == 0) {
		return nil
	}
	var fallback *Observation
	for _, candidate := range slices.Backward(candidates) {
		isSameContent := candidate.Content.Hash == o.Content.Hash || candidate.Hash == o.Hash
		isMatch := o.Kind == ledger.Skipped && isSameContent || o.Kind == ledger.Loaded && candidate.End == o.From
		switch {
		case candidate.Marker > o.Marker:
		case isMatch && candidate.Marker < o.Marker:
			return candidate
		case isMatch && !candidate.descendsFrom(o):
			fallback = candidate // of the same commit
		case fallback == nil && candidate.Marker < o.Marker && (o.IsFormat1 || candidate.IsFormat1):
			fallback = candidate // format 1 has no hash that survives compression
		}
	}
	return fallback
}

func (o *Observation) descendsFrom(ancestor *Observation) bool {
	for o != nil && o != ancestor {
		o = o.previous
	}
	return o != nil
}

// Find returns the observation that an entry has made. It is nil if there is none.
func (h *Histories) Find(e *ledger.Entry) (*Observation, error) {
	observations, err := h.List(e.Path)
	for _, o := range slices.Backward(observations) {
		if o.ID() == e.ID() {
			return o, nil
		}
	}
	return nil, err
}

// IsMoved reports whether the observed file has been found at another path.
func (o *Observation) IsMoved() bool { return o.movedTo != "" }

// Walk yields an observation and then those that it continues, at any path, newest first.
func (h *Histories) Walk(start *Observation) iter.Seq2[*Observation, error] {
	return func(yield func(*Observation, error) bool) {
		for o := start; o != nil && yield(o, nil); o = o.previous {
			if o.isResolved {
				continue
			}
			candidates, err := h.List(o.SameAs)
			if err != nil {
				yield(nil, err)
				return
			}
			o.previous, o.isResolved = findPrevious(o, candidates), true
		}
	}
}

// getLineage returns a positive number that is equal for the observations that descend from the same first load.
func (h *Histories) getLineage(start *Observation) (int, error) {
	first := start
	for o, err := range h.Walk(start) {
		if err != nil {
			return 0, err
		}
		if first = o; o.lineage != 0 {
			break
		}
	}
	if first.lineage == 0 {
		h.lineageCount++
		first.lineage = h.lineageCount
	}
	start.lineage = first.lineage
	return start.lineage, nil
}

// ListLoads returns the loads that together gave the records of an observation, newest first.
func (h *Histories) ListLoads(start *Observation) (loads []ledger.Load, err error) {
	for o, err := range h.Walk(start) {
		if err != nil {
			return nil, err
		}
		if o.Load != nil {
			loads = append(loads, *o.Load)
		}
	}
	return loads, nil
}

// ListHeads returns the newest observation of each generation at a path, oldest first.
func (h *Histories) ListHeads(path string) ([]*Observation, error) {
	observations, err := h.List(path)
	var heads []*Observation
	for _, o := range observations {
		if !o.isContinued {
			heads = append(heads, o)
		}
	}
	return heads, err
}

// ListRelatedLoads returns the loads of a path, and of the paths that its files have had before.
func (h *Histories) ListRelatedLoads(path string) (loads []ledger.Load, err error) {
	if loads, isCached := h.relatedLoads[path]; isCached {
		return loads, nil
	}
	paths := []string{path}
	for i := 0; i < len(paths); i++ {
		observations, err := h.List(paths[i])
		if err != nil {
			return nil, err
		}
		for _, o := range observations {
			if o.Load != nil {
				loads = append(loads, *o.Load)
			}
			if o.SameAs != "" && !slices.Contains(paths, o.SameAs) {
				paths = append(paths, o.SameAs)
			}
		}
	}
	h.relatedLoads[path] = loads
	return loads, nil
}
