package parquetio

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
)

// leafChunk reads a column chunk into Arrow buffers, which it reuses. bufferRows decodes rows, and read removes them.
type leafChunk struct {
	pages             pageSource
	decoder           valueDecoder
	pool              *sync.Pool
	columnName        string // of the top-level column, for errors
	dataType          arrow.DataType
	width             int
	nested, transient bool
	// A cell has a value at maxDef, and from slotDef up a slot in the array, null or not.
	maxDef, slotDef, maxRep int32
	unread                  int64 // cells in the pages to come

	// The rest of the current page. repsAhead have been decoded, but not used.
	left             int
	defRuns, repRuns runs
	repsAhead        []int32
	repsPiece        []int32

	// The buffered rows have a byte in valid for each slot. Their levels are kept if the leaf is nested.
	rowCount, presentCount int
	out                    values
	valid                  []byte
	defs, reps             []int32
	// The levels of the rows that read last returned.
	batchDefs, batchReps []int32
}

// pieceScratch is shared by the leaves of a scan, which may be thousands.
type pieceScratch struct {
	defined, ids            [leafPiece]int32
	integers, prefixLengths [leafPiece]int64
}

var pieceScratches = sync.Pool{New: func() any { return new(pieceScratch) }}

// leafPiece is how many cells are decoded at a time, few enough for the cache.
const leafPiece = 1024

// leafChunks are pooled by the magnitude of their size, or all buffers would grow to the largest column's.
var leafChunks [65]sync.Pool

// openLeaf opens the chunk of node in the scan's next row group, and adds it to s.openLeaves.
func (s *fileScan) openLeaf(node *schemaNode, columnName string, nested bool) (*leafChunk, error) {
	column := &s.footer.RowGroups[s.nextGroup].Columns[node.leafIndex]
	pool := &leafChunks[bits.Len64(uint64(column.Metadata.TotalUncompressedSize)>>16)]
	c, reused := pool.Get().(*leafChunk)
	if !reused {
		c = &leafChunk{pool: pool}
	}
	s.openLeaves = append(s.openLeaves, c)
	c.decoder.reset(node.storage, s.piece)
	c.maxDef, c.slotDef, c.maxRep = node.levels.def, node.levels.slotDef, node.levels.rep
	c.columnName, c.dataType, c.nested, c.transient = columnName, node.field.Type, nested, s.Transient
	c.width, c.out.width = node.storage.width, node.storage.width
	c.left, c.repsAhead, c.unread, c.rowCount = 0, nil, column.Metadata.NumValues, 0
	return c, s.openPages(&c.pages, column)
}

// release returns the chunk to its pool, unless it has a buffer that is too large to keep.
func (c *leafChunk) release() {
	c.pages.limits, c.pages.file, c.pages.window, c.pages.header = nil, nil, nil, format.PageHeader{}
	buffers := cap(c.pages.buffer) + cap(c.pages.content) + cap(c.decoder.dictionary.data) + cap(c.out.data) + elementBytes*cap(c.defs)
	if buffers <= largePageBytes {
		c.pool.Put(c)
	}
}

func (c *leafChunk) levels() (defs, reps []int32) { return c.batchDefs, c.batchReps }

func (c *leafChunk) levelBytes() int { return 5*len(c.batchDefs) + 4*len(c.batchReps) }

// cutLevels splits the content of a version 1 page after its levels of one kind.
func cutLevels(content []byte, maximum int32, encoding format.Encoding) (levels runs, rest []byte, _ error) {
	if maximum == 0 {
		return levels, content, nil
	}
	if encoding != format.RLE {
		return levels, nil, newUnsupportedError("levels in encoding %d (%s)", encoding, encoding)
	}
	data, rest, ok := cutLengthPrefixed(content)
	if !ok {
		return levels, nil, errMalformedPage
	}
	return runsUpTo(maximum, data), rest, nil
}

func (c *leafChunk) nextPage() (err error) {
	if c.unread <= 0 {
		return errMissingRows
	}
	if err := c.pages.readPage(); err != nil {
		return err
	}
	header, content := &c.pages.header, c.pages.content
	var encoding format.Encoding
	switch v1, v2 := &header.DataPageHeader.V, &header.DataPageHeaderV2.V; {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		return c.decoder.readDictionary(&c.pages)
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		c.left, encoding = int(v1.NumValues), v1.Encoding
		if c.left == 0 {
			return nil
		}
		if c.repRuns, content, err = cutLevels(content, c.maxRep, v1.RepetitionLevelEncoding); err != nil {
			return err
		}
		if c.defRuns, content, err = cutLevels(content, c.maxDef, v1.DefinitionLevelEncoding); err != nil {
			return err
		}
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		start := int(v2.RepetitionLevelsByteLength)
		end := start + int(v2.DefinitionLevelsByteLength)
		if start < 0 || end < start || end > len(content) {
			return errMalformedPage
		}
		c.repRuns, c.defRuns = runsUpTo(c.maxRep, content[:start]), runsUpTo(c.maxDef, content[start:end])
		c.left, encoding, content = int(v2.NumValues), v2.Encoding, content[end:]
	case header.Type == format.IndexPage && !header.DataPageHeader.Valid && !header.DataPageHeaderV2.Valid:
		return nil
	case header.Type > format.DataPageV2:
		return newUnsupportedError("page type %d", header.Type)
	default:
		return errMalformedPage
	}
	if c.left < 0 {
		return errMalformedPage
	}
	c.unread -= int64(c.left)
	return c.decoder.startPage(content, encoding, c.pages.limits)
}

// bufferRows decodes until rowCount whole rows are buffered, and returns their number. It begins
// no further row once getVariableBytes reaches budget, and then returns fewer, but at least 1.
func (c *leafChunk) bufferRows(rowCount, budget int) (int, error) {
	if c.rowCount == 0 {
		c.out.data, c.out.offsets = reserve(c.out.data[:0], min(rowCount*c.width, budget)), append(c.out.offsets[:0], 0)
		c.valid, c.defs, c.reps, c.presentCount = c.valid[:0], c.defs[:0], c.reps[:0], 0
	} else if c.rowCount >= rowCount {
		return rowCount, nil
	}
	// The bytes beyond lastRowOffset belong to the last row.
	lastRowOffset, isReserved := c.getVariableBytes(), false
	for {
		size := c.getVariableBytes()
		if size >= budget && c.rowCount > 0 {
			rowCount = c.rowCount
		}
		// A repeated row is whole only once the next begins, or the chunk ends.
		if c.rowCount == rowCount && (c.maxRep == 0 || c.left == 0 && c.unread <= 0) {
			return rowCount, nil
		}
		if err := cmp.Or(c.pages.limits.ctx.Err(), c.pages.limits.admitSize("a row", size-lastRowOffset)); err != nil {
			return 0, err
		}
		if c.left == 0 {
			if err := c.nextPage(); err != nil {
				return 0, err
			}
			continue
		}
		maxCells := min(c.left, leafPiece)
		if c.hasVariableSize() {
			maxCells = min(maxCells, max(budget/max(c.decoder.maxLength, 1), 1))
		}
		cells, begun, err := c.nextCells(rowCount-c.rowCount, maxCells)
		if err != nil || cells == 0 {
			return rowCount, err
		}
		if begun == 0 && !isReserved && size-lastRowOffset > largeValueBytes {
			c.reserveLargeRow(lastRowOffset + budget)
			isReserved = true
		}
		present, err := c.readPiece(cells)
		if err != nil {
			return 0, err
		}
		c.rowCount, c.presentCount, c.left = c.rowCount+begun, c.presentCount+present, c.left-cells
		if begun == 1 && c.maxRep > 0 && c.reps[len(c.reps)-cells] == 0 {
			lastRowOffset = size
		} else if begun > 0 {
			lastRowOffset = c.getVariableBytes()
		}
	}
}

// read removes the first rowCount buffered rows, and returns them as an array.
func (c *leafChunk) read(rowCount int) (arrow.ArrayData, error) {
	out, valid, present := c.out, c.valid, c.presentCount
	c.batchDefs, c.batchReps = c.defs, c.reps
	if c.rowCount -= rowCount; c.rowCount > 0 {
		out, valid, present = c.splitRows(rowCount)
	}
	if len(c.batchReps) > 0 && slices.Max(c.batchReps) > c.maxRep {
		return nil, errMalformedPage
	}
	length := len(valid)
	if c.dataType.ID() == arrow.NULL {
		if present > 0 {
			return nil, newConversionError("a column of the null type has a value")
		}
		return nulls(arrow.Null, length), nil
	}
	buffers := [][]byte{validityOf(valid, present), out.data}
	if out.width == 0 {
		buffers = [][]byte{buffers[0], unsafecast.Slice[byte](out.offsets), out.data}
	} else if c.dataType.ID() == arrow.BOOL {
		buffers[1] = packBooleans(out.data)
	}
	return array.NewData(c.dataType, length, wrap(buffers, c.transient), nil, length-present, 0), nil
}

// splitRows removes the first rowCount rows from buffers that hold more, and returns them. It copies only offsets.
func (c *leafChunk) splitRows(rowCount int) (out values, valid []byte, present int) {
	cells, slots := rowCount, rowCount
	if c.maxRep > 0 {
		for cells, slots = 0, 0; rowCount > 0 || c.reps[cells] > 0; cells++ {
			rowCount, slots = rowCount-1+atLeast(c.reps[cells], 1), slots+atLeast(c.defs[cells], c.slotDef)
		}
		c.batchReps, c.reps = c.reps[:cells], c.reps[cells:]
	}
	if len(c.defs) > 0 {
		c.batchDefs, c.defs = c.defs[:cells], c.defs[cells:]
	}
	valid, c.valid = c.valid[:slots], c.valid[slots:]
	present = bytes.Count(valid, []byte{1})
	c.presentCount -= present
	out = c.out
	size := slots * c.width
	if c.width == 0 {
		size = int(out.offsets[slots])
		out.offsets, c.out.offsets = out.offsets[:slots+1], slices.Clone(out.offsets[slots:])
		for i := range c.out.offsets {
			c.out.offsets[i] -= int32(size)
		}
	}
	out.data, c.out.data = out.data[:size:size], out.data[size:]
	return out, valid, present
}

// validityOf packs a byte for each place into bits, in place, or returns nil if none is null.
func validityOf(valid []byte, present int) []byte {
	if present == len(valid) {
		return nil
	}
	return packBooleans(valid)
}

func wrap(buffers [][]byte, transient bool) []*memory.Buffer {
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, buffer := range buffers {
		if i == 0 && buffer == nil {
			continue
		} else if !transient {
			buffer = append([]byte{}, buffer...) // unlike make, this does not clear first
		}
		wrapped[i] = memory.NewBufferBytes(buffer)
	}
	return wrapped
}

// nextCells returns how many cells of the page to read next: at most maxCells, which begin at most maxRows rows.
func (c *leafChunk) nextCells(maxRows, maxCells int) (cells, begun int, err error) {
	if c.maxRep == 0 {
		cells = min(maxRows, maxCells)
		return cells, cells, nil
	}
	if len(c.repsAhead) == 0 {
		c.repsPiece = reserve(c.repsPiece, min(c.left, leafPiece))
		c.repsAhead = c.repsPiece[:min(c.left, leafPiece)]
		if err := c.repRuns.read(c.repsAhead); err != nil {
			return 0, 0, err
		}
	}
	if len(c.reps) == 0 && c.repsAhead[0] != 0 {
		return 0, 0, errMalformedPage
	}
	for _, rep := range c.repsAhead[:min(maxCells, len(c.repsAhead))] {
		if begun += 1 - atLeast(rep, 1); begun > maxRows {
			break
		}
		cells++
	}
	c.reps, c.repsAhead = append(c.reps, c.repsAhead[:cells]...), c.repsAhead[cells:]
	return cells, min(begun, maxRows), nil
}

// atLeast is 1 or 0. A branch on levels would often be mispredicted.
func atLeast(level, least int32) int { return int(uint64(int64(least)-1-int64(level)) >> 63) }

// readPiece appends cells of the page, and returns how many have a value.
func (c *leafChunk) readPiece(cells int) (present int, err error) {
	at := len(c.valid)
	c.valid = reserve(c.valid, cells)
	defined, valid, places := c.decoder.defined[:cells], c.valid[at:at+cells], 0
	if c.maxDef == 0 || !c.nested && c.defRuns.skipRepeats(c.maxDef, cells) {
		present, places = cells, len(fill(valid, 1))
	} else if err = c.defRuns.read(defined); err != nil {
		return 0, err
	} else {
		if c.nested {
			c.defs = append(c.defs, defined...)
		}
		maxDef, slotDef, beyond := c.maxDef, c.slotDef, int32(0)
		for _, level := range defined {
			has := atLeast(level, maxDef)
			valid[places] = byte(has)
			present, places, beyond = present+has, places+atLeast(level, slotDef), beyond|(maxDef-level)
		}
		if beyond < 0 {
			return 0, errMalformedPage
		}
	}
	c.valid = c.valid[:at+places]
	err = c.decoder.appendValues(&c.out, present)
	if err == nil && present < places {
		c.out.spread(valid[:places], present)
	}
	return present, err
}
