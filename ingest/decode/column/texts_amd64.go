package column

import (
	"slices"

	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// textJob is the arguments and results of copyTexts.
type textJob struct {
	text    []byte
	bounds  []uint32
	records []scan.Record
	offsets []int32
	// out and nulls are appended to, within their capacity.
	out      []byte
	nulls    []int32
	firstRow int
	quote    byte

	rows int
}

//go:noescape
func copyTexts(job *textJob)

// vectorTexts appends the leading cells that have no quote within them, for as
// long as there is room, and returns their count. The offsets must have room for all.
func (b *Builder) vectorTexts(c *Cells, records []scan.Record, column int) int {
	if scan.Portable || !b.Nullable || c.Quote == 0 {
		return 0
	}
	job := textJob{
		text: c.Text, bounds: c.Bounds[column:], records: records, offsets: b.offsets[b.n+1:][:len(records)],
		out: b.text, nulls: slices.Grow(b.nulls, len(records)), firstRow: b.n, quote: c.Quote,
	}
	copyTexts(&job)
	b.text, b.nulls = job.out, job.nulls
	return job.rows
}
