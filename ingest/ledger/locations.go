package ledger

import (
	"slices"
	"sort"
	"strings"
)

// Source roots and archives are stored as entries, since a list in every header would grow quadratically.
// No file's path starts with one of these prefixes, or sorts before firstFilePath.
const (
	rootPrefix    = "\x01"
	archivePrefix = "\x02"
	firstFilePath = "\x03"
)

// format1Root is a source root as format 1 lists it in the header.
type format1Root struct {
	Location string `json:"location"`
}

// ListFormat1Roots returns the source roots that may have entries in format 1.
func (l *Ledger) ListFormat1Roots() (roots []string) {
	for _, root := range l.head.Format1Roots {
		roots = append(roots, root.Location)
	}
	return roots
}

// ListRoots returns the locations of all source roots, sorted.
func (l *Ledger) ListRoots() ([]string, error) {
	return listLocations(l.parts, rootPrefix, l.ListFormat1Roots())
}

// Archives returns the sorted locations that loaded files have been moved to.
func (l *Ledger) Archives() []string { return l.archives }

// listLocations returns others and the locations that parts store under prefix, sorted and distinct.
func listLocations(parts []*part, prefix string, others []string) ([]string, error) {
	locations := slices.Clone(others)
	for _, p := range parts {
		first := sort.Search(len(p.blocks), func(i int) bool { return p.blocks[i].last >= prefix })
		for i := first; i < len(p.blocks) && (p.blocks[i].first < prefix || strings.HasPrefix(p.blocks[i].first, prefix)); i++ {
			entries, err := p.recent.decode(p, i)
			if err != nil {
				return nil, err
			}
			for j := range entries {
				if location, hasPrefix := strings.CutPrefix(entries[j].Path, prefix); hasPrefix {
					locations = append(locations, location)
				}
			}
		}
	}
	slices.Sort(locations)
	return slices.Compact(locations), nil
}

// recordLocations appends entries to record for its source root and archive if they are new, and for
// the archives that only the header lists. It returns all archives.
func (l *Ledger) recordLocations(record *Record) (archives []string, err error) {
	record.Entries = slices.Clip(record.Entries)
	if record.Zone != "" && record.Zone != l.recordedRoot {
		history, err := l.History(rootPrefix + record.Zone)
		if err != nil {
			return nil, err
		}
		if len(history) == 0 {
			record.Entries = append(record.Entries, Entry{Path: rootPrefix + record.Zone, Kind: rootKind})
		} else {
			l.recordedRoot = record.Zone
		}
	}
	archives, unrecorded := l.archives, slices.Clip(l.head.UnrecordedArchives)
	if i, isKnown := slices.BinarySearch(archives, record.Archive); !isKnown && record.Archive != "" {
		archives, unrecorded = slices.Insert(slices.Clone(archives), i, record.Archive), append(unrecorded, record.Archive)
	}
	for _, location := range unrecorded {
		record.Entries = append(record.Entries, Entry{Path: archivePrefix + location, Kind: archiveKind})
	}
	return archives, nil
}
