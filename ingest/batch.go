package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// item is a file on its way through one batch.
type item struct {
	file      found
	store     storage.Store
	settledAt time.Time

	// identity.Fingerprint is set once the file has been read to its end.
	identity plan.Input
	// decision is the latest that has been applied to the item. It is revised while isIdentityPending is set.
	decision          plan.Result
	isIdentityPending bool
	// isNewName is set if the ledger has no entry for the path.
	isNewName bool
	// isRejectionRecorded is set if the ledger has a rejection of this revision under the same conditions.
	isRejectionRecorded bool
	// relatedLoads are those whose content the file has to be compared with, in a replay or a forced load.
	relatedLoads []ledger.Load
	// recorded is set if the item repeats the content of its entry, rather than load its file as that is now.
	recorded *recordedContent
	// lastRead is what the latest decoding pass has read of the file.
	lastRead readResult

	// entry goes into the ledger if it has a Kind, along with superseded.
	entry      ledger.Entry
	superseded []ledger.Entry
	// replaces holds the loads whose rows go if this file loads.
	replaces []ledger.Load
	// hollow is set if the file loads, but has too little in it to replace anything.
	hollow bool
	// result has no Outcome while the file is still to be decoded.
	result    FileResult
	bytesRead atomic.Int64
}

func (it *item) undecided() bool { return it.result.Outcome == "" }

func (it *item) conclude(outcome Outcome, reason string) {
	it.result.Outcome, it.result.Reason = outcome, reason
	it.result.Rows, it.result.SkippedRows, it.result.Notes = 0, 0, nil
	it.result.isUnresolvedSkip = false
	it.entry.Kind, it.entry.Detail, it.superseded, it.replaces = 0, "", nil, nil
}

// recordSkip skips the file, and records its revision so that it is not read again.
func (it *item) recordSkip(reason string) {
	it.conclude(Skipped, reason)
	it.entry.Kind, it.entry.Detail = ledger.Skipped, reason
}

func (it *item) reject(reason string) {
	it.conclude(Rejected, reason)
	it.identity.Decoded = nil // no other file may be skipped as its duplicate
	// A replay that fails leaves its load rolled back.
	if it.recorded == nil {
		it.entry.Kind, it.entry.Detail = ledger.Rejected, reason
	}
}

// rejectUnrecorded rejects the file for a cause that lies in other files, so that the next run examines it again.
func (it *item) rejectUnrecorded(reason string) {
	it.isIdentityPending = false
	it.conclude(Rejected, reason)
}

// fail sorts an error of reading or decoding into an outcome.
func (it *item) fail(err error) {
	if rejection, ok := errors.AsType[*decode.Rejection](err); ok {
		it.reject(rejection.Error())
		return
	}
	switch {
	case errors.Is(err, errBeingWritten):
		it.conclude(Waiting, errBeingWritten.Error())
		it.result.busy = true
	case errors.Is(err, errSettling):
		it.conclude(Waiting, errSettling.Error())
		it.result.retryAt = it.settledAt
	case errors.Is(err, storage.ErrChanged), errors.Is(err, storage.ErrNotExist):
		it.conclude(Waiting, storage.ErrChanged.Error())
		it.result.retryAt = time.Now()
	default:
		it.conclude(Failed, err.Error())
	}
}

// batch is the files of one commit.
type batch struct {
	recipe *compiledRecipe
	items  []*item
	bytes  int64
	// skipped counts the files that needed no item: the ledger has that very revision.
	skipped int
	// removes holds, by group, the data files that go if the group loads.
	removes map[string][]*deltalog.Add
	// basis is what the plan relies on.
	basis basis
	// resolver decides the identity of the files. It is nil in a replay.
	resolver *plan.Resolver
	// settings are the ledger's, and optionsToStore replaces their options if a file loads. Both are nil in a replay.
	settings       *ledger.Settings
	optionsToStore json.RawMessage
	// storedKey is that of the stored mode, whose columns no load may infer as doubles.
	storedKey []string
	loadTime  time.Time
	// isAdoption is set if the files are recorded as loaded without writing their rows.
	isAdoption bool
	// replacedCommits holds the markers of the commits that loaded earlier content of the files that replace rows.
	replacedCommits map[int64]bool
	// addParts, unless nil, adds the unchanged files of the delivery, which decoding may have only just shown to be unchanged.
	addParts func(context.Context, *batch) error
	// knownFiles are those that another process has loaded since the run began, in a mode that replaces rows.
	knownFiles []found
	// untouchedParts holds the paths of the files of those commits whose rows the batch leaves alone.
	untouchedParts []string
	// isObsolete is set if the files belong to a delivery that a later one has replaced, so that no file waits for them.
	isObsolete bool
	// orderConflict is found while the batch is merged.
	orderConflict orderConflict
	// inOrder says that no file may load before an earlier one, of which overdue is the first outside the batch.
	inOrder bool
	overdue *FileResult
	// checkOrder, unless nil, is called for files with consecutive changes of a key in a merge without a sequence.
	checkOrder func(earlier, later *item) error
	// unstored holds the columns that are decoded only for --delete-when.
	unstored []arrow.Field
	// firstSchema is set in a replay: the table's after the first load.
	firstSchema *arrow.Schema
	// replacedRows is set in a dry run: the rows that the batch would replace.
	replacedRows []PartitionRows
	knownViolations
	// inexact holds the widenings that would change a value in the table.
	inexact []string
}

// wholeRun is the group of all files in a mode that replaces rows. No folder has this name.
const wholeRun = "/"

// Compressed files count as this many times their size towards a commit's limit.
const compressionRatio = 4

func (b *batch) add(it *item) {
	b.items = append(b.items, it)
	if !it.undecided() {
		return
	}
	size := it.entry.Size
	if decode.IsCompressed(it.entry.Path) {
		size *= compressionRatio
	}
	b.bytes += max(size-it.entry.From, 0)
}

// takes reports whether the batch has room for a file of a group. A group is never split.
func (b *batch) takes(group string, options Options) bool {
	if len(b.items) == 0 || group != "" && b.items[len(b.items)-1].file.group == group {
		return true
	}
	return b.bytes < cmp.Or(options.CommitBytes, DefaultCommitBytes) && len(b.items) < cmp.Or(options.CommitFiles, DefaultCommitFiles)
}

// holdGroups withdraws the files of each group in which one cannot load, and
// reports whether rows that are already written belong to any of them.
func (b *batch) holdGroups() (rowsWithdrawn bool) {
	blockers := map[string]FileResult{}
	for _, it := range b.items {
		if _, blocked := blockers[it.file.group]; !blocked && it.file.group != "" && !it.undecided() && it.result.NeedsAttention() {
			blockers[it.file.group] = it.result
		}
	}
	for _, it := range b.items {
		blocker, blocked := blockers[it.file.group]
		if blocked && (it.undecided() || it.result.Outcome == Loaded) {
			rowsWithdrawn = rowsWithdrawn || !it.undecided()
			it.waitFor(blocker, "loads together with ")
		}
	}
	return b.inOrder && b.holdOrder() || rowsWithdrawn
}

func (it *item) waitFor(blocker FileResult, relation string) {
	it.conclude(Waiting, relation+blocker.Name+", which is "+string(blocker.Outcome))
	it.result.retryAt, it.result.busy = blocker.retryAt, blocker.busy
}

func (b *batch) removeWith(group string, files []*deltalog.Add) {
	if b.removes == nil {
		b.removes = map[string][]*deltalog.Add{}
	}
	b.removes[group] = files
}

func (b *batch) remnantsDue() (remnants []*deltalog.Add) {
	for group, files := range b.removes {
		if slices.ContainsFunc(b.items, func(it *item) bool { return it.file.group == group && it.result.Outcome == Loaded }) {
			remnants = append(remnants, files...)
		}
	}
	return remnants
}

// replacedLoads names each once, though two files may both descend from it.
func (b *batch) replacedLoads() (loads []ledger.Load) {
	seen := map[loadID]bool{}
	for _, it := range b.items {
		for _, load := range it.replaces {
			if id := getLoadID(&load.Entry); !seen[id] {
				seen[id], loads = true, append(loads, load)
			}
		}
	}
	return loads
}

// heldBack reports whether files that replace rows together cannot all load.
func (b *batch) heldBack() bool {
	isBlocker := func(it *item) bool { return it.file.group != "" && it.result.NeedsAttention() }
	return b.recipe.Mode.replaces() && slices.ContainsFunc(b.items, isBlocker)
}

func (b *batch) listPendingItems() []*item {
	return slices.DeleteFunc(slices.Clone(b.items), func(it *item) bool { return !it.undecided() })
}

// resetLoadedItems makes the loaded items pending again, once their output has been discarded.
func (b *batch) resetLoadedItems() {
	for _, it := range b.items {
		if it.result.Outcome == Loaded {
			it.result.Outcome = ""
		}
	}
}

func (b *batch) countUnresolved() (count int) {
	for _, it := range b.items {
		if !it.undecided() && it.result.NeedsAttention() {
			count++
		}
	}
	return count
}

func (b *batch) totals() (result CommitResult) {
	for _, it := range b.items {
		if it.result.Outcome == Loaded {
			result.Files++
			result.Rows += it.result.Rows
			result.Bytes += it.result.Size
		}
	}
	return result
}
