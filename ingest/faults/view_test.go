package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/ingest/rewrite"
	"github.com/deltaload/deltaload/internal/storage"
)

// rowsOfFile gives each row's id. A version in a history that has ended also has the id that ended it: "3-7".
func rowsOfFile(snapshot *deltalog.Snapshot, add *deltalog.Add) (rows []string, err error) {
	for batch, err := range snapshot.ScanFile(context.Background(), add, nil) {
		if err != nil {
			return nil, err
		}
		ids, ends := batch.Schema().FieldIndices("id"), batch.Schema().FieldIndices(rewrite.EndColumn)
		for i := range int(batch.NumRows()) {
			text := batch.Column(ids[0]).ValueStr(i)
			if len(ends) > 0 && batch.Column(ends[0]).IsValid(i) {
				text += "-" + batch.Column(ends[0]).ValueStr(i)
			}
			rows = append(rows, text)
		}
	}
	return rows, nil
}

func sortRows(rows []string) []string {
	slices.SortFunc(rows, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return rows
}

// view is what a new process finds in a table.
type view struct{ rows, loads string }

const (
	unreadable  = "unreadable"
	needsRepair = "needs repair"
)

func viewOf(store storage.Store) (v view, cause error) {
	snapshot, err := deltalog.New(store).Snapshot(context.Background())
	if errors.Is(err, deltalog.ErrNoTable) {
		return view{"[]", "[]"}, nil
	} else if err != nil {
		return view{unreadable, unreadable}, err
	}
	var rows, loads []string
	for add := range snapshot.Files() {
		more, err := rowsOfFile(snapshot, add)
		rows, cause = append(rows, more...), cmp.Or(cause, err)
	}
	if v.rows = fmt.Sprint(sortRows(rows)); cause != nil {
		v.rows = unreadable
	}
	l, err := ledger.At(context.Background(), snapshot, ingest.DefaultAppID)
	if err == nil {
		err = l.AllLoads(func(load ledger.Load) bool {
			loads = append(loads, load.Name()+":"+string(load.State))
			return true
		})
	}
	if v.loads = fmt.Sprint(loads); err != nil {
		v.loads = needsRepair
	}
	return v, cmp.Or(cause, err)
}
