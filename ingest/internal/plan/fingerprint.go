package plan

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/ledger"
)

const (
	// hashedLineCount is the number of leading lines among which the first record is expected.
	hashedLineCount = 24
	// firstBlockSize is the length of the shortest of the prefixes whose lengths double.
	firstBlockSize = 1 << 10
	// smallContentSize is the size below which the hashes of all leading lines are stored.
	smallContentSize = 4 << 10
)

// searchLineNumbers are the lines whose ends, besides the doubling prefixes, can give a search key.
var searchLineNumbers = [...]int{1, 2, 4, 8}

type lineEnd struct {
	offset int64
	key    ledger.Key
}

// Digest holds the hashes of a byte stream and of some of its prefixes.
type Digest struct {
	Size int64
	Hash ledger.Hash

	lines    []lineEnd
	blocks   []ledger.Key // of the first 1, 2, 4... KiB
	prefixes map[int64]ledger.Hash
	lastByte byte
}

// HasPrefix reports whether the first size bytes have the given hash. size must be the stream's, or a requested offset.
func (d *Digest) HasPrefix(size int64, hash ledger.Hash) bool {
	prefix, isKnown := d.prefixes[size]
	return size == d.Size && hash == d.Hash || isKnown && prefix == hash
}

// Hasher computes a Digest from the bytes that are written to it.
type Hasher struct {
	digest Digest
	// state is nil after Finish.
	state   *xxh3.Hasher
	offsets []int64
}

var hashStates = sync.Pool{New: func() any { return xxh3.New() }}

// NewHasher returns a Hasher that also records the hash of the prefix that ends at each of offsets.
func NewHasher(offsets []int64) *Hasher {
	h := &Hasher{state: hashStates.Get().(*xxh3.Hasher), digest: Digest{lines: make([]lineEnd, 0, hashedLineCount), blocks: make([]ledger.Key, 0, 8)}}
	if len(offsets) > 0 {
		h.offsets = slices.Compact(slices.Sorted(slices.Values(offsets)))
		h.digest.prefixes = make(map[int64]ledger.Hash, len(h.offsets))
	}
	h.recordRequestedPrefixes()
	return h
}

func (h *Hasher) computeHash() ledger.Hash { return h.state.Sum128().Bytes() }

func (h *Hasher) recordRequestedPrefixes() {
	for ; len(h.offsets) > 0 && h.offsets[0] <= h.digest.Size; h.offsets = h.offsets[1:] {
		h.digest.prefixes[h.digest.Size] = h.computeHash()
	}
}

// Write never fails.
func (h *Hasher) Write(data []byte) (int, error) {
	d := &h.digest
	for rest := data; len(rest) > 0; {
		blockEnd := int64(firstBlockSize) << len(d.blocks)
		size := min(int64(len(rest)), blockEnd-d.Size)
		if len(h.offsets) > 0 {
			size = min(size, h.offsets[0]-d.Size)
		}
		newline := -1
		if len(d.lines) < hashedLineCount {
			newline = bytes.IndexByte(rest[:size], '\n')
		}
		if newline >= 0 {
			size = int64(newline) + 1
		}
		_, _ = h.state.Write(rest[:size])
		d.Size, d.lastByte, rest = d.Size+size, rest[size-1], rest[size:]
		if newline >= 0 {
			d.lines = append(d.lines, lineEnd{d.Size, h.computeHash().Key()})
		}
		if d.Size == blockEnd {
			d.blocks = append(d.blocks, h.computeHash().Key())
		}
		h.recordRequestedPrefixes()
	}
	return len(data), nil
}

// Finish returns the digest of what has been written. No more bytes may be written afterwards.
func (h *Hasher) Finish() *Digest {
	if h.state != nil {
		h.digest.Hash = h.computeHash()
		h.state.Reset()
		hashStates.Put(h.state)
		h.state = nil
	}
	return &h.digest
}

// Fingerprint identifies a file. For a file that is not compressed, Stored and Content are the same.
type Fingerprint struct {
	Stored *Digest
	// Content is that of the decompressed bytes. It is nil if they cannot be decompressed.
	Content *Digest
}

var readBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// checkedReader ends with its context, and keeps the error of its source apart from those of decompression.
type checkedReader struct {
	ctx    context.Context
	source io.Reader
	err    error
}

func (r *checkedReader) Read(p []byte) (n int, err error) {
	if err = r.ctx.Err(); err == nil {
		n, err = r.source.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// ReadFingerprint reads a file to its end. name gives its compression, and offsets the prefixes to hash.
func ReadFingerprint(ctx context.Context, name string, file io.Reader, offsets []int64) (*Fingerprint, error) {
	buffer := readBuffers.Get().(*[256 << 10]byte)
	defer readBuffers.Put(buffer)
	source, stored := &checkedReader{ctx: ctx, source: file}, NewHasher(offsets)
	fingerprint := &Fingerprint{}
	isCompressed := decode.IsCompressed(name)
	if isCompressed {
		content, release, err := decode.Decompress(name, io.TeeReader(source, stored))
		hasher := NewHasher(offsets)
		if err == nil {
			_, err = io.CopyBuffer(hasher, &checkedReader{ctx: ctx, source: content}, buffer[:])
		}
		release()
		if err == nil {
			fingerprint.Content = hasher.Finish()
		}
	}
	if source.err == nil {
		_, _ = io.CopyBuffer(stored, source, buffer[:]) // source keeps the error
	}
	if fingerprint.Stored = stored.Finish(); !isCompressed {
		fingerprint.Content = fingerprint.Stored
	}
	return fingerprint, source.err
}

// DescribeContent returns what the ledger stores of the content. firstRecordLine counts from 1, and is
// 0 if a truncated copy would not parse. Content without records is not searchable.
func (f *Fingerprint) DescribeContent(hasRecords bool, firstRecordLine int64) ledger.Content {
	d := f.Content
	if d == nil {
		return ledger.Content{Size: f.Stored.Size, Hash: f.Stored.Hash}
	}
	content := ledger.Content{Size: d.Size, Hash: d.Hash}
	if !hasRecords {
		return content
	}
	content.SearchKey = d.getSearchKey()
	if line := min(firstRecordLine, hashedLineCount); line > 0 && line <= int64(len(d.lines)) {
		encoded := binary.AppendUvarint(make([]byte, 0, 128), uint64(d.lines[line-1].offset))
		encoded = binary.LittleEndian.AppendUint32(encoded, uint32(d.lines[line-1].key))
		for _, key := range d.blocks {
			encoded = binary.LittleEndian.AppendUint32(encoded, uint32(key))
		}
		// In small content the doubling prefixes are too far apart to tell a changed record from a missing one.
		for i := int(line); i < len(d.lines) && d.Size < smallContentSize; i++ {
			encoded = binary.LittleEndian.AppendUint32(encoded, uint32(d.lines[i].key))
		}
		content.PrefixHashes = string(encoded)
	}
	return content
}

// getSearchKey returns the key of the longest prefix for which any longer content also has a key.
func (d *Digest) getSearchKey() ledger.Key {
	if len(d.lines) < 2 {
		return d.Hash.Key() // the first line alone may be a header, which all files share
	}
	var longest lineEnd
	for _, number := range searchLineNumbers {
		if number <= len(d.lines) {
			longest = d.lines[number-1]
		}
	}
	if last := len(d.blocks) - 1; last >= 0 && firstBlockSize<<last > longest.offset {
		return d.blocks[last]
	}
	return longest.key
}

// listSearchKeys returns the search keys of every content that the file equals or extends.
func (f *Fingerprint) listSearchKeys() []ledger.Key {
	d := f.Content
	if d == nil {
		return []ledger.Key{f.Stored.Hash.Key()}
	}
	keys := append(make([]ledger.Key, 0, 2+len(searchLineNumbers)+len(d.blocks)), d.Hash.Key())
	if d != f.Stored {
		keys = append(keys, f.Stored.Hash.Key())
	}
	for _, number := range searchLineNumbers {
		if number <= len(d.lines) {
			keys = append(keys, d.lines[number-1].key)
		}
	}
	return append(keys, d.blocks...)
}

// selectDigest returns the digest that an entry's Content can be compared with, or nil.
func (f *Fingerprint) selectDigest(e *ledger.Entry) *Digest {
	if e.IsFormat1 && decode.IsCompressed(e.Path) {
		return f.Stored
	}
	return f.Content
}

// lacksPrefixHash reports whether the file has to be read again before it can be compared with an entry.
func (f *Fingerprint) lacksPrefixHash(e *ledger.Entry) bool {
	d := f.selectDigest(e)
	if d == nil || e.Content.Size >= d.Size || e.Content.SearchKey == 0 {
		return false
	}
	_, isKnown := d.prefixes[e.Content.Size]
	isKeyOfPrefix := e.Content.SearchKey != e.Content.Hash.Key()
	return !isKnown && (!isKeyOfPrefix || slices.Contains(f.listSearchKeys(), e.Content.SearchKey))
}

// Compare returns the relation of the file to the content of an entry: Equal, Extends, Truncated, Incomplete or Unrelated.
func (f *Fingerprint) Compare(e *ledger.Entry) Relation {
	d := f.selectDigest(e)
	switch {
	case f.Stored.Size == e.Size && f.Stored.Hash == e.Hash:
		return Equal
	case d == nil:
		return Unrelated
	case d.Size < e.Content.Size:
		return d.compareShorter(&e.Content)
	case !d.HasPrefix(e.Content.Size, e.Content.Hash):
		return Unrelated
	case d.Size == e.Content.Size:
		return Equal
	}
	return Extends
}

// StartsWith reports whether the file equals or extends the content of an entry.
func (f *Fingerprint) StartsWith(e *ledger.Entry) bool {
	relation := f.Compare(e)
	return relation == Equal || relation == Extends
}

// compareShorter returns Truncated if the stream matches each of the encoded prefix hashes of a longer one that fits in it.
func (d *Digest) compareShorter(longer *ledger.Content) Relation {
	const keySize = 4
	prefixHashes := longer.PrefixHashes
	firstRecordEnd, width := binary.Uvarint([]byte(prefixHashes))
	if width <= 0 || len(prefixHashes)-width < keySize {
		return Unrelated
	}
	endsWithinRecord := len(d.lines) > 0 && d.lastByte != '\n' && d.lastByte != '\r' && d.lastByte != 0
	if d.Size < int64(firstRecordEnd) && endsWithinRecord {
		return Incomplete
	}
	var keys []ledger.Key
	for encoded := []byte(prefixHashes[width:]); len(encoded) >= keySize; encoded = encoded[keySize:] {
		keys = append(keys, ledger.Key(binary.LittleEndian.Uint32(encoded)))
	}
	blockCount := min(bits.Len64(uint64(longer.Size/firstBlockSize)), len(keys)-1)
	blocks, laterLines := keys[1:1+blockCount], keys[1+blockCount:]
	firstRecord := slices.Index(d.lines, lineEnd{int64(firstRecordEnd), keys[0]})
	if firstRecord < 0 || len(d.blocks) > len(blocks) || !slices.Equal(d.blocks, blocks[:len(d.blocks)]) {
		return Unrelated
	}
	for i, line := range d.lines[firstRecord+1:] {
		if i < len(laterLines) && line.key != laterLines[i] {
			return Unrelated
		}
	}
	return Truncated
}
