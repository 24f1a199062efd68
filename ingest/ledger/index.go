package ledger

import (
	"encoding/binary"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// Key is a 32-bit digest by which entries are found without their path.
type Key uint32

// Key returns the key of the content, or prefix, that has this hash.
func (h Hash) Key() Key { return Key(binary.LittleEndian.Uint32(h[:])) }

// MakeFileIDKey returns the key of the entries that have fileID.
func MakeFileIDKey(fileID uint64) Key { return Key(fileID >> 32) }

// MakeStatKey returns the key that a size and a modification time have in the filter.
func MakeStatKey(size, modTime int64) Key {
	var stat [16]byte
	binary.LittleEndian.PutUint64(stat[:], uint64(size))
	binary.LittleEndian.PutUint64(stat[8:], uint64(modTime))
	return Key(xxh3.Hash(stat[:]))
}

// AppendIndexKeys appends the keys under which the index lists the entry.
func (e *Entry) AppendIndexKeys(keys []Key) []Key {
	if e.Kind != Loaded && e.Kind != Skipped {
		return keys
	}
	if e.Content.SearchKey != 0 {
		keys = append(keys, e.Content.SearchKey, e.Content.Hash.Key())
	}
	if e.FileID != 0 {
		keys = append(keys, MakeFileIDKey(e.FileID))
	}
	return keys
}

// appendFilterKeys appends the keys that the entry has in the filter of its part.
func (e *Entry) appendFilterKeys(keys []Key) []Key {
	if e.Kind != Loaded && e.Kind != Skipped {
		return keys
	}
	if e.Content.SearchKey != 0 {
		keys = append(keys, e.Content.SearchKey)
	}
	return append(keys, MakeStatKey(e.Size, e.ModTime))
}

// Index searches some of a ledger's entries by key. It is valid until the ledger changes.
type Index []*part

// SelectIndex returns the index of the parts that have an entry with one of keys as its search key or stat key.
// It reads nothing, and is empty for nearly every new file.
func (l *Ledger) SelectIndex(keys ...Key) (index Index) {
	for _, p := range l.parts {
		if slices.ContainsFunc(keys, p.filterContains) {
			index = append(index, p)
		}
	}
	return index
}

// Visit calls visit for the Loaded and Skipped entries that have key, in newer parts first, until visit returns false.
// The entry is only valid during the call, in which the ledger must not be used.
func (index Index) Visit(key Key, visit func(*Entry) bool) error {
	for _, p := range slices.Backward(index) {
		if hasMore, err := p.visitByKey(key, visit); err != nil || !hasMore {
			return err
		}
	}
	return nil
}

// VisitSince calls visit for the entries that commits after marker have made, until visit returns false.
func (l *Ledger) VisitSince(marker int64, visit func(*Entry) bool) error {
	newer := slices.DeleteFunc(slices.Clone(l.parts), func(p *part) bool { return p.getMaxMarker() <= marker })
	return walk(newer, func(e *Entry) bool { return e.Marker <= marker || visit(e) })
}

// getMaxMarker returns the marker in the part's name, which none of its entries exceeds.
func (p *part) getMaxMarker() int64 {
	_, name, _ := strings.Cut(p.name, "/")
	digits, _, _ := strings.Cut(name, "-")
	marker, _ := strconv.ParseInt(digits, 10, 64)
	return marker
}

func (p *part) filterContains(key Key) bool {
	for _, filter := range p.filters {
		getKey := func(i int) Key { return Key(binary.LittleEndian.Uint32(filter[i*keySize:])) }
		count := len(filter) / keySize
		if i := sort.Search(count, func(i int) bool { return getKey(i) >= key }); i < count && getKey(i) == key {
			return true
		}
	}
	return false
}

// indexPage is a range of a part's index: sorted items, each a key above a block number.
type indexPage struct {
	lastKey Key
	span
}

func getIndexItem(data []byte, i int) (key Key, blockNumber int) {
	item := binary.LittleEndian.Uint64(data[i*indexItemSize:])
	return Key(item >> 32), int(uint32(item))
}

// splitIndex divides an index into pages, so that a lookup in an evicted part reads little.
func splitIndex(index span) (pages []indexPage) {
	const itemsPerPage = 512
	for data := range slices.Chunk(index.data, itemsPerPage*indexItemSize) {
		lastKey, _ := getIndexItem(data, len(data)/indexItemSize-1)
		pages = append(pages, indexPage{lastKey, span{data: data, offset: index.offset, size: len(data)}})
		index.offset += len(data)
	}
	return pages
}

// extractIndexKeys returns the keys of an index in the layout of a filter.
func extractIndexKeys(index []byte) []byte {
	filter := make([]byte, 0, len(index)/indexItemSize*keySize)
	for i := range len(index) / indexItemSize {
		key, _ := getIndexItem(index, i)
		filter = binary.LittleEndian.AppendUint32(filter, uint32(key))
	}
	return filter
}

func (p *part) visitByKey(key Key, visit func(*Entry) bool) (hasMore bool, err error) {
	var buffer []byte
	var keys []Key
	first := sort.Search(len(p.index), func(i int) bool { return p.index[i].lastKey >= key })
	for pageNumber := first; pageNumber < len(p.index); pageNumber++ {
		page, err := p.bytesOf(&p.index[pageNumber].span, &buffer)
		if err != nil {
			return false, err
		}
		for i := range len(page) / indexItemSize {
			itemKey, blockNumber := getIndexItem(page, i)
			switch {
			case itemKey < key:
				continue
			case itemKey > key:
				return true, nil
			case blockNumber >= len(p.blocks):
				return false, damaged(p.name, errMalformed)
			}
			entries, err := p.recent.decode(p, blockNumber)
			if err != nil {
				return false, err
			}
			for j := range entries {
				keys = entries[j].AppendIndexKeys(keys[:0])
				if slices.Contains(keys, key) && !visit(&entries[j]) {
					return false, nil
				}
			}
		}
	}
	return true, nil
}
