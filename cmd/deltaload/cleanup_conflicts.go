package main

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/internal/storage"
)

// sourceUsage is how a pipeline uses its source. Locations are canonical.
type sourceUsage struct {
	source, archive string
	// selection encodes the pipeline's include and exclude patterns, and is "" if it has none.
	selection    string
	table, appID string
	// cleansUpAtOnce is set if the pipeline archives or deletes files without a delay.
	cleansUpAtOnce bool
}

func newSourceUsage(p pipeline) sourceUsage {
	options := p.options
	usage := sourceUsage{
		source: canonicalizeLocation(p.source), table: canonicalizeLocation(p.table), appID: options.AppID,
		cleansUpAtOnce: (options.DeleteSource || options.ArchiveTo != "") && options.ClearDelay == nil,
	}
	if options.ArchiveTo != "" {
		usage.archive = canonicalizeLocation(options.ArchiveTo)
	}
	if len(options.Include)+len(options.Exclude) > 0 {
		usage.selection = fmt.Sprintf("%q %q", options.Include, options.Exclude)
	}
	return usage
}

// usageGroup is the key of the pipelines that take the same files, and that all do or all do not clean up at once.
type usageGroup struct {
	source, selection string
	cleansUpAtOnce    bool
}

// listConflictingGroups returns the groups that take every file that u takes, and where they or u clean up at once.
func (u sourceUsage) listConflictingGroups() (groups []usageGroup) {
	add := func(source, selection string) {
		groups = append(groups, usageGroup{source, selection, true})
		if u.cleansUpAtOnce {
			groups = append(groups, usageGroup{source, selection, false})
		}
	}
	if u.selection != "" {
		add(u.source, u.selection)
	}
	for index, character := range u.source {
		if character == '/' {
			add(u.source[:index+1], "")
		}
	}
	return groups
}

// conflictsWith reports whether u conflicts with outer, which is a member of one of its conflicting groups.
func (u sourceUsage) conflictsWith(outer sourceUsage) bool {
	sharesLedger := u.table == outer.table && u.appID == outer.appID
	hasSameFiles := u.source == outer.source && u.selection == outer.selection
	readsArchive := outer.archive != "" && strings.HasPrefix(u.source, outer.archive)
	return !sharesLedger && (hasSameFiles || !readsArchive)
}

// findCleanupConflicts finds the pipelines of which one is sure to archive or delete, at once, files that another
// needs too. It maps the index of the later pipeline of a pair to that of the earlier one. It finds a pair whenever
// there is one, in time that is linear in the number of pipelines.
func findCleanupConflicts(pipelines []pipeline) map[int]int {
	usages := make([]sourceUsage, len(pipelines))
	groupMembers, isGrouped := map[usageGroup][]int{}, map[sourceUsage]bool{}
	for index, p := range pipelines {
		usage := newSourceUsage(p)
		if !isGrouped[usage] {
			group := usageGroup{usage.source, usage.selection, usage.cleansUpAtOnce}
			groupMembers[group] = append(groupMembers[group], index)
		}
		usages[index], isGrouped[usage] = usage, true
	}
	conflicts := map[int]int{}
	for index, usage := range usages {
		for _, group := range usage.listConflictingGroups() {
			members := groupMembers[group]
			if match := slices.IndexFunc(members, func(other int) bool { return usage.conflictsWith(usages[other]) }); match >= 0 {
				conflicts[max(index, members[match])] = min(index, members[match])
			}
		}
	}
	return conflicts
}

// canonicalizeLocation returns the one representation of location, which ends in a slash. Its last segments need not exist.
func canonicalizeLocation(location string) string {
	if location, _ := storage.Split(location); strings.Contains(location, "://") {
		return path.Clean(location) + "/"
	}
	absolute, _ := filepath.Abs(location) // without a working directory, nothing local can load
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil || filepath.Dir(absolute) == absolute {
		return strings.TrimSuffix(filepath.ToSlash(resolved), "/") + "/"
	}
	return canonicalizeLocation(filepath.Dir(absolute)) + filepath.Base(absolute) + "/"
}
