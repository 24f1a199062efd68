package rewrite

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// keyRange bounds some encoded keys. The zero value is empty.
type keyRange struct{ least, greatest []byte }

func (r *keyRange) extend(key []byte) {
	if r.least == nil || bytes.Compare(key, r.least) < 0 {
		r.least = append(r.least[:0], key...)
	}
	if bytes.Compare(key, r.greatest) > 0 {
		r.greatest = append(r.greatest[:0], key...)
	}
}

func (r keyRange) overlaps(other keyRange) bool {
	return bytes.Compare(r.least, other.greatest) <= 0 && bytes.Compare(other.least, r.greatest) <= 0
}

// hasMatchingKey reports whether a row group has one of the pool's keys. If the merge has several shares,
// it remembers the group's range of keys, so that shares outside that range do not read the group again.
func (p *eventPool) hasMatchingKey(ctx context.Context, g group) (matches bool, _ error) {
	g.file.mutex.Lock()
	stored, isKnown := g.file.keyRanges[g.number]
	g.file.mutex.Unlock()
	if isKnown && !stored.overlaps(p.keyRange) {
		return false, nil
	}
	measures := !isKnown && p.isSplit
	var key []byte
	err := p.read(ctx, g, arrow.NewSchema(p.key.fields, nil), func(batch arrow.RecordBatch, _ int) error {
		if !matches {
			p.index.match(batch, func(int, int) { matches = true })
		}
		encode := p.key.encoder(batch)
		for row := 0; measures && row < int(batch.NumRows()); row++ {
			key = encode(key[:0], row)
			stored.extend(key)
		}
		return nil
	})
	if err == nil && measures {
		g.file.mutex.Lock()
		defer g.file.mutex.Unlock()
		if g.file.keyRanges == nil {
			g.file.keyRanges = map[int]keyRange{}
		}
		g.file.keyRanges[g.number] = stored
	}
	return matches, err
}
