package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// maxPathsPerKey bounds the work for content that many files share. A file that
// keeps its file ID, its modification time or a related name is found beyond it.
const maxPathsPerKey = 16

// Prepare looks up the generations that an input's name and metadata point to. It reports
// whether a match is so likely that the input should be hashed before it is decoded.
func (r *Resolver) Prepare(input *Input) (isLikelyKnown bool, err error) {
	if r.ledger.Marker() == 0 || input.IsForced {
		return false, nil
	}
	paths := append(ListCompressionVariants(input.Path), input.Path)
	if input.LinkTarget != "" {
		paths = append(paths, input.LinkTarget)
	}
	for _, root := range r.format1Roots { // format 1 has no index by prefix
		if root != input.Root() {
			paths = append(paths, root+input.Name())
		}
	}
	if err := r.addPaths(input, paths); err != nil {
		return false, err
	}
	index := r.ledger.SelectIndex(ledger.MakeStatKey(input.Size, input.ModTime))
	if input.FileID != 0 {
		if err := r.addIndexed(input, index, ledger.MakeFileIDKey(input.FileID)); err != nil {
			return false, err
		}
	}
	isLikelyKnown = len(input.candidates) > 0 || r.IsLocal && len(index) > 0
	return isLikelyKnown, r.addPaths(input, append(listPossibleLogs(input.Location), listNewestRotations(input.Path)...))
}

func (r *Resolver) addPaths(input *Input, paths []string) error {
	for _, path := range paths {
		if slices.Contains(input.paths, path) {
			continue
		}
		candidates, err := r.listCandidates(path)
		if err != nil {
			return err
		}
		if len(candidates) > 0 {
			input.paths, input.candidates = append(input.paths, path), append(input.candidates, candidates...)
		}
	}
	return nil
}

// addIndexed adds the generations at the first paths that index has under key.
func (r *Resolver) addIndexed(input *Input, index ledger.Index, key ledger.Key) error {
	if len(index) == 0 {
		return nil
	}
	var paths []string
	err := index.Visit(key, func(e *ledger.Entry) bool {
		if !slices.Contains(paths, e.Path) {
			paths = append(paths, e.Path)
		}
		return len(paths) < maxPathsPerKey
	})
	if err != nil {
		return err
	}
	return r.addPaths(input, paths)
}

// searchByContent adds the generations, at any path, that a hashed input may equal or extend.
func (r *Resolver) searchByContent(input *Input) error {
	input.searchKeys = input.Fingerprint.listSearchKeys()
	index := r.ledger.SelectIndex(input.searchKeys...)
	if len(index) == 0 || input.IsForced {
		return nil
	}
	if input.FileID != 0 {
		if err := r.addIndexed(input, index, ledger.MakeFileIDKey(input.FileID)); err != nil {
			return err
		}
	}
	hasFileID := slices.ContainsFunc(input.candidates, func(c *candidate) bool { return c.FileID != 0 && c.FileID == input.FileID })
	for _, key := range input.searchKeys {
		if err := r.addIndexed(input, index, key); err != nil {
			return err
		}
	}
	isAtLimit := len(input.paths) >= maxPathsPerKey
	if !isAtLimit || hasFileID || len(r.ledger.SelectIndex(ledger.MakeStatKey(input.Size, input.ModTime))) == 0 {
		return nil
	}
	return r.findTimeGroup(input, index)
}

// timeGroup holds the generations that share their content and modification time, which no other proof tells apart.
type timeGroup struct {
	paths      []string
	candidates []*candidate
	byName     map[string][]*candidate
}

func (r *Resolver) findTimeGroup(input *Input, index ledger.Index) error {
	key := input.searchKeys[0]
	groups, isCached := r.timeGroups[key]
	if !isCached {
		groups = map[int64]*timeGroup{}
		err := index.Visit(key, func(e *ledger.Entry) bool {
			if groups[e.ModTime] == nil {
				groups[e.ModTime] = &timeGroup{}
			}
			groups[e.ModTime].paths = append(groups[e.ModTime].paths, e.Path)
			return true
		})
		if err != nil {
			return err
		}
		r.timeGroups[key] = groups
	}
	group := groups[input.ModTime]
	if input.timeGroup = group; group == nil || group.byName != nil {
		return nil
	}
	group.byName = map[string][]*candidate{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(group.paths))) {
		candidates, err := r.listCandidates(path)
		if err != nil {
			return err
		}
		for _, c := range candidates {
			if c.ModTime == input.ModTime && c.Hash.Key() == key && !c.head.IsMoved() {
				group.candidates, group.byName[c.Name()] = append(group.candidates, c), append(group.byName[c.Name()], c)
			}
		}
	}
	return nil
}

// HasConflict reports whether a commit after marker has made an entry that bears on one of inputs.
func HasConflict(l *ledger.Ledger, marker int64, inputs []*Input) (hasConflict bool, err error) {
	paths, keys := map[string]bool{}, map[ledger.Key]bool{}
	for _, input := range inputs {
		related := slices.Concat(input.paths, ListCompressionVariants(input.Path), listPossibleLogs(input.Location), listNewestRotations(input.Path))
		for _, path := range append(related, input.Path, input.LinkTarget) {
			paths[path] = true
		}
		for _, key := range input.searchKeys {
			keys[key] = true
		}
		if input.FileID != 0 {
			keys[ledger.MakeFileIDKey(input.FileID)] = true
		}
	}
	var entryKeys []ledger.Key
	err = l.VisitSince(marker, func(e *ledger.Entry) bool {
		entryKeys = e.AppendIndexKeys(entryKeys[:0])
		hasConflict = paths[e.Path] || slices.ContainsFunc(entryKeys, func(key ledger.Key) bool { return keys[key] })
		return !hasConflict
	})
	return hasConflict, err
}

// compareInputs orders a batch so that a generation is claimed by the file with its file ID, shorter content
// comes before longer content that may extend it, and a plain name before its rotated and compressed forms.
func compareInputs(a, b *Input) int {
	return cmp.Or(a.rank-b.rank, cmp.Compare(a.getContentSize(), b.getContentSize()), len(a.Path)-len(b.Path), strings.Compare(a.Path, b.Path))
}
