package ingest

import (
	"context"
	"fmt"

	"github.com/deltaload/deltaload/deltalog"
)

// manifestMonitor reports, once, that commits have made a table's symlink manifests stale.
type manifestMonitor struct {
	listed, reported bool
}

// checkCommit is called after commit has produced snapshot. It lists the manifests at most once.
func (m *manifestMonitor) checkCommit(ctx context.Context, snapshot *deltalog.Snapshot, commit deltalog.Commit, warn func(string)) {
	if m.reported || len(commit.Adds)+len(commit.Removes) == 0 {
		return
	}
	stale := snapshot.Metadata().RequestsSymlinkManifests()
	if !stale && !m.listed && snapshot.Version() > 0 {
		var err error
		stale, err = snapshot.Table().HasSymlinkManifests(ctx)
		m.listed = err == nil
	}
	if stale {
		m.reported = true
		warn(fmt.Sprintf("the manifests in %s are stale from version %d on, so engines that read them see old rows; "+
			"regenerate them with Spark's GENERATE symlink_format_manifest", deltalog.SymlinkManifestDirectory, snapshot.Version()))
	}
}
