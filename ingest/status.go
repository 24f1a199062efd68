package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// Status sums up any Delta table, and what one application has loaded into it.
type Status struct {
	Version   int64 `json:"version"`
	DataFiles int   `json:"data_files"`
	Bytes     int64 `json:"bytes"`
	// Rows is nil where statistics are missing.
	Rows             *int64           `json:"rows"`
	PartitionColumns []string         `json:"partition_columns"`
	Transactions     map[string]int64 `json:"transactions"`
	// Files counts the ledger's loads by state.
	Files        map[ledger.State]int `json:"files"`
	RowsRejected int64                `json:"rows_rejected"`
	// Unverified names the loaded files that a rollback may have taken out unseen.
	Unverified []string `json:"unverified"`
	// LedgerFault is set if the ledger needs a repair.
	LedgerFault *ledger.RepairNeededError `json:"-"`
	// Unwritable says why deltaload cannot load into the table, if so.
	Unwritable string `json:"unwritable,omitempty"`
}

// StatusOf reads a table's status.
func StatusOf(ctx context.Context, location, appID string) (*Status, error) {
	table, err := deltalog.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	status := &Status{
		Version: snapshot.Version(), DataFiles: snapshot.NumFiles(),
		PartitionColumns: append([]string{}, snapshot.Metadata().PartitionColumns...),
		Transactions:     map[string]int64{}, Files: map[ledger.State]int{}, Unverified: []string{},
	}
	if rows, known := snapshot.Rows(); known {
		status.Rows = &rows
	}
	for add := range snapshot.Files() {
		status.Bytes += add.Size
	}
	for _, txn := range snapshot.Txns() {
		status.Transactions[txn.AppID] = txn.Version
	}
	if err := snapshot.CheckWritable(); err != nil {
		status.Unwritable = err.Error()
	}
	l, err := ledger.At(ctx, snapshot, cmp.Or(appID, DefaultAppID))
	if err == nil {
		err = status.countLoads(l)
	}
	if fault, faulty := errors.AsType[*ledger.RepairNeededError](err); faulty {
		status.LedgerFault, err = fault, nil
	}
	return status, err
}

func (s *Status) countLoads(l *ledger.Ledger) error {
	unverified, err := l.Unverified()
	if err != nil {
		return err
	}
	return l.AllLoads(func(load ledger.Load) bool {
		if s.Files[load.State]++; load.State == ledger.StateLoaded {
			s.RowsRejected += load.SkippedRows
			if unverified[load.Marker] {
				s.Unverified = append(s.Unverified, load.Name())
			}
		}
		return true
	})
}

// Loads visits each load of a file in a table's ledger, in the order of their paths.
func Loads(ctx context.Context, location, appID string, visit func(ledger.Load) error) error {
	t, err := openTable(ctx, location, appID)
	if err != nil {
		return err
	}
	walkErr := t.ledger.AllLoads(func(load ledger.Load) bool {
		err = visit(load)
		return err == nil
	})
	return cmp.Or(walkErr, err)
}

// VisitSkippedFiles visits each revision of a file that was skipped because of its content, in the order of their paths.
func VisitSkippedFiles(ctx context.Context, location, appID string, visit func(ledger.Load) error) error {
	t, err := openTable(ctx, location, appID)
	if err != nil {
		return err
	}
	walkErr := t.ledger.Histories(func(history []ledger.Entry) bool {
		for i := 0; i < len(history) && err == nil; i++ {
			if e := history[i]; e.Kind == ledger.Skipped && e.Reason != ledger.ReasonLinkTarget {
				err = visit(ledger.Load{Entry: e, State: ledger.StateSkipped})
			}
		}
		return err == nil
	})
	return cmp.Or(walkErr, err)
}
