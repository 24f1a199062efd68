package ledger

import (
	"context"
	"fmt"
	"slices"
)

// Parts of like size are merged eight at a time, so that opening reads few
// objects. Parts above the last tier are left alone, which bounds a merge.
const partsPerMerge = 8

var tierLimits = []int{256, 2 << 10, 16 << 10, 128 << 10}

func runName(marker int64, number int) string {
	return fmt.Sprintf("%s/%020d-%d", runDir, marker, number)
}

func (p *part) tier() int {
	return slices.IndexFunc(tierLimits, func(limit int) bool { return p.header.Entries < limit })
}

// mergeTier returns the parts for the next commit to name, after merging at most one full tier.
func (l *Ledger) mergeTier(ctx context.Context, marker int64) ([]*part, error) {
	for tier := range tierLimits {
		var merged, kept []*part
		for _, p := range l.parts {
			if p.tier() == tier {
				merged = append(merged, p)
			} else {
				kept = append(kept, p)
			}
		}
		if len(merged) < partsPerMerge {
			continue
		}
		var w partWriter
		if err := walk(merged, func(e *Entry) bool { w.add(e); return true }); err != nil {
			return nil, err
		}
		run, err := l.putRun(ctx, runName(marker, 0), &w)
		return append(kept, run), err
	}
	return slices.Clone(l.parts), nil
}

func (l *Ledger) putRun(ctx context.Context, name string, w *partWriter) (*part, error) {
	data, err := w.finish(header{})
	if err != nil {
		return nil, err
	}
	return l.putPart(ctx, name, data)
}
