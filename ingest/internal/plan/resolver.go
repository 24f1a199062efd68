package plan

import (
	"cmp"
	"context"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// Input is a file of a batch. The caller sets File, Size and Read, and the other exported fields as they become known.
type Input struct {
	File
	Size int64
	// Read hashes the file, with the prefixes that end at offsets.
	Read func(ctx context.Context, offsets []int64) (*Fingerprint, error)
	// Fingerprint is nil until the file has been read.
	Fingerprint *Fingerprint
	// Decoded is nil unless the file has been decoded without an error.
	Decoded *Decoded
	// IsForced makes the file load whatever the ledger has, unless it is proven to be another file of its batch.
	IsForced bool
	// IsKnownCopy is set if a forced file has been found before to repeat records of another, so that it need not be proven again.
	IsKnownCopy bool

	// paths are those whose generations are in candidates.
	paths      []string
	candidates []*candidate
	searchKeys []ledger.Key
	timeGroup  *timeGroup
	// rank, peers and pending belong to one call of Resolve. pending is the generation that the input adds to the batch.
	rank    int
	peers   []*Input
	pending *candidate
}

// Decoded is what decoding has shown of a file.
type Decoded struct {
	End        int64
	HasRecords bool
	// FirstRecordLine is the argument of Fingerprint.DescribeContent.
	FirstRecordLine int64
}

// ListOffsets returns the lengths of the prefixes that have to be hashed to compare the input with its candidates.
func (input *Input) ListOffsets() (offsets []int64) {
	for _, c := range input.candidates {
		offsets = append(offsets, c.content.Content.Size)
	}
	return offsets
}

func (input *Input) getContentSize() int64 {
	if input.Fingerprint.Content == nil {
		return input.Size
	}
	return input.Fingerprint.Content.Size
}

// Result is the decision about an Input.
type Result struct {
	Action Action
	Reason ledger.Reason
	// Match is nil unless a generation decided.
	Match *Match
	// Err is set instead if the file, or one that it has to be compared with, could not be read.
	Err error
}

// Match is the generation that decided about an Input.
type Match struct {
	Generation
	// Head is its newest observation.
	Head *Observation
	// Content is what a skip of an equal file records.
	Content ledger.Content
	// End is the offset in the decoded text at which its records end.
	End int64
}

// IsPending reports whether the generation is another file of the same batch.
func (m *Match) IsPending() bool { return m.Head.isPending }

// Resolver makes the decisions of one batch. It is valid until the ledger changes.
type Resolver struct {
	*Histories
	ResolverOptions
	policy       Policy
	openRoot     RootOpener
	format1Roots []string
	candidates   map[string][]*candidate
	timeGroups   map[ledger.Key]map[int64]*timeGroup
	liveLogs     map[liveLogKey]*probe
}

// ResolverOptions describe the run that a Resolver works for.
type ResolverOptions struct {
	// Root is the source root.
	Root string
	// IsLocal is set if the source is a file system, where a move keeps the modification time.
	IsLocal bool
	// Concurrency is the number of files to read at once.
	Concurrency int
	// Format1CleanupTime is the modification time, in Unix nanoseconds, before which a file
	// counts as cleaned up if its entry is in format 1, which does not record that.
	Format1CleanupTime int64
}

// NewResolver returns a Resolver for the current state of l.
func NewResolver(l *ledger.Ledger, policy Policy, openRoot RootOpener, options ResolverOptions) *Resolver {
	return &Resolver{
		Histories: NewHistories(l), ResolverOptions: options, policy: policy, openRoot: openRoot, format1Roots: l.ListFormat1Roots(),
		candidates: map[string][]*candidate{}, timeGroups: map[ledger.Key]map[int64]*timeGroup{}, liveLogs: map[liveLogKey]*probe{},
	}
}

// Resolve decides about inputs, which must have fingerprints, against the ledger and each other.
// It may be called again when more is known, and returns a result for each input.
func (r *Resolver) Resolve(ctx context.Context, inputs []*Input) ([]Result, error) {
	for _, input := range inputs {
		if input.IsForced {
			input.candidates, input.timeGroup = nil, nil
		}
		if input.searchKeys != nil {
			continue
		}
		if err := r.searchByContent(input); err != nil {
			return nil, err
		}
	}
	results := make([]Result, len(inputs))
	assignPeers(inputs)
	var reads errgroup.Group
	reads.SetLimit(r.Concurrency)
	for _, input := range inputs {
		input.rank, input.pending = 0, nil
	}
	fingerprints := make([]*Fingerprint, len(inputs))
	for i, input := range inputs {
		if offsets := listMissingOffsets(input); offsets != nil {
			reads.Go(func() error {
				fingerprints[i], results[i].Err = input.Read(ctx, offsets)
				return nil
			})
		}
	}
	_ = reads.Wait()
	var order []int
	for i, input := range inputs {
		if results[i].Err == nil && fingerprints[i] != nil {
			input.Fingerprint = fingerprints[i]
		}
		if results[i].Err == nil && len(input.candidates)+len(input.peers) > 0 {
			order = append(order, i)
		}
	}
	for _, i := range order {
		for _, peer := range inputs[i].peers {
			if peer.pending == nil && len(peer.candidates)+len(peer.peers) == 0 {
				peer.pending = newPendingCandidate(peer, Result{})
			}
		}
	}
	if len(order) == 0 {
		return results, ctx.Err()
	}
	r.probeCandidates(ctx, inputs)
	slices.SortFunc(order, func(i, j int) int { return compareInputs(inputs[i], inputs[j]) })
	claims := claims{movedTo: map[*Observation]string{}, nextInGroup: map[*timeGroup]int{}}
	for _, i := range order {
		var err error
		if results[i], err = r.decide(ctx, inputs[i], claims); err != nil {
			return nil, err
		}
	}
	return results, ctx.Err()
}

// listMissingOffsets returns all prefix lengths that an input needs, or nil if its fingerprint has them.
func listMissingOffsets(input *Input) []int64 {
	var peerSizes []int64
	isMissing := slices.ContainsFunc(input.candidates, func(c *candidate) bool { return input.Fingerprint.lacksPrefixHash(&c.content.Entry) })
	for _, peer := range input.peers {
		entry := ledger.Entry{Content: peer.Fingerprint.DescribeContent(true, 0)}
		isMissing = isMissing || input.Fingerprint.lacksPrefixHash(&entry)
		peerSizes = append(peerSizes, entry.Content.Size)
	}
	if !isMissing {
		return nil
	}
	return append(input.ListOffsets(), peerSizes...)
}

// probeCandidates examines the paths of the candidates that share content with an input, and ranks the inputs.
func (r *Resolver) probeCandidates(ctx context.Context, inputs []*Input) {
	byPath := make(map[string]*Input, len(inputs))
	for _, input := range inputs {
		byPath[input.Path] = input
	}
	var probes errgroup.Group
	probes.SetLimit(r.Concurrency)
	started, startedGroups := map[*candidate]bool{}, map[*timeGroup]bool{}
	startProbe := func(c *candidate) {
		if _, isKnown := r.getRecordedPresence(c); isKnown || started[c] || c.probe != nil {
			return
		}
		started[c] = true
		probes.Go(func() error {
			c.probe = r.probePath(ctx, c, byPath[c.Path])
			return nil
		})
	}
	for _, input := range inputs {
		isKnown := false
		for _, c := range input.candidates {
			relation := input.Fingerprint.Compare(&c.content.Entry)
			isKnown = isKnown || relation == Equal || relation == Extends
			switch {
			case relation == Unrelated:
			case c.Path != input.Path:
				startProbe(c)
				if c.FileID != 0 && c.FileID == input.FileID {
					input.rank = -1
				}
			case relation == Truncated && input.rank == 0:
				input.rank = 1 // a rotated file may yet show that this one is new
			}
		}
		if !isKnown && input.timeGroup == nil && input.rank == 0 {
			input.rank = 1 // it may be a shorter copy of a file of the batch whose records are loaded
		}
		if group := input.timeGroup; group != nil && !startedGroups[group] {
			startedGroups[group] = true
			for _, c := range group.candidates {
				startProbe(c)
			}
		}
	}
	_ = probes.Wait()
}

// claims holds the generations that files of the batch have been found to continue at another path.
type claims struct {
	movedTo map[*Observation]string
	// nextInGroup is the index of the first candidate of a group that may still be claimed.
	nextInGroup map[*timeGroup]int
}

// listCandidates returns the candidates of an input from the ledger, its time group and the batch.
func (c claims) listCandidates(input *Input) []*candidate {
	candidates := slices.Clip(input.candidates)
	if group := input.timeGroup; group != nil {
		candidates = append(candidates, group.byName[input.Name()]...)
		for ; c.nextInGroup[group] < len(group.candidates); c.nextInGroup[group]++ {
			next := group.candidates[c.nextInGroup[group]]
			if c.movedTo[next.head] == "" && !next.head.IsCleanedUp && (next.probe == nil || next.probe.presence == Lost) {
				candidates = append(candidates, next)
				break
			}
		}
	}
	for _, peer := range input.peers {
		if peer.pending != nil {
			candidates = append(candidates, peer.pending)
		}
	}
	return candidates
}

func (r *Resolver) decide(ctx context.Context, input *Input, claims claims) (Result, error) {
	candidates := claims.listCandidates(input)
	generations := make([]Generation, len(candidates))
	for i, c := range candidates {
		g := c.Generation
		var err error
		if g.Relation, err = r.compare(input, c); err != nil {
			return Result{}, err
		}
		if c.isOverwritten && c.Path != input.Path {
			g.FileID = 0
		}
		g.Presence, _ = r.getRecordedPresence(c)
		switch {
		case claims.movedTo[c.head] != "":
			g.Presence = Moved
		case c.probe == nil || c.Path == input.Path || g.Relation == Unrelated:
		case c.probe.err != nil:
			return Result{Err: c.probe.err}, nil
		case c.FileID != 0 && c.FileID == input.FileID && c.probe.fileID != c.FileID:
			g.Presence = Lost // its path now has another file, even if that starts with the same bytes
		default:
			g.Presence = c.probe.presence
		}
		if g.Relation != Unrelated {
			if g.Lineage, err = r.getLineage(c.head); err != nil {
				return Result{}, err
			}
			if g.IsInLiveLog, err = r.isInLiveLog(ctx, input, c); err != nil {
				return Result{Err: err}, nil
			}
			movedTo := cmp.Or(claims.movedTo[c.head], c.head.movedTo)
			g.WasRotated = movedTo != "" && isRotatedForm(path.Base(movedTo), path.Base(c.Path))
		}
		generations[i] = g
	}
	policy := r.policy
	if input.IsKnownCopy {
		policy.Duplicates = SkipDuplicates
	} else if input.IsForced && policy.Duplicates == RejectAmbiguous {
		policy.Duplicates = LoadDuplicates
	}
	decision := Decide(input.File, generations, policy)
	result := Result{Action: decision.Action, Reason: decision.Reason}
	if decision.Match != NoMatch {
		c := candidates[decision.Match]
		result.Match = &Match{Generation: generations[decision.Match], Head: c.head, Content: c.content.Content, End: c.end}
		if c.content.IsFormat1 {
			result.Match.Content = input.Fingerprint.DescribeContent(c.HasRecords, 0)
		}
		if decision.Reason == ledger.ReasonMoved {
			claims.movedTo[c.head] = input.Path
		}
	}
	input.pending = newPendingCandidate(input, result)
	return result, nil
}

// newPendingCandidate returns the generation that an input will have once its batch commits, or nil.
func newPendingCandidate(input *Input, result Result) *candidate {
	o := &Observation{isPending: true, isResolved: true, Entry: ledger.Entry{
		Path: input.Path, NameStart: input.NameStart, Size: input.Size, ModTime: input.ModTime, FileID: input.FileID,
		Hash: input.Fingerprint.Stored.Hash, Kind: ledger.Skipped, Reason: result.Reason,
	}}
	c := &candidate{head: o, content: o}
	switch match := result.Match; {
	case result.Action == Skip && isObservation(&o.Entry):
		o.Content, o.previous, c.end, c.Generation = match.Content, match.Head, match.End, match.Generation
	case (result.Action == Load || result.Action == Resume) && input.Decoded != nil:
		if result.Action == Resume {
			o.From, o.lineage = match.End, match.Lineage
		}
		c.LoadPath, c.HasRecords, c.end = input.Path, input.Decoded.HasRecords || o.From > 0, input.Decoded.End
		o.Content = input.Fingerprint.DescribeContent(c.HasRecords, input.Decoded.FirstRecordLine)
	default:
		return nil
	}
	c.Location, c.ModTime, c.FileID, c.IsLatest = input.Location, input.ModTime, input.FileID, true
	c.IsResent = result.Reason == ledger.ReasonResent
	c.Size, c.Hash = o.Content.Size, o.Content.Hash
	return c
}
