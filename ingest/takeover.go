package ingest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"uuid"

	"github.com/deltaload/deltaload/deltalog"
)

// ForeignLoadError means that another loader may have loaded the source's files, which a first load would repeat.
type ForeignLoadError struct {
	// Operation and Time are those of the other loader's last write.
	Operation string
	Time      time.Time
	// FileName is that of a file that is older than the write, and FileCount the number of them.
	FileName  string
	FileCount int
}

func (e *ForeignLoadError) Error() string {
	return fmt.Sprintf("the table has a %s of %s, which may have loaded the files that are older, %d in all, such as %s; "+
		"record them as loaded with `deltaload adopt SOURCE TABLE --modified-before TIME`, or load them with --load-duplicates",
		e.Operation, e.Time.Format(time.RFC3339), e.FileCount, e.FileName)
}

// foreignLoad is the last write of another file loader. Its time is zero if there is none.
type foreignLoad struct {
	operation string
	time      time.Time
	// nextVersion is the first version that has not been searched.
	nextVersion int64
}

const streamingOperation = "STREAMING UPDATE"

// planSettings sets what the ledger stores with a batch, and stops a first load that may repeat another loader's.
func (p *zonePlanner) planSettings(ctx context.Context, b *batch) error {
	settings, stored, err := p.readSettings()
	if err != nil {
		return err
	}
	b.settings, b.storedKey, b.isAdoption = &settings, stored.Mode.Key, p.isAdoption
	if b.optionsToStore, err = json.Marshal(getOptionsToStore(b.recipe.Recipe, stored)); err != nil {
		return err
	}
	if p.isAdoption || b.recipe.Mode.replacesAllRows() {
		settings.ForeignLoadTime = time.Time{}
		return nil
	}
	isFirstLoad := p.ledger.Settings() == nil && len(p.ledger.ListFormat1Roots()) == 0
	if !isFirstLoad || p.snapshot().Metadata() == nil || p.writesNoRows || len(p.files) == 0 {
		return nil
	}
	if err := p.foreignLoad.searchLog(ctx, p.snapshot()); err != nil {
		return err
	}
	settings.ForeignLoadTime = p.foreignLoad.time
	older := slices.DeleteFunc(slices.Clone(p.files), func(file found) bool { return file.Problem != nil || !file.ModTime.Before(p.foreignLoad.time) })
	if len(older) > 0 && !p.options.Force && !p.options.LoadDuplicates {
		return &ForeignLoadError{Operation: p.foreignLoad.operation, Time: p.foreignLoad.time, FileName: older[0].Name, FileCount: len(older)}
	}
	return nil
}

// searchLog searches the versions that are new since the last call.
func (f *foreignLoad) searchLog(ctx context.Context, snapshot *deltalog.Snapshot) error {
	record := func(operation string, at time.Time) {
		if at.After(f.time) {
			f.operation, f.time = operation, at.UTC()
		}
	}
	// The transaction of a Spark stream, whose ID is a UUID, outlives log cleanup.
	for appID, txn := range snapshot.Txns() {
		if _, err := uuid.Parse(appID); err == nil && txn.LastUpdated != nil {
			record(streamingOperation, time.UnixMilli(*txn.LastUpdated))
		}
	}
	if f.nextVersion > snapshot.Version() {
		return nil
	}
	for entry, err := range snapshot.Table().History(ctx, int(snapshot.Version()-f.nextVersion+1)) {
		if err != nil {
			return err
		}
		if operation := entry.Operation(); operation == "COPY INTO" || operation == streamingOperation {
			record(operation, getCommitTime(entry))
			break
		}
	}
	f.nextVersion = snapshot.Version() + 1
	return nil
}

// getCommitTime prefers the writer's own timestamp, which copying the table does not change.
func getCommitTime(entry *deltalog.Entry) time.Time {
	number, _ := entry.Info()["timestamp"].(json.Number)
	if milliseconds, err := number.Int64(); err == nil {
		return time.UnixMilli(milliseconds)
	}
	return entry.Timestamp
}
