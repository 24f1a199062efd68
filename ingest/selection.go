package ingest

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zeebo/xxh3"
)

// Selection picks files by name. A pattern with a slash is matched against the
// name within the zone, and one without against each of the name's parts.
type Selection struct {
	Include []string
	Exclude []string
}

func (s Selection) validatePatterns() error {
	for _, pattern := range slices.Concat(s.Include, s.Exclude) {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid glob", pattern)
		}
	}
	return nil
}

// leavesOut returns why a name is not selected, or "".
func (s Selection) leavesOut(name string) string {
	matches := func(pattern string) bool { return matchesFileOrFolder(pattern, name) }
	if len(s.Include) > 0 && !slices.ContainsFunc(s.Include, matches) {
		return "not matched by --include"
	}
	if slices.ContainsFunc(s.Exclude, matches) {
		return "matched by --exclude"
	}
	return ""
}

func matchesFileOrFolder(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	anchored := strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	for ; name != "." && name != "/"; name = path.Dir(name) {
		subject := name
		if !anchored {
			subject = path.Base(name)
		}
		// A name pasted from a listing matches itself, whatever brackets it holds.
		if subject == pattern || doublestar.MatchUnvalidated(pattern, subject) {
			return true
		}
	}
	return false
}

var temporarySuffixes = []string{".tmp", ".part", ".filepart", ".crdownload"}

// hiddenReason returns why a name, or a folder on its way, is never loaded, or "".
func hiddenReason(name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_") {
			return "hidden"
		}
		suffix := path.Ext(part)
		temporary := slices.ContainsFunc(temporarySuffixes, func(s string) bool { return strings.EqualFold(s, suffix) })
		if temporary || strings.HasPrefix(part, "~$") {
			return "temporary"
		}
	}
	return ""
}

// shard is one of count shares of the files.
type shard struct{ index, count uint64 }

func parseShard(text string) (shard, error) {
	if text == "" {
		return shard{0, 1}, nil
	}
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.ParseUint(indexText, 10, 32)
	count, countErr := strconv.ParseUint(countText, 10, 32)
	if indexErr != nil || countErr != nil || index >= count {
		return shard{}, fmt.Errorf("--shard %q is not I/N with I from 0 to N-1", text)
	}
	return shard{index, count}, nil
}

func (s shard) owns(name string) bool {
	return s.count == 1 || xxh3.HashString(name)%s.count == s.index
}
