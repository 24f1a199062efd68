// Command fill adds made-up loads to a table's ledger, far sooner than real files could.
//
//	fill TABLE ZONE COUNT
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: fill TABLE ZONE COUNT")
	}
	count, err := strconv.Atoi(os.Args[3])
	if err == nil {
		err = fill(context.Background(), os.Args[1], os.Args[2]+"/", count)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func fill(ctx context.Context, location, zone string, count int) error {
	table, err := deltalog.Open(ctx, location)
	if err != nil {
		return err
	}
	l, err := ledger.Open(ctx, table, ingest.DefaultAppID)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	for first := 0; first < count; first += ingest.DefaultCommitFiles {
		record := ledger.Record{Zone: zone}
		for number := first; number < min(first+ingest.DefaultCommitFiles, count); number++ {
			// Random names spread every run over the whole range, which is the worst case for lookups.
			name := fmt.Sprintf("%016x.csv", random.Uint64())
			size, moment := 1000+random.Int64N(100_000), 1_767_225_600e9+int64(number)*1e9+random.Int64N(1e9)
			hash := ledger.Hash(xxh3.HashString128(name).Bytes())
			// A file of this size has a prefix hash for its first record and about six more.
			prefixHashes := make([]byte, 0, 32)
			for range 4 {
				prefixHashes = binary.LittleEndian.AppendUint64(prefixHashes, random.Uint64())
			}
			record.Entries = append(record.Entries, ledger.Entry{
				Path: zone + name, NameStart: len(zone), Kind: ledger.Loaded, Size: size, End: size, Rows: size / 100,
				ModTime: moment, Revision: uint64(moment), Hash: hash, FileID: random.Uint64(), RowsRead: size / 100,
				Content: ledger.Content{Size: size, Hash: hash, SearchKey: ledger.Key(random.Uint32()), PrefixHashes: string(prefixHashes)},
			})
		}
		if err := l.Commit(ctx, record, deltalog.Commit{Operation: "WRITE", BlindAppend: true}); err != nil {
			return err
		}
	}
	return l.Snapshot().Checkpoint(ctx)
}
