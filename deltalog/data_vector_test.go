package deltalog

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func vectorOf(rows *roaring.Bitmap) []byte {
	head := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, vectorMagic), 1)
	return slices.Concat(head, make([]byte, 4), sure(rows.ToBytes()))
}

func TestVectorOfBillionsOfRowsIsNotVisited(t *testing.T) {
	all := roaring.New()
	all.AddRange(0, 1<<32)
	same(t, "rows", sure(parseVector(vectorOf(all))).GetCardinality(), 1<<32)
}

func FuzzDeletionVector(f *testing.F) {
	runs := roaring.BitmapOf(1, 70_000)
	f.Add(vectorOf(runs))
	runs.AddRange(10, 500)
	runs.RunOptimize()
	f.Add(vectorOf(runs))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := parseVector(data)
		if err != nil {
			same(t, "damage", errors.Is(err, errDamagedVector), true)
			return
		}
		const count = 1000
		if _, kept := keptRuns(rows.Iterator(), 0, count); uint64(count-kept) != rows.Rank(count-1) {
			t.Errorf("%d rows are kept, with %d deleted", kept, rows.Rank(count-1))
		}
	})
}
