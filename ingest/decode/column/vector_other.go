//go:build !amd64

package column

import "github.com/deltaload/deltaload/ingest/decode/scan"

func (*Builder) vectorCells(*Cells, []scan.Record, int, []int64, byte, uint32) (int, uint32) {
	return 0, 0
}

func (*Builder) vectorTexts(*Cells, []scan.Record, int) int { return 0 }

func (*Builder) vectorDoubles(_ *Cells, _ []scan.Record, _ int, _ []int64, _ byte, row int) (int, uint32) {
	return row, 0
}
