package parquetio

import (
	"cmp"
	"context"
	"slices"
)

const (
	maxPageBytes   = 256 << 20
	maxHeaderBytes = 16 << 20
	// maxPageMemoryBytes limits the compressed plus the uncompressed size of a page, if Reader.MaxRowBytes is set.
	maxPageMemoryBytes = 400 << 20
	defaultMaxRowBytes = maxRowBytes
	// batchBudgetBytes is the size of variable-length values at which a batch ends early.
	batchBudgetBytes = 16 << 20
	// A page above largePageBytes, or a value or row above largeValueBytes, is a large allocation.
	largePageBytes  = 64 << 20
	largeValueBytes = 16 << 20
	// elementBytes is the size that each element of a list or map adds to its row, besides its value.
	elementBytes = 4
)

// scanLimits bounds the memory and the duration of one scan.
type scanLimits struct {
	ctx         context.Context
	maxRowBytes int // 0 means defaultMaxRowBytes
	// beforeLargeAllocation may be nil. It is called at most once.
	beforeLargeAllocation func() error
}

func (l *scanLimits) getMaxRowBytes() int { return cmp.Or(l.maxRowBytes, defaultMaxRowBytes) }

func (l *scanLimits) notifyLargeAllocation() error {
	notify := l.beforeLargeAllocation
	if notify == nil {
		return nil
	}
	l.beforeLargeAllocation = nil
	return notify()
}

// admitPage is called before the memory for a page is allocated.
func (l *scanLimits) admitPage(storedSize, size int, isCompressed bool) error {
	switch {
	case max(storedSize, size) > maxPageBytes:
		return &LimitError{"a page", maxPageBytes}
	case l.maxRowBytes > 0 && isCompressed && storedSize+size > maxPageMemoryBytes:
		return &LimitError{"the compressed plus uncompressed size of a page", maxPageMemoryBytes}
	case max(storedSize, size) > largePageBytes:
		return l.notifyLargeAllocation()
	}
	return nil
}

// admitSize checks the size of a value or a row, which subject names.
func (l *scanLimits) admitSize(subject string, size int) error {
	switch {
	case size > l.getMaxRowBytes():
		return &LimitError{subject, l.getMaxRowBytes()}
	case size > largeValueBytes:
		return l.notifyLargeAllocation()
	}
	return nil
}

// bufferBatch decodes up to rowCount rows in every open leaf, and returns the number of rows that all of them hold.
// The footer does not indicate how far a dictionary or a run expands, so the size is known only while decoding.
func (s *fileScan) bufferBatch(rowCount int) (_ int, err error) {
	var totalBytes, summedLeaves int
	var rowSizes []int
	for i, leaf := range s.openLeaves {
		budget := max(batchBudgetBytes-totalBytes, batchBudgetBytes/len(s.openLeaves))
		if rowCount, err = leaf.bufferRows(rowCount, budget); err != nil {
			return 0, &ColumnError{leaf.columnName, err}
		}
		totalBytes += leaf.getVariableBytes()
		if totalBytes <= min(largeValueBytes, s.limits.getMaxRowBytes()) {
			continue
		}
		if rowSizes == nil {
			rowSizes = make([]int, rowCount)
		}
		for ; summedLeaves <= i; summedLeaves++ {
			s.openLeaves[summedLeaves].addRowSizes(rowSizes[:rowCount])
		}
		if err := s.limits.admitSize("a row", slices.Max(rowSizes[:rowCount])); err != nil {
			return 0, &ColumnError{leaf.columnName, err}
		}
	}
	return rowCount, nil
}

// hasVariableSize reports whether the rows of the leaf count towards the limits on batches and rows.
func (c *leafChunk) hasVariableSize() bool {
	const maxNumberBytes = 32
	return c.width == 0 || c.width > maxNumberBytes || c.maxRep > 0
}

// getVariableBytes returns the size of the buffered rows, or 0 unless hasVariableSize.
func (c *leafChunk) getVariableBytes() int {
	if !c.hasVariableSize() {
		return 0
	}
	return len(c.out.data) + elementBytes*len(c.reps)
}

// reserveLargeRow extrapolates the buffers to a row of Reader.MaxRowBytes plus extraBytes, if that limit
// is set. Growing them in steps would leave garbage of several times their size.
func (c *leafChunk) reserveLargeRow(extraBytes int) {
	size, limit := c.getVariableBytes(), c.pages.limits.maxRowBytes
	if limit == 0 {
		return
	}
	extrapolate := func(length int) int { return length * max(limit+extraBytes-size, 0) / size }
	c.out.data = reserve(c.out.data, max(extrapolate(len(c.out.data)), c.decoder.maxLength+textBlock))
	c.out.offsets = reserve(c.out.offsets, extrapolate(len(c.out.offsets)))
	c.valid = reserve(c.valid, extrapolate(len(c.valid)))
	c.defs = reserve(c.defs, extrapolate(len(c.defs)))
	c.reps = reserve(c.reps, extrapolate(len(c.reps)))
}

// addRowSizes adds the size of each of the first buffered rows to its element of rowSizes.
func (c *leafChunk) addRowSizes(rowSizes []int) {
	if !c.hasVariableSize() {
		return
	}
	if c.maxRep == 0 {
		for row := range rowSizes {
			rowSizes[row] += len(c.out.at(row))
		}
		return
	}
	row, slot := -1, 0
	for cell, rep := range c.reps {
		row += 1 - atLeast(rep, 1)
		if row == len(rowSizes) {
			return
		}
		rowSizes[row] += elementBytes
		if c.defs[cell] >= c.slotDef {
			rowSizes[row] += len(c.out.at(slot))
			slot++
		}
	}
}
