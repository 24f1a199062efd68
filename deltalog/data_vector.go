package deltalog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const vectorMagic = 1681511377

var errDamagedVector = errors.New("its deletion vector is damaged")

// deletedRows returns the numbers of the rows that a vector, which may be nil, deletes.
func (t *Table) deletedRows(ctx context.Context, vector *DeletionVector) (*roaring64.Bitmap, error) {
	if vector == nil {
		return roaring64.New(), nil
	}
	data, err := t.vectorBytes(ctx, vector)
	if err != nil {
		return nil, err
	}
	rows, err := parseVector(data)
	if err == nil && rows.GetCardinality() != uint64(vector.Cardinality) {
		return nil, errDamagedVector
	}
	return rows, err
}

func parseVector(data []byte) (*roaring64.Bitmap, error) {
	rows := roaring64.New()
	if len(data) < 12 || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errDamagedVector
	}
	// Bucket by bucket, so that a wrong count allocates nothing.
	rest := bytes.NewReader(data[12:])
	for range binary.LittleEndian.Uint64(data[4:]) {
		var key uint32
		bucket := roaring.New()
		if err := binary.Read(rest, binary.LittleEndian, &key); err != nil {
			return nil, errDamagedVector
		}
		if _, err := bucket.ReadFrom(rest); err != nil || bucket.Validate() != nil {
			return nil, errDamagedVector
		}
		// A few bytes can stand for billions of rows, so they are not visited. No file has 2^32.
		if key != 0 {
			return nil, errDamagedVector
		}
		rows = roaring64.Roaring32AsRoaring64(bucket)
	}
	return rows, nil
}

func (t *Table) vectorBytes(ctx context.Context, vector *DeletionVector) ([]byte, error) {
	if vector.StorageType == "i" {
		return decodeZ85(vector.PathOrInlineDV)
	}
	logPath, err := vector.logPath()
	if err != nil {
		return nil, err
	}
	file, err := t.openData(ctx, logPath)
	if err != nil {
		return nil, fmt.Errorf("its deletion vector: %w", err)
	}
	defer file.Close()
	// The bitmap lies between its size and its checksum, by default after the file's version byte.
	offset, size := int64(1), int64(vector.SizeInBytes)
	if vector.Offset != nil {
		offset = int64(*vector.Offset)
	}
	if size < 0 || offset < 0 || offset+size+8 > file.Info().Size {
		return nil, errDamagedVector
	}
	framed := make([]byte, size+8)
	if _, err := io.ReadFull(io.NewSectionReader(file, offset, size+8), framed); err != nil {
		return nil, fmt.Errorf("its deletion vector: %w", err)
	}
	data := framed[4 : 4+size]
	if binary.BigEndian.Uint32(framed) != uint32(size) || binary.BigEndian.Uint32(framed[4+size:]) != crc32.ChecksumIEEE(data) {
		return nil, errDamagedVector
	}
	return data, nil
}

// keptRuns returns the start and end of each run of undeleted rows, among the next count from first.
func keptRuns(deleted roaring64.IntPeekable64, first, count int64) (runs [][2]int64, kept int64) {
	for start := int64(0); start < count; {
		end := count
		if deleted.HasNext() && deleted.PeekNext() < uint64(first+count) {
			end = int64(deleted.Next()) - first
		}
		if end > start {
			runs, kept = append(runs, [2]int64{start, end}), kept+end-start
		}
		start = end + 1
	}
	return runs, kept
}

// keepRuns works for every type, which Arrow's filter does not.
func keepRuns(column arrow.Array, runs [][2]int64) (arrow.Array, error) {
	parts := make([]arrow.Array, len(runs))
	for i, run := range runs {
		parts[i] = array.NewSlice(column, run[0], run[1])
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return array.Concatenate(parts, memory.DefaultAllocator)
}
