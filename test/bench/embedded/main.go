// Command embedded loads a zone through the Go API: embedded SOURCE TABLE. It
// prints the rows and, as the benchmark's peers do, the seconds since its start-up.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/deltaload/deltaload/ingest"
)

func main() {
	ctx, start := context.Background(), time.Now()
	loader, err := ingest.NewLoader(ctx, os.Args[1], os.Args[2], ingest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	report, err := loader.Copy(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.RowsLoaded, time.Since(start).Seconds())
}
