package ingest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/deltaload/deltaload/ingest"
)

func ExampleLoader_Copy() {
	table, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(table) }()

	ctx := context.Background()
	options := ingest.Options{Recipe: ingest.Recipe{Schema: "amount DECIMAL(10,2)"}}
	loader, err := ingest.NewLoader(ctx, filepath.Join("..", "testdata", "demo", "monday"), table, options)
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		report, err := loader.Copy(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(report.RowsLoaded, "rows loaded,", report.FilesSkipped, "files skipped")
	}
	// Output:
	// 5 rows loaded, 0 files skipped
	// 0 rows loaded, 2 files skipped
}
