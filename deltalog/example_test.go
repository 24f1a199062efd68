package deltalog_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/deltalog"
)

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Create a table with two rows, and read them back.
func Example() {
	ctx, folder := context.Background(), orExit(os.MkdirTemp("", "items"))
	defer func() { _ = os.RemoveAll(folder) }()
	schema := orExit(deltalog.ParseDDL("id BIGINT NOT NULL, item STRING"))
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"id":1,"item":"rope"},{"id":2}]`))
	if err != nil {
		log.Fatal(err)
	}

	table := orExit(deltalog.Open(ctx, folder))
	meta := orExit(deltalog.NewMetadata(schema, nil, nil))
	writer := orExit(table.NewDataWriter(ctx, meta, deltalog.DataOptions{}))
	lane := writer.NewLane()
	if err := errors.Join(lane.Write(rows), lane.Close()); err != nil {
		log.Fatal(err)
	}
	if err := table.Empty().Commit(ctx, deltalog.Commit{Operation: "WRITE", Metadata: meta, Adds: orExit(writer.Close())}); err != nil {
		log.Fatal(err)
	}

	for batch, err := range orExit(table.Snapshot(ctx)).Scan(ctx) {
		fmt.Println(orExit(batch, err).Columns())
	}
	// Output: [[1 2] ["rope" (null)]]
}
