package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// The values of Options.OrderBy.
const (
	OrderByName = "name"
	OrderByTime = "time"
)

// orderKey is a file's position in the order of loading. The times are 0 unless files are ordered by time.
type orderKey struct {
	groupTime int64
	group     string
	modTime   int64
	// name is that of the log if the file is a rotated one, and then rotationTime is its modification time.
	name         string
	rotationTime int64
	fileName     string
}

func (k orderKey) compare(other orderKey) int {
	if order := cmp.Or(cmp.Compare(k.groupTime, other.groupTime), plan.CompareNames(k.group, other.group)); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(k.modTime, other.modTime), plan.CompareNames(k.name, other.name)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(k.rotationTime, other.rotationTime), plan.CompareNames(other.fileName, k.fileName))
}

// fileOrder is the order of the files of one run.
type fileOrder struct {
	isByTime bool
	// groupTimes holds the modification time of each ready directory's newest file.
	groupTimes map[string]time.Time
	// logNames holds, for each rotated file whose log is also to be loaded, the name of that log.
	logNames map[string]string
	// isContradicted holds, by name, the files at which a batch may not start, since a file from there on is
	// older than one before. Only within one batch does a merge show whether the two change the same key.
	isContradicted map[string]bool
	// conflicts holds the message for each ready directory that is newer than the next one, in an overwrite.
	conflicts map[string]string
}

func (o *fileOrder) getKey(file *found) orderKey {
	key := orderKey{group: file.group, name: file.Name, rotationTime: math.MaxInt64, fileName: file.Name}
	if logName, isRotated := o.logNames[file.Name]; isRotated {
		key.name, key.rotationTime = logName, file.ModTime.UnixNano()
	}
	if o.isByTime {
		key.modTime = cmp.Or(file.firstRejectedModTime, file.ModTime.UnixNano())
	}
	if o.isByTime && file.group != "" {
		key.groupTime = o.groupTimes[file.group].UnixNano()
	}
	return key
}

// sortFiles puts the files in the order of loading, unless that makes no difference to the table.
func (p *zonePlanner) sortFiles() error {
	mode := p.recipe.Mode
	p.order = fileOrder{isByTime: p.options.OrderBy == OrderByTime, groupTimes: map[string]time.Time{}}
	if mode.appends() && p.options.OrderBy == "" {
		return nil
	}
	p.order.logNames = findLogNames(p.files)
	for _, file := range p.files {
		if file.ModTime.After(p.order.groupTimes[file.group]) {
			p.order.groupTimes[file.group] = file.ModTime
		}
	}
	slices.SortFunc(p.files, func(a, b found) int { return p.order.getKey(&a).compare(p.order.getKey(&b)) })
	switch {
	case p.options.OrderBy != "" || p.writesNoRows:
	case mode.merges() && mode.dependsOnOrder():
		p.order.isContradicted = findContradictedFiles(p.files)
	case mode.Name == ModeOverwrite:
		return p.findDirectoryConflicts()
	}
	return nil
}

// findLogNames maps names such as app.jsonl.1, which hold earlier records although they sort later, to app.jsonl if that is among files.
func findLogNames(files []found) map[string]string {
	isPresent, logNames := make(map[string]bool, len(files)), map[string]string{}
	for _, file := range files {
		isPresent[file.Name] = true
	}
	for _, file := range files {
		plain := decode.TrimCompressionSuffix(file.Name)
		if logName := decode.TrimRotationSuffix(plain); logName != plain && isPresent[logName] {
			logNames[file.Name] = logName
		}
	}
	return logNames
}

// findFirstRejectedModTime returns the modification time that a file had when it began to be rejected, or 0.
func findFirstRejectedModTime(history []ledger.Entry) (modTime int64) {
	for i := len(history) - 1; i >= 0 && history[i].Kind == ledger.Rejected; i-- {
		modTime = history[i].ModTime
	}
	return modTime
}

func findContradictedFiles(files []found) map[string]bool {
	oldestFrom := make([]time.Time, len(files))
	for i, file := range slices.Backward(files) {
		oldestFrom[i] = file.ModTime
		if i+1 < len(files) && oldestFrom[i+1].Before(file.ModTime) {
			oldestFrom[i] = oldestFrom[i+1]
		}
	}
	isContradicted := map[string]bool{}
	var newestBefore time.Time
	for i, file := range files {
		if plan.ContradictsNameOrder(newestBefore, oldestFrom[i]) {
			isContradicted[file.Name] = true
		}
		if file.ModTime.After(newestBefore) {
			newestBefore = file.ModTime
		}
	}
	return isContradicted
}

// findDirectoryConflicts compares the ready directories that have files which were never loaded.
func (p *zonePlanner) findDirectoryConflicts() error {
	var groups []string
	for _, file := range p.files {
		if file.unready || len(groups) > 0 && groups[len(groups)-1] == file.group {
			continue
		}
		history, err := p.ledger.History(p.zone.prefix + file.Name)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(history, func(e ledger.Entry) bool { return e.Kind != ledger.Rejected }) {
			groups = append(groups, file.group)
		}
	}
	p.order.conflicts = map[string]string{}
	for i := 1; i < len(groups); i++ {
		if first, second := groups[i-1], groups[i]; plan.ContradictsNameOrder(p.order.groupTimes[first], p.order.groupTimes[second]) {
			p.order.conflicts[first] = fmt.Sprintf("the directory %s sorts before %s but was modified later, and each overwrites the other; "+
				"choose their order with --order-by name or --order-by time", first, second)
		}
	}
	return nil
}

// fitsBatch reports whether the file at index belongs to the batch.
func (p *zonePlanner) fitsBatch(b *batch, index int) bool {
	file := &p.files[index]
	if last := len(b.items) - 1; b.recipe.Mode.replaces() && last >= 0 {
		return b.items[last].file.group == file.group
	}
	return b.takes(file.group, p.options) || p.order.isContradicted[file.Name]
}

// planOrder makes a batch wait for earlier files, and check the order of its own, if the mode depends on that.
func (p *zonePlanner) planOrder(b *batch) {
	if b.inOrder = b.recipe.Mode.dependsOnOrder() && !p.writesNoRows; !b.inOrder {
		return
	}
	planned := map[string]bool{}
	for _, it := range b.items {
		planned[it.result.Name] = true
		if conflict := p.order.conflicts[it.file.group]; conflict != "" && it.undecided() {
			it.rejectUnrecorded(conflict)
		}
	}
	for name, file := range p.attention {
		if file.holdsOrder && !planned[name] && (b.overdue == nil || file.orderKey.compare(b.overdue.orderKey) < 0) {
			b.overdue = &file
		}
	}
	if len(p.order.isContradicted) > 0 {
		b.checkOrder = b.orderConflict.checkOrder
	}
}

// holdOrder defers the files after one that cannot load, which would else be applied over them
// later. It reports whether rows that are already written belong to any of them.
func (b *batch) holdOrder() (rowsWithdrawn bool) {
	var blocker *FileResult
	for _, it := range b.items {
		if blocker == nil && b.overdue != nil && b.overdue.orderKey.compare(it.result.orderKey) < 0 {
			blocker = b.overdue
		}
		switch isLoaded := it.result.Outcome == Loaded; {
		case blocker != nil && (it.undecided() || isLoaded):
			rowsWithdrawn = rowsWithdrawn || isLoaded
			it.waitFor(*blocker, "loads after ")
			it.result.holdsOrder = true
		case !it.undecided() && it.result.NeedsAttention() && !it.file.unready && !b.isObsolete:
			it.result.holdsOrder, blocker = true, cmp.Or(blocker, &it.result)
		}
	}
	return rowsWithdrawn
}

// orderConflict holds two files that change one key, and whose names and modification times give opposite orders.
type orderConflict struct {
	first, second *item
	// newestBefore holds, for a file, the newest of those whose changes it follows, directly or through others.
	newestBefore map[*item]*item
}

// errOrderConflict ends a merge whose batch has an orderConflict.
var errOrderConflict = errors.New("the names and modification times of two files give opposite orders")

func (c *orderConflict) checkOrder(first, second *item) error {
	if c.newestBefore == nil {
		c.newestBefore = map[*item]*item{}
	}
	for _, earlier := range []*item{c.newestBefore[first], c.newestBefore[second]} {
		if earlier != nil && earlier.file.ModTime.After(first.file.ModTime) {
			first = earlier
		}
	}
	c.newestBefore[second] = first
	if !plan.ContradictsNameOrder(first.file.ModTime, second.file.ModTime) {
		return nil
	}
	c.first, c.second = first, second
	return errOrderConflict
}

// stopAtOrderConflict withdraws all loads of the batch if err is errOrderConflict, since any of them may come after the
// conflicting files in the order that is chosen. The rejection is not recorded, as it depends on the other file.
func (b *batch) stopAtOrderConflict(err error) (hasStopped bool) {
	if !errors.Is(err, errOrderConflict) {
		return false
	}
	first, second := b.orderConflict.first, b.orderConflict.second
	first.rejectUnrecorded(fmt.Sprintf("sorts before %s but was modified %v later, and both change the same key; choose the order of files "+
		"with --order-by name or --order-by time, or that of changes with --sequence-by",
		second.result.Name, first.file.ModTime.Sub(second.file.ModTime).Round(time.Second)))
	for _, it := range b.items {
		if it.undecided() || it.result.Outcome == Loaded {
			it.waitFor(first.result, "loads together with ")
		}
	}
	return true
}
