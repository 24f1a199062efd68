package column

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// numberForm is how to read digits of one length with a mark in one place.
type numberForm struct {
	shuffle [16]byte // moves the digits to the right, without the mark
	divisor float64
	// zeroTraits stands for traits if the first digit is 0.
	traits, zeroTraits uint32
}

// numberForms is indexed by the length and the mark's place, which is the length if there is none.
var numberForms [17][17]numberForm

func init() {
	for size := range numberForms {
		for mark := range size + 1 {
			f, places := &numberForms[size][mark], max(size-mark-1, 0)
			for i := range f.shuffle {
				f.shuffle[i] = 0x80
			}
			for digit := range mark + places {
				f.shuffle[16-mark-places+digit] = byte(digit + int(boolWord(digit >= mark)))
			}
			f.divisor, f.traits, f.zeroTraits = math.Pow10(places), traitsOf(mark, places, false), traitsOf(mark, places, true)
			if mark >= 10 {
				f.traits |= tenDigits
			}
			if mark == 0 || mark == size-1 || mark+places > 15 {
				f.traits = notPlain
			}
			if f.traits == notPlain || mark > 1 {
				f.zeroTraits = notPlain
			}
		}
	}
}

// numberJob is the arguments and results of the vector loops, which go on from rows.
type numberJob struct {
	text    []byte
	bounds  []uint32
	records []scan.Record
	out     []int64
	// nulls is appended to, within its capacity.
	nulls    []int32
	firstRow int
	refused  uint32
	mark     byte
	floats   bool

	rows   int
	traits uint32
}

// vectorNumbers reads cells of up to 15 digits, one at a time.
//
//go:noescape
func vectorNumbers(job *numberJob)

// shortNumbers reads cells of up to 8 bytes, four at a time.
//
//go:noescape
func shortNumbers(job *numberJob)

// setLanes lists the set bits of each number of four bits.
var setLanes = [16][4]int32{ //nolint:unused // read by shortNumbers
	{}, {0}, {1}, {0, 1}, {2}, {0, 2}, {1, 2}, {0, 1, 2},
	{3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3},
}

var powersOfTen = [8]uint32{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7} //nolint:unused // read by shortNumbers

// vectorCells fills out from the leading cells that are empty, or plain numbers
// without the refused traits. It returns their count and their traits.
func (b *Builder) vectorCells(c *Cells, records []scan.Record, column int, out []int64, mark byte, refused uint32) (int, uint32) {
	switch {
	case scan.Portable:
		return 0, 0
	case b.kind == arrow.INT32:
		refused |= tenDigits
	case b.kind != arrow.INT64 && b.kind != arrow.FLOAT64:
		return 0, 0
	}
	job := numberJob{
		text: c.Text, bounds: c.Bounds[column:], records: records, out: out, firstRow: b.n,
		refused: refused | notPlain, mark: mark, floats: b.kind == arrow.FLOAT64,
	}
	if b.Nullable {
		b.nulls = slices.Grow(b.nulls, len(records))
		job.nulls = b.nulls
	}
	if shortNumbers(&job); job.rows < len(records) {
		vectorNumbers(&job)
	}
	b.nulls = b.nulls[:len(job.nulls)]
	return job.rows, job.traits
}

// notPlain is the trait of digits that the vector loop leaves to others.
const notPlain = 1 << 31
