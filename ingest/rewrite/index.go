package rewrite

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/deltalog"
)

// span is a place in an arena.
type span struct{ start, end uint32 }

// arena holds many short values without a pointer to each.
type arena []byte

func (a *arena) add(encode encoder, row int) span {
	start := len(*a)
	*a = encode(*a, row)
	return span{uint32(start), uint32(len(*a))}
}

// replace reuses an old value's place if the new one fits there.
func (a *arena) replace(old span, value []byte) span {
	if len(value) > len(a.at(old)) {
		old.start, *a = uint32(len(*a)), append(*a, value...)
	}
	return span{old.start, old.start + uint32(copy((*a)[old.start:], value))}
}

func (a arena) at(s span) []byte { return a[s.start:s.end] }

// keyIndex numbers distinct keys from 0. Once it is filled, any goroutine may search it.
type keyIndex struct {
	columns
	text arena
	keys []span
	// tags has a byte of the hash for each slot in use. Most searches miss, and read nothing else.
	tags    []byte
	numbers []int32
	// values holds, by column, where the keys' values are in text.
	values [][]span
}

// newKeyIndex makes room for the expected keys at once, since growing takes as long as filling.
func newKeyIndex(key columns, expected int) *keyIndex {
	x := &keyIndex{columns: key, keys: make([]span, 0, expected), values: make([][]span, len(key.fields))}
	for i := range x.values {
		x.values[i] = make([]span, 0, expected)
	}
	x.resize(4 << bits.Len(uint(expected)))
	return x
}

func (x *keyIndex) resize(slots int) {
	x.tags, x.numbers = make([]byte, slots), make([]int32, slots)
	for number, key := range x.keys {
		slot, tag := x.seek(x.text.at(key))
		x.tags[slot], x.numbers[slot] = tag, int32(number)
	}
}

// seek returns a key's slot, or the free one where it belongs.
func (x *keyIndex) seek(key []byte) (slot int, tag byte) {
	hash, mask := xxh3.Hash(key), len(x.tags)-1
	tag = byte(hash>>56) | 1
	for slot = int(hash) & mask; x.tags[slot] != 0; slot = (slot + 1) & mask {
		if x.tags[slot] == tag && bytes.Equal(x.text.at(x.keys[x.numbers[slot]]), key) {
			break
		}
	}
	return slot, tag
}

// add visits each row of a batch with the number of its key.
func (x *keyIndex) add(batch arrow.RecordBatch, visit func(row, number int)) {
	parts := x.encoders(batch)
	whole := encodeTogether(parts)
	for row := range int(batch.NumRows()) {
		key := x.text.add(whole, row)
		slot, tag := x.seek(x.text.at(key))
		if x.tags[slot] != 0 {
			x.text = x.text[:key.start]
			visit(row, int(x.numbers[slot]))
			continue
		}
		x.tags[slot], x.numbers[slot] = tag, int32(len(x.keys))
		if x.keys = append(x.keys, key); 4*len(x.keys) > len(x.tags) {
			x.resize(2 * len(x.tags))
		}
		for i, part := range parts {
			if len(parts) > 1 {
				key = x.text.add(part, row)
			}
			x.values[i] = append(x.values[i], key)
		}
		visit(row, len(x.keys)-1)
	}
}

// match visits the rows of a batch whose keys are in the index.
func (x *keyIndex) match(batch arrow.RecordBatch, visit func(row, number int)) {
	encode := x.encoder(batch)
	var key []byte
	for row := range int(batch.NumRows()) {
		key = encode(key[:0], row)
		if slot, _ := x.seek(key); x.tags[slot] != 0 {
			visit(row, int(x.numbers[slot]))
		}
	}
}

// candidates returns the files that may hold one of the keys, as far as the log tells.
func (r *Rewrite) candidates(x *keyIndex) []*file {
	if len(x.keys) == 0 {
		return nil
	}
	var exact, rough []func(*deltalog.Add) bool
	for i, field := range x.fields {
		bounds := r.boundsOf(field, x.partition[i])
		values := x.values[i]
		order := func(a, b span) int { return bytes.Compare(x.text.at(a), x.text.at(b)) }
		if len(r.files) > 0 {
			slices.SortFunc(values, order)
		}
		exact = append(exact, func(add *deltalog.Add) bool {
			lower, upper := bounds(add)
			at, _ := slices.BinarySearchFunc(values, lower, func(s span, bound []byte) int { return bytes.Compare(x.text.at(s), bound) })
			return at < len(values) && (upper == nil || bytes.Compare(x.text.at(values[at]), upper) <= 0)
		})
		// The index is gone by the time of the commit, so conflicts are judged by the extremes.
		least, greatest := bytes.Clone(x.text.at(slices.MinFunc(values, order))), bytes.Clone(x.text.at(slices.MaxFunc(values, order)))
		rough = append(rough, func(add *deltalog.Add) bool {
			lower, upper := bounds(add)
			return bytes.Compare(lower, greatest) <= 0 && (upper == nil || bytes.Compare(least, upper) <= 0)
		})
	}
	r.concerns = append(r.concerns, allOf(rough))
	return r.choose(allOf(exact))
}

func allOf(conditions []func(*deltalog.Add) bool) func(*deltalog.Add) bool {
	return func(add *deltalog.Add) bool {
		return !slices.ContainsFunc(conditions, func(holds func(*deltalog.Add) bool) bool { return !holds(add) })
	}
}

// boundsOf looks up a column's encoded bounds in files of the table as it stands. nil is no bound.
func (r *Rewrite) boundsOf(field arrow.Field, partition bool) func(*deltalog.Add) (lower, upper []byte) {
	unknown := func(*deltalog.Add) (lower, upper []byte) { return nil, nil }
	at := position(r.stored.Fields(), field.Name)
	// A wider type may sort differently.
	if at < 0 || r.snapshot.Metadata() == nil || !partition && !arrow.TypeEqual(r.stored.Field(at).Type, field.Type) {
		return unknown
	}
	bounds, err := r.snapshot.Metadata().Bounds(field.Name)
	if err != nil {
		return unknown
	}
	return r.encodeBounds(bounds, field, partition)
}

func (r *Rewrite) encodeBounds(bounds deltalog.ColumnBounds, field arrow.Field, partition bool) func(*deltalog.Add) (lower, upper []byte) {
	encode := func(bound arrow.Array) []byte {
		if bound == nil {
			return nil
		}
		bound, err := conform(bound, field.Type, field.Name, r.options.Zone)
		if err != nil {
			return nil
		}
		return encodeColumn(bound, partition)(nil, 0)
	}
	return func(add *deltalog.Add) ([]byte, []byte) {
		lower, upper := bounds.Of(add)
		return encode(lower), encode(upper)
	}
}
