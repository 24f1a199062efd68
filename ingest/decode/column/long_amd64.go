package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// longJob is the arguments and results of longNumbers.
type longJob struct {
	text    []byte
	bounds  []uint32
	records []scan.Record
	digits  []int64
	mark    byte

	rows int
	// shapes has each cell's number of places, with its sign in the top bit, or emptyCell.
	shapes [128]byte
}

const emptyCell = 0x7F

// lastBytes has, from each n on, the mask for the last n of 32 bytes.
var lastBytes = func() (masks [64]byte) { //nolint:unused // read by longNumbers
	for i := range masks[32:] {
		masks[32+i] = 0xFF
	}
	return masks
}()

// longNumbers reads cells of up to 32 bytes whose mark can only be decimal.
//
//go:noescape
func longNumbers(job *longJob)

// vectorDoubles goes on from row with the cells that are empty, or spell a double in
// full as programs do. It returns the row at which it stops, and the traits of those before.
func (b *Builder) vectorDoubles(c *Cells, records []scan.Record, column int, out []int64, mark byte, row int) (_ int, traits uint32) {
	if scan.Portable || b.kind != arrow.FLOAT64 {
		return row, 0
	}
	job := longJob{text: c.Text, bounds: c.Bounds[column:], mark: mark}
	for job.rows = len(job.shapes); job.rows == len(job.shapes) && row < len(records); {
		job.records, job.digits = records[row:min(row+len(job.shapes), len(records))], out[row:]
		longNumbers(&job)
		for _, shape := range job.shapes[:job.rows] {
			var word uint64
			if shape != emptyCell {
				v, ok := scalar.SpelledDouble(uint64(out[row]), -int(shape&0x7F))
				if !ok {
					return row, traits
				}
				word, traits = math.Float64bits(v)|uint64(shape>>7)<<63, showsMark
			} else if !b.nullCell(nil, row) {
				return row, traits
			}
			out[row] = int64(word)
			row++
		}
	}
	return row, traits
}
