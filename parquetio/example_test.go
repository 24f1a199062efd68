package parquetio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/parquetio"
)

type inMemory struct{ bytes.Buffer }

func (*inMemory) Commit(parquetio.Summary) error { return nil }
func (*inMemory) Abort()                         {}

// Write a file to memory, and read it back.
func Example() {
	ctx, file := context.Background(), &inMemory{}
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	ids := array.NewInt64Builder(memory.DefaultAllocator)
	ids.AppendValues([]int64{1, 2, 3}, nil)

	writer, err := parquetio.NewWriter(ctx, schema, parquetio.Options{}, func(int) (parquetio.Output, error) { return file, nil })
	if err != nil {
		log.Fatal(err)
	}
	lane := writer.NewLane()
	if err := errors.Join(lane.Write([]arrow.Array{ids.NewArray()}, nil), lane.Close(), writer.Close()); err != nil {
		log.Fatal(err)
	}

	reader, err := parquetio.OpenReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range reader.Batches(ctx, nil) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Column(0))
	}
	// Output: [1 2 3]
}
