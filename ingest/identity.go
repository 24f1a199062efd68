package ingest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// moveTimeout is how long a watch waits to see whether a copy of a loaded file is a move.
const moveTimeout = time.Minute

func (l *Loader) getPolicy() plan.Policy {
	policy := plan.Policy{
		ReplacesAllRows: l.recipe.Mode.replacesAllRows(), IsIdempotent: !l.recipe.Mode.appends(), SkipChanged: l.recipe.OnChange == OnChangeSkip,
	}
	switch mode := l.recipe.Mode; {
	case l.options.Force:
	case mode.replaces():
		policy.Semantics = plan.State
	case mode.dependsOnOrder():
		policy.Semantics = plan.OrderedChanges
	case l.recipe.OnChange == OnChangeReplace:
		policy.Semantics = plan.Correctable
	}
	switch {
	case l.options.LoadDuplicates:
		policy.Duplicates = plan.LoadDuplicates
	case l.options.SkipDuplicates && !l.options.Force:
		policy.Duplicates = plan.SkipDuplicates
	}
	return policy
}

func (l *Loader) newResolver() *plan.Resolver {
	options := plan.ResolverOptions{Root: l.zone.prefix, IsLocal: l.zone.isLocal(), Concurrency: l.getHashConcurrency()}
	if l.options.isCleanupEnabled() {
		delay := cmp.Or(l.options.ClearDelay, new(time.Duration))
		options.Format1CleanupTime = time.Now().Add(-*delay).UnixNano()
	}
	return plan.NewResolver(l.ledger, l.getPolicy(), l.openRoot, options)
}

// openRoot is a plan.RootOpener. It opens no bucket but the source's, for which alone it has connection options.
func (l *Loader) openRoot(ctx context.Context, location plan.Location) (storage.Store, string, error) {
	if name, isInSource := strings.CutPrefix(location.Path, l.zone.prefix); isInSource {
		return l.zone.store, name, nil
	}
	root := location.Root()
	if bucket := getBucketURL(root); bucket != "" && bucket != getBucketURL(l.zone.prefix) {
		return nil, "", nil
	}
	store, err := storage.Open(ctx, l.withKnownOptions(root))
	return store, location.Name(), err
}

// getBucketURL returns the scheme and host of a location, or "" for a local path.
func getBucketURL(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		return ""
	}
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

// prepareIdentity puts an item under review, and reports whether it should be hashed before it is decoded.
func (l *Loader) prepareIdentity(b *batch, it *item, wasAmbiguous bool) (isLikelyKnown bool, err error) {
	it.isIdentityPending = true
	it.identity.File = plan.File{
		Location: plan.Location{Path: it.entry.Path, NameStart: it.entry.NameStart}, ModTime: it.entry.ModTime, FileID: it.entry.FileID,
		LinkTarget: it.getLinkTarget(), ArchivedName: l.getNameBeforeCleanup(it.file.Name), WasAmbiguous: wasAmbiguous,
	}
	if l.isWatching {
		it.identity.MayBeDeferred = time.Since(l.getDeferral(it.file).at) < moveTimeout
	}
	it.identity.Size = it.entry.Size
	it.identity.Read = func(ctx context.Context, offsets []int64) (*plan.Fingerprint, error) {
		return l.readFingerprint(ctx, it, b.recipe, offsets)
	}
	return b.resolver.Prepare(&it.identity)
}

// getDeferral returns when this revision of a file was first deferred as a copy, which is now if it has not been.
func (l *Loader) getDeferral(file found) sighting {
	if seen, wasSeen := l.deferredCopies[file.Name]; wasSeen && seen.SameRevision(file.Object) {
		return seen
	}
	return sighting{file.Object, time.Now()}
}

// getLinkTarget returns the ledger path of the file that a symbolic link leads to, or "".
func (it *item) getLinkTarget() string {
	if target := filepath.ToSlash(it.file.Link); target != it.entry.Path && it.recorded == nil {
		return target
	}
	return ""
}

// getNameBeforeCleanup returns the name that a file had in its source, if the file lies in a known
// archive or in a directory named like one, as after the source and its archive were moved together.
func (l *Loader) getNameBeforeCleanup(name string) string {
	for _, archive := range l.ledger.Archives() {
		prefix := folderPrefix(archive)
		if rest, isInArchive := strings.CutPrefix(l.zone.prefix+name, prefix); isInArchive {
			return nameBeforeArchiving(rest)
		}
		for end := range len(name) {
			if name[end] == '/' && strings.HasSuffix(prefix, "/"+name[:end+1]) {
				return nameBeforeArchiving(name[end+1:])
			}
		}
	}
	return ""
}

// hashRejectedFiles completes the fingerprints of the compressed files that decoding gave up on, if they may be known.
func (l *Loader) hashRejectedFiles(ctx context.Context, b *batch, decoded []*item) {
	var incomplete []*item
	for _, it := range decoded {
		fingerprint := it.identity.Fingerprint
		if it.result.Outcome == Rejected && fingerprint != nil && fingerprint.Content == nil && len(it.identity.ListOffsets()) > 0 {
			incomplete = append(incomplete, it)
		}
	}
	l.hashAll(ctx, incomplete, b.recipe)
}

// identifyFiles applies the file identity rules to the items that have been read. It reports
// whether a decision has changed which records load, so that what has been written is stale.
func (l *Loader) identifyFiles(ctx context.Context, b *batch) (isStale bool, err error) {
	var items []*item
	var inputs []*plan.Input
	for _, it := range b.items {
		if outcome := it.result.Outcome; it.isIdentityPending && it.identity.Fingerprint != nil && outcome != Waiting && outcome != Failed {
			items, inputs = append(items, it), append(inputs, &it.identity)
		}
	}
	if len(items) == 0 {
		return false, nil
	}
	results, err := b.resolver.Resolve(ctx, inputs)
	if err != nil {
		return false, err
	}
	for i, it := range items {
		result, previous := results[i], it.decision
		it.decision = result
		isLoad := result.Action == plan.Load || result.Action == plan.Resume
		if result.Err == nil && isLoad && result.Action == previous.Action && getResumeOffset(result) == getResumeOffset(previous) {
			continue
		}
		wasLoaded := it.result.Outcome == Loaded
		l.applyDecision(it)
		isStale = isStale || wasLoaded || it.undecided()
	}
	return isStale, nil
}

func getResumeOffset(decision plan.Result) int64 {
	if decision.Action == plan.Resume {
		return decision.Match.End
	}
	return 0
}

func (l *Loader) applyDecision(it *item) {
	decision := it.decision
	it.entry.From = getResumeOffset(decision)
	switch {
	case decision.Err != nil:
		it.fail(decision.Err)
	case decision.Action == plan.Skip:
		it.recordSkip(l.describeSkip(decision))
		l.reportIfResent(it, decision.Reason)
	case decision.Action == plan.Reject:
		it.reject(l.describeAmbiguity(it, decision.Match))
	case decision.Action == plan.Defer:
		seen := l.getDeferral(it.file)
		l.deferredCopies[it.file.Name] = seen
		it.conclude(Waiting, "has the same bytes as "+l.formatPath(decision.Match.Location)+"; waiting a minute, in case that file is being moved")
		it.result.retryAt = seen.at.Add(moveTimeout)
	default:
		it.conclude("", "")
	}
}

// reportIfResent keeps a skipped file unresolved if deleting it could lose a delivery.
func (l *Loader) reportIfResent(it *item, reason ledger.Reason) {
	if reason == ledger.ReasonResent && l.options.DeleteSource {
		it.result.isUnresolvedSkip = true
		it.result.Reason += ", so it is not deleted; --load-duplicates loads it as a new delivery, and --skip-duplicates deletes it"
	}
}

// formatPath returns a file's name if it is in the source, and else its full path.
func (l *Loader) formatPath(location plan.Location) string {
	return strings.TrimPrefix(location.Path, l.zone.prefix)
}

func (l *Loader) describeSkip(decision plan.Result) string {
	other := l.formatPath(decision.Match.Location)
	switch decision.Reason {
	case ledger.ReasonMoved:
		return "was moved from " + other
	case ledger.ReasonSameFile:
		return "is the same file as " + other
	case ledger.ReasonDuplicate:
		return "has the same bytes as " + other
	case ledger.ReasonChanged:
		return "has changed since it was loaded, and --on-change is skip"
	case ledger.ReasonTruncated:
		return "appears to hold only records that were loaded from " + other
	case ledger.ReasonResent:
		return "has the bytes of an earlier file of this name, which was loaded and has left the source"
	}
	return "has the bytes of an earlier load"
}

func (l *Loader) describeAmbiguity(it *item, match *plan.Match) string {
	if match.Relation == plan.Incomplete {
		return it.result.Name + ": ends without a line end, before the first record of the loaded file of this name did, " +
			"so its transfer may have been interrupted; send it again, or load it as it is with --load-duplicates"
	}
	relation := map[plan.Relation]string{
		plan.Equal: "has the same content as", plan.Extends: "starts with the content of", plan.Unproven: "has the same length as",
		plan.Truncated: "appears to be a truncated copy of", plan.EqualsEarlier: "is a truncated copy of",
	}[match.Relation]
	other := l.formatPath(match.Location)
	switch {
	case match.IsPending():
		other += ", which arrived with it"
	case match.Path == it.entry.Path:
		other = fmt.Sprintf("the %s that was loaded by version %d", other, match.Head.Version())
	case match.Presence == plan.Lost:
		other += ", which was loaded and is no longer there"
	default:
		other += ", which was loaded"
	}
	return fmt.Sprintf("%s: %s %s, so its records may be new or repeated; --load-duplicates loads the whole file, "+
		"and --skip-duplicates only the records beyond the match", it.result.Name, relation, other)
}

// noteChangedFiles logs each load of other content under a loaded name.
func (b *batch) noteChangedFiles() {
	if !b.recipe.Mode.appends() || b.recipe.OnChange == OnChangeReplace {
		return
	}
	for _, it := range b.items {
		if it.result.Outcome == Loaded && it.decision.Reason == ledger.ReasonChanged && it.result.Rows > 0 {
			note := fmt.Sprintf("has other content than version %d loaded under this name, whose rows stay; see --on-change", it.decision.Match.Head.Version())
			it.result.Notes = append(it.result.Notes, note)
		}
	}
}
