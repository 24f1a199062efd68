package ledger

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
)

// Segments and runs share one layout, which docs/ledger.md describes.
const (
	magic           = "deltaload ledger "
	formatVersion   = 2
	entriesPerBlock = 256
	checksumSize    = 8
	keySize         = 4
	indexItemSize   = 8
	maxBlockSize    = 1 << 30
)

// NewerFormatError means that a later release wrote the ledger.
type NewerFormatError struct{ Format int }

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("the ledger has format %d, and this deltaload reads up to %d; upgrade deltaload", e.Format, formatVersion)
}

// Neither constructor can fail with these options.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockSize))
		return decoder
	})
)

// partWriter encodes entries that arrive in sorted order.
type partWriter struct {
	count    int
	open     []byte // the block being filled
	lastPath string
	bounds   []byte
	blocks   []byte
	filter   []Key
	index    []uint64
}

func (w *partWriter) add(e *Entry) {
	w.filter = e.appendFilterKeys(w.filter)
	for _, key := range e.AppendIndexKeys(make([]Key, 0, 3)) {
		w.index = append(w.index, uint64(key)<<32|uint64(w.count/entriesPerBlock))
	}
	if len(w.open) == 0 {
		w.bounds = appendText(w.bounds, e.Path)
	}
	w.open, w.lastPath = e.appendTo(w.open), e.Path
	if w.count++; w.count%entriesPerBlock == 0 {
		w.closeBlock()
	}
}

func (w *partWriter) closeBlock() {
	before := len(w.blocks)
	w.blocks = compressor().EncodeAll(w.open, w.blocks)
	w.bounds = appendText(w.bounds, w.lastPath)
	w.bounds = binary.AppendUvarint(w.bounds, uint64(len(w.blocks)-before))
	w.open = w.open[:0]
}

func (w *partWriter) finish(h header) ([]byte, error) {
	if len(w.open) > 0 {
		w.closeBlock()
	}
	h.Entries = w.count
	headerJSON, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	slices.Sort(w.filter)
	slices.Sort(w.index)
	var filter, index []byte
	for _, key := range slices.Compact(w.filter) {
		filter = binary.LittleEndian.AppendUint32(filter, uint32(key))
	}
	for _, item := range slices.Compact(w.index) {
		index = binary.LittleEndian.AppendUint64(index, item)
	}
	data := fmt.Appendf(nil, "%s%d\n%s\n", magic, formatVersion, headerJSON)
	for _, section := range [][]byte{w.bounds, w.blocks, filter, index} {
		data = appendSection(data, section)
	}
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)), nil
}

func appendSection(b, section []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(section))), section...)
}

// parsePart checks an object and reads its indexes. Blocks stay compressed.
func parsePart(name string, data []byte) (*part, error) {
	end := len(data) - checksumSize
	if end < 0 || xxh3.Hash(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return nil, errChecksum
	}
	firstLine, rest, _ := bytes.Cut(data[:end], []byte("\n"))
	var format int
	if _, err := fmt.Sscanf(string(firstLine), magic+"%d", &format); err != nil {
		return nil, errMalformed
	}
	if format > formatVersion {
		return nil, &NewerFormatError{Format: format}
	}
	p := &part{name: name, format: format}
	headerJSON, rest, _ := bytes.Cut(rest, []byte("\n"))
	if err := json.Unmarshal(headerJSON, &p.header); err != nil {
		return nil, errMalformed
	}
	var bounds, blocks, filter, index span
	for _, section := range []*span{&bounds, &blocks, &filter, &index} {
		size, width := binary.Uvarint(rest)
		if width <= 0 || size > uint64(len(rest)-width) {
			return nil, errMalformed
		}
		*section = span{data: rest[width : width+int(size)], offset: end - len(rest) + width, size: int(size)}
		rest = rest[width+int(size):]
	}
	if index.size%indexItemSize != 0 {
		return nil, errMalformed
	}
	p.filters, p.index = [][]byte{filter.data}, splitIndex(index)
	if format == 1 { // its filter has only stat keys, and its index only search keys
		p.filters = append(p.filters, extractIndexKeys(index.data))
	}
	for c := newCursor(bounds.data); c.more(); {
		first, last, size := c.string(), c.string(), int(c.number())
		if c.failed || size < 0 || size > len(blocks.data) {
			return nil, errMalformed
		}
		p.blocks = append(p.blocks, block{first, last, span{data: blocks.data[:size], offset: blocks.offset, size: size}})
		blocks.data, blocks.offset = blocks.data[size:], blocks.offset+size
	}
	return p, nil
}
