package column

import (
	"encoding/binary"
	"math/bits"

	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// member is a key as a file spells it, and the builder that it means, if any.
type member struct {
	name    string
	builder *Builder
	// next is the member that followed this one last time.
	next *member
	// lead is the key with its quotes and colon, as words and their masks. It is
	// size bytes long, or 0 if the key is too long or has escapes.
	lead, mask [3]uint64
	size       int
	// reported says that the key is in Hollow already.
	reported bool
}

func newMember(name string, builder *Builder) *member {
	m := &member{name: name, builder: builder}
	var lead, mask [24]byte
	if spelled := `"` + name[:min(len(name), len(lead))] + `":`; len(spelled) <= len(lead) && scan.PlainEnd(append([]byte(spelled), lead[:]...), 1) == len(name)+1 {
		m.size = copy(lead[:], spelled)
	}
	for i := range m.size {
		mask[i] = 0xFF
	}
	for i := range m.lead {
		m.lead[i], m.mask[i] = binary.LittleEndian.Uint64(lead[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
	if m.size == 0 {
		m.lead[0] = 1 // matches nothing
	}
	return m
}

func (m *member) leads(text *[24]byte) bool {
	return (binary.LittleEndian.Uint64(text[:])&m.mask[0]^m.lead[0])|
		(binary.LittleEndian.Uint64(text[8:])&m.mask[1]^m.lead[1])|
		(binary.LittleEndian.Uint64(text[16:])&m.mask[2]^m.lead[2]) == 0
}

// keyCache maps a struct's keys to its children. A guess from the last record's
// order comes first, then a table that needs no string hashing, then a map.
type keyCache struct {
	start  member
	recent []*member
	all    map[string]*member
}

// maxCachedKeys bounds the memory that a file with ever new keys can take.
const maxCachedKeys = 4 * scan.MaxColumns

// lookUp returns the member whose key is at i, and the offset of its value.
func (d *JSON) lookUp(b *Builder, i int) (*member, int) {
	cache := &b.keys
	if cache.all == nil || len(cache.all) > maxCachedKeys {
		*cache = keyCache{recent: make([]*member, 8<<bits.Len(uint(len(b.Children)))), all: map[string]*member{}}
	}
	size := d.stops.Next(i+1) - i
	w := binary.LittleEndian.Uint64(d.text[i:]) & (1<<(8*uint(min(size, 8))) - 1)
	if size > 8 {
		w += bits.RotateLeft64(binary.LittleEndian.Uint64(d.text[i+size-8:]), 29)
	}
	slot := &cache.recent[w*0x9E3779B97F4A7C15>>40&uint64(len(cache.recent)-1)]
	if m := *slot; m != nil && m.leads((*[24]byte)(d.text[i:])) {
		return m, scan.Space(d.text, i+m.size)
	}
	key, i := d.readKey(i)
	if i < 0 {
		return nil, i
	}
	if len(key) > scan.MaxName { // no column has it, and it is not worth remembering
		return newMember(string(key), nil), i
	}
	m := cache.all[string(key)]
	if m == nil {
		m = newMember(string(key), nil)
		if child := b.Find(m.name); child >= 0 {
			m.builder = b.Children[child]
		}
		cache.all[m.name] = m
	}
	*slot = m
	return m, i
}

func (d *JSON) object(b *Builder, i, depth int) int {
	text, filled, last := d.text, 0, &b.keys.start
	i, more := scan.Open(text, i, '}')
	for more {
		m := last.next
		if m != nil && m.leads((*[24]byte)(text[i:])) {
			i = scan.Space(text, i+m.size)
		} else if m, i = d.lookUp(b, i); i < 0 {
			return i
		} else {
			last.next = m
		}
		last = m
		if child := m.builder; child != nil && child.n == b.n && !child.Reserved {
			child.Touched = true
			filled++
			i = d.value(child, i, depth+1)
		} else {
			i = d.stray(b, m, i, depth+1)
		}
		if i < 0 {
			return i
		}
		if text[i] == ',' && text[i+1] == '"' {
			i++
		} else {
			i, more = scan.Next(text, i, '}')
		}
	}
	if i < 0 {
		return d.malformed(^i)
	}
	if filled < len(b.Children) && !d.fill(b, i-1) {
		return -1
	}
	b.n++
	return i
}

// fill appends to the children that the object, which closes at end, did not name.
func (d *JSON) fill(b *Builder, end int) bool {
	for _, child := range b.Children {
		switch {
		case child.n > b.n || child.Reserved:
		case child.Default == nil && child.Fallback == nil && child.Nullable && !child.Optional:
			child.AppendNull()
		default:
			if misfit := child.AppendAbsent(); misfit != Fits && child.Inferred {
				child.AppendNull()
				d.Widen = true
			} else if misfit != Fits {
				d.Problem = Problem{misfit, child.Path, child.Field, string(child.Default), end}
				return false
			}
		}
	}
	return true
}

// maxHollow bounds the keys that are reported as left out.
const maxHollow = 100

// stray handles the value at i of a key that is unknown, repeated or reserved.
func (d *JSON) stray(b *Builder, m *member, i, depth int) int {
	end := d.skip(i, depth)
	switch {
	case end < 0:
	case m.builder != nil && m.builder.Reserved:
		d.Problem = Problem{Misfit: Reserved, Path: m.builder.Path, At: i}
		return -1
	case m.builder != nil:
		if !d.misfit(Problem{Repeated, Join(b.Path, m.name), nil, string(d.text[i:end]), i}, true, end) {
			return -1
		}
	case d.NewKeys == Ignore:
	case d.NewKeys == Rescue:
		d.Rescued.AddJSON(Join(b.Path, m.name), d.text[i:end])
	case !d.skipper.Solid:
		if d.NewKeys == Add && d.Hollow != nil && len(m.name) <= scan.MaxName && len(d.Hollow) < maxHollow && !m.reported {
			d.Hollow[Join(b.Path, Clean(m.name))], m.reported = true, true
		}
	case d.NewKeys == Add:
		d.Widen = true
	default:
		d.Problem = Problem{Misfit: Unknown, Path: Join(b.Path, m.name), At: i}
		return -1
	}
	return end
}
