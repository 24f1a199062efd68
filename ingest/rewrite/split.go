package rewrite

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// More shares at once would cut batches into crumbs.
	maxShares  = 32
	partSample = 32
)

// split divides a share by ranges of keys, which keeps clustered changes
// together. It returns nil if they all have one key.
func (m merge) split(ctx context.Context, s share, count int) ([]share, error) {
	limits, err := m.limits(ctx, s, min(count, maxShares))
	if err != nil || len(limits) == 0 {
		return nil, err
	}
	divided := make([][]part, len(s.parts))
	err = m.each(ctx, len(s.parts), func(w *worker, i int) (err error) {
		divided[i], err = m.divide(w, s.parts[i], limits)
		return err
	})
	shares := make([]share, len(limits)+1)
	for _, parts := range divided {
		for i, p := range parts {
			if p.rows > 0 {
				shares[i].add(p)
			}
		}
	}
	return shares, err
}

// divide returns what each share gets of a part. One that goes to a single share is not stored again.
func (c *Changes) divide(w *worker, p part, limits [][]byte) ([]part, error) {
	batch, err := c.spool.get(p.brief, &w.spooled)
	if err != nil {
		return nil, err
	}
	encode, rows, parts := c.key.encoder(batch), make([]runs, len(limits)+1), make([]part, len(limits)+1)
	var key []byte
	for row := range p.rows {
		key = encode(key[:0], row)
		at, _ := slices.BinarySearchFunc(limits, key, bytes.Compare)
		rows[at].add(row)
	}
	if only := slices.IndexFunc(rows, func(r runs) bool { return r.rows() == p.rows }); only >= 0 {
		parts[only] = p
		return parts, nil
	}
	batch, err = c.spool.get(p.whole, &w.spooled)
	for i := 0; i < len(parts) && err == nil; i++ {
		if len(rows[i]) > 0 {
			var picked arrow.RecordBatch
			if picked, err = w.pick(batch, rows[i]); err == nil {
				parts[i], err = c.store(picked)
			}
		}
	}
	return parts, err
}

// limits returns the last key of each share but the last. No share is empty.
func (c *Changes) limits(ctx context.Context, s share, count int) (limits [][]byte, err error) {
	var sample [][]byte
	var key []byte
	var keys keyRange
	err = c.readBriefs(ctx, s, func(_ int, batch arrow.RecordBatch) {
		encode, step := c.key.encoder(batch), int(batch.NumRows())/partSample+1
		for row := range int(batch.NumRows()) {
			if key = encode(key[:0], row); row%step == 0 {
				sample = append(sample, bytes.Clone(key))
			}
			keys.extend(key)
		}
	})
	least, greatest := keys.least, keys.greatest
	if err != nil || bytes.Equal(least, greatest) {
		return nil, err
	}
	slices.SortFunc(sample, bytes.Compare)
	for i := 1; i < count; i++ {
		if limit := sample[i*len(sample)/count]; !bytes.Equal(limit, greatest) {
			limits = append(limits, limit)
		}
	}
	if len(limits) == 0 {
		at, _ := slices.BinarySearchFunc(sample, greatest, bytes.Compare)
		limits = append([][]byte{least}, sample[max(at-1, 0):at]...)
	}
	return slices.CompactFunc(limits, bytes.Equal), nil
}
