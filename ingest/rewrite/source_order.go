package rewrite

import (
	"cmp"
	"slices"
)

// sourceOverlaps collects the source files that change the same key, for Spec.CheckSourceOrder.
type sourceOverlaps struct {
	spec    *Spec
	entries []keySource
}

type keySource struct{ key, source int32 }

// add records two changes of a key, given by their values in the order column.
func (o *sourceOverlaps) add(key int, orderA, orderB int64) {
	if o.spec.CheckSourceOrder == nil {
		return
	}
	sourceA, sourceB := o.spec.SourceIndex(orderA), o.spec.SourceIndex(orderB)
	if sourceA != sourceB {
		o.entries = append(o.entries, keySource{int32(key), int32(sourceA)}, keySource{int32(key), int32(sourceB)})
	}
}

// check calls Spec.CheckSourceOrder once for each pair of sources with consecutive changes of a key.
func (o *sourceOverlaps) check() error {
	slices.SortFunc(o.entries, func(a, b keySource) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.source, b.source)) })
	entries := slices.Compact(o.entries)
	checked := map[[2]int32]bool{}
	for i := 1; i < len(entries); i++ {
		pair := [2]int32{entries[i-1].source, entries[i].source}
		if entries[i-1].key != entries[i].key || checked[pair] {
			continue
		}
		checked[pair] = true
		if err := o.spec.CheckSourceOrder(int(pair[0]), int(pair[1])); err != nil {
			return err
		}
	}
	return nil
}
