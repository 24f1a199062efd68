package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/deltaload/deltaload/ingest"
)

// setup is what stays the same throughout a history.
type setup struct {
	loading ingest.Options
	bucket  bool
	// twoApps gives the last slot an app id of its own, and the folder sub to load.
	twoApps bool
}

func (s setup) String() string {
	o := s.loading
	return fmt.Sprintf("bucket %t, two apps %t, mode %q, on change %q, source column %q, partitions %v, archive %q, delete %t, skip duplicates %t, %v",
		s.bucket, s.twoApps, o.Mode.Name, o.OnChange, o.SourceColumn, o.PartitionBy, o.ArchiveTo, o.DeleteSource, o.SkipDuplicates, o.Properties)
}

// moves is false where a name stands for its file.
func (s setup) moves() bool { return !s.bucket && !s.twoApps && s.loading.OnChange == "" }

// losesFiles is true where no commit copies rows but a compaction, so that fsck can name the loads.
func (s setup) losesFiles() bool {
	return !s.twoApps && s.loading.Mode.Name == "" && s.loading.SourceColumn == ""
}

const otherApp = "other"

func (s setup) appIn(slot int) string {
	if s.twoApps && slot == slots-1 {
		return otherApp
	}
	return ingest.DefaultAppID
}

func (s setup) appOf(name string) string {
	if strings.HasPrefix(name, "sub/") {
		return s.appIn(slots - 1)
	}
	return ingest.DefaultAppID
}

// loadingIn keeps each application to its own files.
func (s setup) loadingIn(slot int) ingest.Options {
	options := s.loading
	if s.appIn(slot) == otherApp {
		options.Include = []string{"sub"}
	} else if s.twoApps {
		options.Exclude = []string{"sub"}
	}
	return options
}

func newSetup(r *rand.Rand) (s setup) {
	s.bucket = r.IntN(3) == 0
	o := &s.loading
	switch r.IntN(8) {
	case 0:
		o.Mode = mergeMode
	case 1:
		o.Mode = scd2Mode
	case 2:
		o.SourceColumn, o.OnChange = "source", ingest.OnChangeReplace
	case 3, 4:
		o.SourceColumn = "source"
	}
	s.twoApps = o.Mode.Name == "" && r.IntN(4) == 0
	o.PartitionBy, o.ArchiveTo = pick(r, nil, nil, nil, []string{"part"}), pick(r, "", "", "", "archive")
	o.DeleteSource, o.SkipDuplicates = o.ArchiveTo == "" && r.IntN(8) == 0, r.IntN(8) == 0
	// The sender rewrites a file to extend it, which is ambiguous if its cleanup has been recorded.
	o.SkipDuplicates = o.SkipDuplicates || o.DeleteSource || o.ArchiveTo != ""
	o.Properties = []string{
		"delta.checkpointInterval=" + pick(r, "2", "5", "100"),
		"delta.logRetentionDuration=" + pick(r, "30 days", "30 days", "5 seconds"),
		"delta.enableInCommitTimestamps=" + pick(r, "false", "false", "true"),
	}
	return s
}
