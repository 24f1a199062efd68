// Package plan decides for each source file whether it loads, resumes, is skipped, is deferred or is rejected.
// Decide holds the rules, as a pure function. A Resolver collects its arguments from the ledger and the source.
package plan

import (
	"path"
	"slices"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// Decide applies the file identity rules to a file, given every generation that may be related to it.
// The first rule that matches decides, and within a rule the longest generation.
func Decide(file File, generations []Generation, policy Policy) Decision {
	c := comparison{file, generations, policy}
	unchanged, continued := c.findLongest(c.isUnchanged), c.findLongest(c.isContinuation)
	if unchanged != NoMatch && !c.hasReturned(unchanged, continued) {
		return c.decideUnchanged(unchanged)
	}
	if continued != NoMatch {
		return c.continueLineage(continued)
	}
	if i := c.findLongest(c.isOlderContent); i != NoMatch && policy.SkipChanged {
		return Decision{Skip, ledger.ReasonChanged, i}
	}
	ambiguous := c.findAmbiguous()
	if ambiguous != NoMatch && policy.Duplicates != LoadDuplicates {
		return c.decideAmbiguous(ambiguous)
	}
	return c.decideNewContent()
}

// comparison holds the arguments of Decide.
type comparison struct {
	file        File
	generations []Generation
	policy      Policy
}

// findLongest returns the index of the longest generation that matches. Among equals it prefers the file's own path, then its
// file ID, then the path that the file is likeliest to have come from.
func (c comparison) findLongest(matches func(Generation) bool) int {
	rank := func(g Generation) int64 {
		rank := 16 * g.Size
		if c.isOwn(g) {
			rank += 8
		}
		if c.hasFileID(g) {
			rank += 4
		}
		if g.Presence == Lost {
			rank += 2
		} else if g.Presence != Moved {
			rank++
		}
		return rank
	}
	best := NoMatch
	for i, g := range c.generations {
		if matches(g) && (best == NoMatch || rank(g) >= rank(c.generations[best])) {
			best = i
		}
	}
	return best
}

func (c comparison) isOwn(g Generation) bool { return g.Path == c.file.Path }

func (c comparison) hasFileID(g Generation) bool { return g.FileID != 0 && g.FileID == c.file.FileID }

// isCleanedUp reports whether cleanup removed the generation's file. Cleanup is recorded
// before it happens, so the file may be the very one that an interrupted cleanup left.
func (c comparison) isCleanedUp(g Generation) bool {
	hasBothIDs := g.FileID != 0 && c.file.FileID != 0
	return g.Presence == CleanedUp && !c.hasFileID(g) && (hasBothIDs || g.ModTime != c.file.ModTime)
}

// isRemovedFromPath reports whether the generation's file is known to be another than the one now at its path.
func (c comparison) isRemovedFromPath(g Generation) bool {
	return c.isCleanedUp(g) || g.Presence == Moved && !c.hasFileID(g) || g.IsResent
}

// startsWith reports whether the file holds all records of a generation that need no second load.
func (c comparison) startsWith(g Generation) bool {
	canResume := g.Relation == Extends && !g.IsUnloaded && c.policy.Semantics != State
	return g.HasRecords && (g.Relation == Equal || canResume)
}

// isComparable reports whether a generation of another path can have given the same rows as the file.
func (c comparison) isComparable(g Generation) bool {
	return !c.isOwn(g) && !havePartitionConflict(c.file.Location, g.Location)
}

func (c comparison) isUnchanged(g Generation) bool {
	return c.isOwn(g) && g.IsLatest && g.Relation == Equal
}

// hasReturned reports whether the file has been moved or converted back to the path of generation unchanged, from that of generation continued.
func (c comparison) hasReturned(unchanged, continued int) bool {
	return continued != NoMatch && c.generations[unchanged].Presence == Moved &&
		c.generations[continued].Presence != CleanedUp && c.generations[continued].Relation == Equal
}

func (c comparison) decideUnchanged(i int) Decision {
	switch g := c.generations[i]; {
	case !c.isRemovedFromPath(g) || !g.HasRecords || c.policy.Duplicates == SkipDuplicates:
		return Decision{Skip, ledger.ReasonUnchanged, i}
	case c.policy.Duplicates == LoadDuplicates:
		return Decision{Load, ledger.ReasonNone, NoMatch}
	case c.policy.ReplacesAllRows && g.HasRowsInTable:
		return Decision{Skip, ledger.ReasonUnchanged, i} // a second load would give the same table
	}
	return Decision{Skip, ledger.ReasonResent, i}
}

// isContinuation reports whether the file is proven to be the generation's, with or without more records.
func (c comparison) isContinuation(g Generation) bool {
	if c.isOwn(g) {
		isCurrent := g.IsLatest || c.hasFileID(g) && c.policy.Semantics != Correctable
		return g.Relation == Extends && c.startsWith(g) && isCurrent && !c.isRemovedFromPath(g)
	}
	if c.policy.Semantics == State && g.Relation == Equal && c.hasFileID(g) {
		return c.isComparable(g) // even without records, since a renamed header would empty the table
	}
	return c.startsWith(g) && c.isComparable(g) && c.hasProof(g)
}

// hasProof reports whether something besides the content shows that the file is that of a generation at another path.
func (c comparison) hasProof(g Generation) bool {
	hasSameTime := g.ModTime == c.file.ModTime
	switch {
	case g.IsResent:
		return false
	case c.hasFileID(g):
		return true
	case g.Presence == Moved:
		return false
	case g.Path == c.file.LinkTarget:
		return true
	case differOnlyInCompression(c.file.Path, g.Path):
		return !c.isCleanedUp(g)
	case g.Presence == Lost && (hasSameTime || c.isRotationOf(g)):
		return true
	case g.Relation == Equal && g.Name() == c.file.ArchivedName:
		return true
	}
	// A longer file is not the one that is still in place, unchanged.
	return c.isInOtherRoot(g) && hasSameTime && (g.Relation == Equal || g.Presence != Present)
}

func (c comparison) isInOtherRoot(g Generation) bool {
	return g.Name() == c.file.Name() && g.Root() != c.file.Root()
}

func (c comparison) isRotationOf(g Generation) bool {
	return isRotatedForm(c.file.Path, g.Path) || isRotatedForm(c.file.Path, g.LoadPath) || areNumberedRotations(c.file.Path, g.Path) ||
		g.Presence == Lost && isRenumbered(c.file.Path, g.Path)
}

// findDescendant returns the longest generation that has loaded some of the file's records beyond generation i, or NoMatch.
// There is one if a file and its copy have both been extended.
func (c comparison) findDescendant(i int) int {
	ancestor := c.generations[i]
	if ancestor.Relation != Extends || ancestor.Lineage == 0 {
		return NoMatch
	}
	return c.findLongest(func(g Generation) bool {
		return g.Lineage == ancestor.Lineage && g.Size > ancestor.Size && !g.IsUnloaded && (c.startsWith(g) || g.Relation.isShorter())
	})
}

// continueLineage treats the file as that of generation i, without repeating what another copy of it has loaded.
func (c comparison) continueLineage(i int) Decision {
	descendant := c.findDescendant(i)
	switch {
	case descendant == NoMatch:
		return c.continueFrom(i)
	case !c.generations[descendant].Relation.isShorter():
		return c.continueFrom(descendant)
	case c.policy.Duplicates == LoadDuplicates:
		return c.continueFrom(i)
	}
	return c.decideAmbiguous(descendant)
}

// continueFrom treats the file as that of generation i.
func (c comparison) continueFrom(i int) Decision {
	g := c.generations[i]
	decision := Decision{Resume, ledger.ReasonSameFile, i}
	switch {
	case c.isOwn(g):
		decision.Reason = ledger.ReasonUnchanged
	case g.Presence == Lost:
		decision.Reason = ledger.ReasonMoved
	}
	if g.Relation != Extends {
		decision.Action = Skip
	}
	return decision
}

// findAmbiguous returns the generation that the file may repeat, or NoMatch. The rules have the same result, so an equal
// generation comes first and then the longest, whichever rule finds it: SkipDuplicates would repeat records after a shorter one.
func (c comparison) findAmbiguous() int {
	isAmbiguous := func(g Generation) bool {
		return c.isOlderContent(g) || c.isLostContent(g) || c.isRelatedCopy(g) || c.isStillAmbiguous(g)
	}
	if i := c.findLongest(func(g Generation) bool { return g.Relation == Equal && isAmbiguous(g) }); i != NoMatch {
		return i
	}
	return c.findLongest(isAmbiguous)
}

// isOlderContent reports whether the file repeats records that its own path has delivered before.
func (c comparison) isOlderContent(g Generation) bool {
	semantics := c.policy.Semantics
	switch {
	case !c.isOwn(g) || !g.HasRecords || semantics == State || semantics == Correctable:
		return false
	case g.Relation == Truncated || g.Relation == Incomplete || g.Relation == Unproven || g.Relation == EqualsEarlier && semantics == Records:
		return g.IsLatest && !g.IsUnloaded && !g.WasRotated
	}
	return semantics == Records && c.startsWith(g)
}

// isLostContent reports whether the file may be that of a generation that has disappeared from another path.
func (c comparison) isLostContent(g Generation) bool {
	// No move changes only the date in a name, and where rows cannot double, the next file of a series needs no proof.
	if c.policy.IsIdempotent && g.Root() == c.file.Root() && differOnlyInNumbers(c.file.Name(), g.Name()) {
		return false
	}
	// Cleanup can remove a rotated log while it is being compressed, and the next rotation renumbers the result.
	isConverted := differOnlyInCompression(c.file.Path, g.Path) || isRenumbered(c.file.Path, g.Path) && differInCompression(c.file.Path, g.Path)
	isResent := c.isRemovedFromPath(g) && isConverted || c.isCleanedUp(g) && isRotatedForm(c.file.Path, g.Path) || g.IsResent && g.IsLatest && g.Presence == Lost
	return c.startsWith(g) && c.isComparable(g) && (isResent || g.Presence == Lost && !c.isCommonContent(g))
}

// isCommonContent reports whether a generation's content has loaded under several paths.
func (c comparison) isCommonContent(g Generation) bool {
	return slices.ContainsFunc(c.generations, func(other Generation) bool { return other.Hash == g.Hash && other.LoadPath != g.LoadPath })
}

// isRelatedCopy reports whether the file's name suggests that it shares its records with a file at another path.
func (c comparison) isRelatedCopy(g Generation) bool {
	if !g.HasRecords || !c.isComparable(g) || g.Presence == Moved || g.Presence == CleanedUp && !g.Relation.isShorter() {
		return false
	}
	// A rotated copy may be in another directory, as with logrotate's olddir.
	base, otherBase := path.Base(c.file.Path), path.Base(g.Path)
	isRotation, isOrigin := c.isRotationOf(g) || isRotatedForm(base, otherBase) || g.IsInLiveLog, isRotatedForm(otherBase, base)
	switch g.Relation {
	case Equal:
		return g.Presence != Lost && (c.isInOtherRoot(g) || isRotation || isOrigin)
	case Extends: // a log is copied and then truncated, while its writer goes on
		return c.startsWith(g) && ((isRotation || c.isInOtherRoot(g)) && g.Presence == Appended || g.IsInLiveLog || isOrigin && g.Presence != Lost)
	case EqualsEarlier, Truncated, Unproven:
		return !g.IsUnloaded && c.policy.Semantics != State && (isRotation || c.hasProof(g))
	}
	return false
}

// isStillAmbiguous keeps a rejection in force when the other file is cleaned up, which proves nothing.
func (c comparison) isStillAmbiguous(g Generation) bool {
	return c.file.WasAmbiguous && c.startsWith(g) && c.isComparable(g)
}

func (c comparison) decideAmbiguous(i int) Decision {
	g := c.generations[i]
	if c.policy.Duplicates == RejectAmbiguous || g.Relation == Incomplete {
		return Decision{Reject, ledger.ReasonAmbiguous, i}
	}
	if descendant := c.findDescendant(i); descendant != NoMatch {
		i, g = descendant, c.generations[descendant]
	}
	if g.Relation.isShorter() || g.Relation == Unproven {
		return Decision{Skip, ledger.ReasonTruncated, i}
	}
	decision := c.continueFrom(i)
	if decision.Reason == ledger.ReasonSameFile {
		decision.Reason = ledger.ReasonDuplicate
	}
	return decision
}

// decideNewContent handles a file that is not known to be an earlier one.
func (c comparison) decideNewContent() Decision {
	isCopy := func(g Generation) bool { return g.Relation == Equal && g.HasRecords && c.isComparable(g) }
	if i := c.findLongest(isCopy); i != NoMatch && c.policy.Duplicates == SkipDuplicates {
		return Decision{Skip, ledger.ReasonDuplicate, i}
	}
	for i, g := range slices.Backward(c.generations) {
		switch {
		case !c.isOwn(g) || !g.HasRowsInTable || g.Presence == Moved:
		case c.policy.SkipChanged:
			return Decision{Skip, ledger.ReasonChanged, i}
		default:
			return Decision{Load, ledger.ReasonChanged, i}
		}
	}
	mayBeMoving := func(g Generation) bool { return isCopy(g) && g.Presence == Present && !c.isCommonContent(g) }
	if i := c.findLongest(mayBeMoving); i != NoMatch && c.file.MayBeDeferred && c.policy.Duplicates == RejectAmbiguous {
		return Decision{Defer, ledger.ReasonDuplicate, i}
	}
	return Decision{Load, ledger.ReasonNone, NoMatch}
}
