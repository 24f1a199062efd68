package parquetio

import (
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	pageCells = 8000
	pageBytes = 128 << 10
	// zstdPageScale lengthens pages without a dictionary, since zstd finds repeats only within a page.
	zstdPageScale = 16
	// roomySlots is shared by the dictionaries of all columns, so that they stay in the cache.
	roomySlots = 128 << 10
	// chunksBetweenTries is how many chunks go without a dictionary after one did not pay.
	chunksBetweenTries = 7
)

// columnEncoder builds the column chunks of one leaf, one after another.
type columnEncoder struct {
	*leaf
	pager *pager
	// direct is the encoding of values that are not in the dictionary.
	direct format.Encoding

	// The page being filled. While indexing, its values are in indices.
	count    int
	def, rep []byte // def stays empty while every cell has a value
	indices  []int32
	pending  values // already PLAIN, if that is their encoding

	dictionary     dictionary
	indexing       bool
	untried        int // chunks still to go without a dictionary
	pages          pages
	dictionaryPage pages
	encodings      []format.Encoding
	cells, nulls   int64
	bounds         bounds
}

func newColumnEncoder(l *leaf, p *pager, columns int, deltas bool) columnEncoder {
	c := columnEncoder{leaf: l, pager: p, direct: format.Plain, pending: values{width: l.width}}
	c.dictionary.entries.width, c.dictionary.roomy = l.width, min(4096, roomySlots/columns)
	switch {
	case deltas && l.physical == format.ByteArray:
		c.direct = format.DeltaLengthByteArray
	case deltas && (l.physical == format.Int32 || l.physical == format.Int64):
		c.direct = format.DeltaBinaryPacked
	}
	c.startChunk()
	return c
}

func (c *columnEncoder) startChunk() {
	c.indexing = c.untried == 0 && c.physical != format.Boolean && c.physical != format.FixedLenByteArray
	c.untried = max(c.untried-1, 0)
	c.dictionary.reset()
	c.pages.reset()
	c.dictionaryPage.reset()
	c.pages.uncompressed, c.dictionaryPage.uncompressed = 0, 0
	c.encodings, c.cells, c.nulls, c.bounds = []format.Encoding{format.RLE}, 0, 0, bounds{}
}

// size is about the memory that the unfinished chunk takes.
func (c *columnEncoder) size() int {
	return c.pages.len() + len(c.def) + len(c.rep) + 4*len(c.indices) + len(c.pending.data) +
		len(c.dictionary.entries.data) + 16*len(c.dictionary.keys) + 8*len(c.dictionary.tails)
}

func (c *columnEncoder) add(in *cells) error {
	n := in.len()
	if n < in.count || len(c.def) > 0 {
		known := len(c.def)
		c.def = reserve(c.def, c.count+in.count-known)[:c.count+in.count]
		fill(c.def[known:len(c.def)-len(in.def)], c.leaf.def)
		copy(c.def[c.count:], in.def)
	}
	c.rep = append(c.rep, in.rep...)
	c.count += in.count
	c.nulls += int64(in.count - n)
	done := 0
	if c.indexing && n > 0 {
		at := len(c.indices)
		c.indices = reserve(c.indices, n)
		done = c.dictionary.index(in.values, c.indices[at:at+n])
		if c.indices = c.indices[:at+done]; done < n {
			c.stopIndexing()
		}
	}
	if done < n {
		c.addDirect(in.slice(done, n))
	}
	scale := 1
	if c.pager.codec == format.Zstd && !c.indexing {
		scale = zstdPageScale
	}
	if c.count >= scale*pageCells || len(c.pending.data) >= scale*pageBytes {
		return c.finishPage()
	}
	return nil
}

func (c *columnEncoder) addDirect(v values) {
	c.bounds.cover(c.physical, v)
	if c.direct == format.DeltaLengthByteArray {
		c.pending.append(v)
	} else {
		c.pending.data = v.appendPlain(c.pending.data)
	}
}

// stopIndexing encodes this page and the rest of the chunk without the dictionary.
func (c *columnEncoder) stopIndexing() {
	// In steps, since few indices may stand for much text.
	for indices := range slices.Chunk(c.indices, 256) {
		c.pager.scratch.reset()
		c.addDirect(c.dictionary.entries.gather(indices, &c.pager.scratch))
	}
	c.indices, c.indexing, c.pages.snappy = c.indices[:0], false, snappyChoice{}
	if !slices.Contains(c.encodings, format.RLEDictionary) {
		c.dictionary.reset()
		if c.count >= pageCells/8 {
			c.untried, c.indices = chunksBetweenTries, nil
			c.dictionary.free()
		}
	}
}

// dictionaryPays judges by a chunk's first values. The worse a type compresses, the more may be distinct.
func (c *columnEncoder) dictionaryPays() bool {
	percent := 50
	switch c.physical {
	case format.ByteArray:
		percent = 25
	case format.Float, format.Double:
		percent = 90
	}
	return 100*len(c.dictionary.keys) <= percent*len(c.indices)
}

func (c *columnEncoder) finishPage() error {
	if c.count == 0 {
		return nil
	}
	if c.indexing && !slices.Contains(c.encodings, format.RLEDictionary) && !c.dictionaryPays() {
		c.stopIndexing()
	}
	p := c.pager
	if err := p.addLevels(c.rep, c.count, c.leaf.rep); err != nil {
		return err
	}
	if err := p.addLevels(c.def, c.count, c.leaf.def); err != nil {
		return err
	}
	encoding, body, err := c.encodeValues()
	if err != nil {
		return err
	}
	c.uses(encoding)
	p.header = pageHeader{Type: format.DataPage, Data: thrift.New(dataPageHeader{
		NumValues: int32(c.count), Encoding: encoding, DefinitionEncoding: format.RLE, RepetitionEncoding: format.RLE,
	})}
	err = p.write(&c.pages, body, c.content(encoding))
	c.cells += int64(c.count)
	c.count, c.def, c.rep, c.indices = 0, recycle(c.def), recycle(c.rep), recycle(c.indices)
	c.pending.reset()
	return err
}

func (c *columnEncoder) content(encoding format.Encoding) pageContent {
	switch {
	case encoding == format.Plain && c.width == 8:
		return ofWords
	case encoding != format.RLEDictionary && c.width == 0:
		return ofText
	}
	return ofAnything
}

func (c *columnEncoder) uses(encoding format.Encoding) {
	if !slices.Contains(c.encodings, encoding) {
		c.encodings = append(c.encodings, encoding)
	}
}

func (c *columnEncoder) encodeValues() (encoding format.Encoding, body []byte, err error) {
	p, data := c.pager, c.pending.data
	switch {
	case len(c.indices) > 0:
		indices := rle.Encoding{BitWidth: max(bits.Len(uint(len(c.dictionary.keys)-1)), 1)}
		p.prefix = append(p.prefix, byte(indices.BitWidth))
		p.encoded, err = indices.EncodeInt32(p.encoded, c.indices)
		return format.RLEDictionary, p.encoded, err
	case c.physical == format.Boolean:
		return format.Plain, packBooleans(data), nil
	case c.direct == format.Plain || c.pending.len() == 0:
		return format.Plain, data, nil
	case c.width == 0:
		p.encoded, err = new(delta.LengthByteArrayEncoding).EncodeByteArray(p.encoded, data, unsafecast.Slice[uint32](c.pending.offsets))
	case c.width == 4:
		p.encoded, err = new(delta.BinaryPackedEncoding).EncodeInt32(p.encoded, unsafecast.Slice[int32](data))
	default:
		p.encoded, err = new(delta.BinaryPackedEncoding).EncodeInt64(p.encoded, unsafecast.Slice[int64](data))
	}
	return c.direct, p.encoded, err
}

// packBooleans turns bytes of 0 and 1 into bits, in place.
func packBooleans(data []byte) []byte {
	for i := 0; i < len(data); i += 8 {
		data[i/8] = byte(head(data, i, len(data)) * 0x0102040810204080 >> 56)
	}
	return data[:(len(data)+7)/8]
}

// finishChunk completes c.dictionaryPage and c.pages.
func (c *columnEncoder) finishChunk() error {
	if err := c.finishPage(); err != nil || len(c.dictionary.keys) == 0 {
		return err
	}
	p, entries := c.pager, c.dictionary.entries
	c.bounds.cover(c.physical, entries)
	c.uses(format.Plain)
	p.encoded = entries.appendPlain(p.encoded[:0])
	p.header = pageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(format.DictionaryPageHeader{
		NumValues: int32(entries.len()), Encoding: format.Plain,
	})}
	return p.write(&c.dictionaryPage, p.encoded, c.content(format.Plain))
}

// metadata describes the finished chunk, placed at offset.
func (c *columnEncoder) metadata(offset int64) chunkMetadata {
	dictionary := int64(c.dictionaryPage.len())
	m := chunkMetadata{
		Type: c.physical, Encodings: c.encodings, Path: c.path, Codec: c.pager.codec, NumValues: c.cells,
		TotalUncompressedSize: c.dictionaryPage.uncompressed + c.pages.uncompressed,
		TotalCompressedSize:   dictionary + int64(c.pages.len()),
		DataPageOffset:        offset + dictionary,
		Statistics:            c.bounds.statistics(c.leaf, c.nulls),
	}
	if dictionary > 0 {
		m.DictionaryPageOffset = offset
	}
	return m
}
