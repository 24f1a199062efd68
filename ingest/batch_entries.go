package ingest

import (
	"cmp"
	"strings"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// listEntries returns the ledger entries of a batch. conditions is stored with its rejections.
func (b *batch) listEntries(conditions uint64) []ledger.Entry {
	entries := make([]ledger.Entry, 0, len(b.items))
	for _, it := range b.items {
		if it.entry.Kind == 0 || it.entry.Kind == ledger.Rejected && it.isRejectionRecorded {
			continue
		}
		entry := it.buildEntry()
		if entry.Kind == ledger.Rejected {
			entry.Conditions = conditions
		}
		entries = append(append(entries, entry), it.superseded...)
		if it.isMove() && entry.Kind != ledger.Rejected {
			entries = append(entries, it.decision.Match.Head.Annotate(ledger.Moved, entry.Path))
		}
		if target := it.getLinkTarget(); entry.Kind == ledger.Loaded && target != "" {
			entries = append(entries, newLinkTargetEntry(entry, target))
		}
	}
	return entries
}

// isMove reports whether the item's file has left the path of a committed generation.
func (it *item) isMove() bool {
	return it.decision.Reason == ledger.ReasonMoved && !it.decision.Match.IsPending()
}

// buildEntry completes the item's entry with its fingerprint and the decision about its identity.
func (it *item) buildEntry() ledger.Entry {
	e, fingerprint, decision := it.entry, it.identity.Fingerprint, it.decision
	if it.recorded != nil || fingerprint == nil {
		return e
	}
	e.Hash, e.Content = fingerprint.Stored.Hash, fingerprint.DescribeContent(false, 0)
	refersToMatch := false
	switch e.Kind {
	case ledger.Loaded:
		e.Content = fingerprint.DescribeContent(e.RowsRead > 0 || e.From > 0, it.identity.Decoded.FirstRecordLine)
		refersToMatch = e.From > 0
	case ledger.Skipped:
		if decision.Match.Relation == plan.Equal {
			e.Content, e.End = decision.Match.Content, decision.Match.End
		}
		e.Reason, refersToMatch = decision.Reason, true
	case ledger.Rejected:
		refersToMatch = decision.Action == plan.Reject
	}
	// A file that a correction loads whole keeps its link to the rows that it had under its old name.
	if refersToMatch || e.Kind == ledger.Loaded && it.isMove() {
		e.Reason = cmp.Or(e.Reason, decision.Reason)
		if decision.Match.Path != e.Path || e.Kind == ledger.Rejected {
			e.SameAs = decision.Match.Path
		}
	}
	return e
}

// newLinkTargetEntry lets other links to a loaded file, and the file itself, find its load.
func newLinkTargetEntry(link ledger.Entry, target string) ledger.Entry {
	return ledger.Entry{
		Path: target, NameStart: strings.LastIndexByte(target, '/') + 1, Kind: ledger.Skipped, Reason: ledger.ReasonLinkTarget,
		Size: link.Size, ModTime: link.ModTime, Revision: link.Revision, FileID: link.FileID, Hash: link.Hash, Content: link.Content, End: link.End,
		SameAs: link.Path, Detail: "was loaded through the link " + link.Name(),
	}
}

var unloadDetails = map[ledger.Reason]string{
	ledger.ReasonOverwritten: "replaced by an overwrite",
	ledger.ReasonCorrected:   "replaced by a corrected file",
	ledger.ReasonSuperseded:  "superseded by a forced load",
}

// newUnloadEntry returns the entry that gives a load the state unloaded.
func newUnloadEntry(load ledger.Load, reason ledger.Reason) ledger.Entry {
	e := load.Entry
	e.Kind, e.Reason, e.Detail, e.SameAs = ledger.Unloaded, reason, unloadDetails[reason], ""
	return e
}

// loadID identifies a load within a ledger.
type loadID struct {
	path string
	ledger.ID
}

func getLoadID(e *ledger.Entry) loadID { return loadID{e.Path, e.ID()} }
