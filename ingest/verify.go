package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// The states of a Finding, besides those of the ledger and the Outcomes.
const (
	StateIgnored    = "ignored"
	StateNotLoaded  = "not-loaded"
	StateChanged    = "changed"
	StateGone       = "gone"
	StateUnverified = "unverified"
	StatePartlyLost = "partly-lost"
	StateTombstones = "tombstones-missing"
	StateDataLost   = "data-file-damaged"
	StateUnreadable = "data-file-unreadable"
	StateLedger     = "ledger-damaged"
	StateUnbalanced = "rows-differ"
)

// Finding is a file that is not simply loaded, or a fault of the table.
type Finding struct {
	// Name is within the zone, or for a fault of the table within that.
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason"`
	// Gap is set if zone, ledger and table disagree, and somebody has to act.
	Gap bool `json:"gap"`
}

// Verification accounts for a zone, its ledger and its table.
type Verification struct {
	Version int64 `json:"version"`
	// FilesLoaded counts the files in the zone whose rows are in the table.
	FilesLoaded int `json:"files_loaded"`
	DataFiles   int `json:"data_files"`
	// RowsLoaded is the ledger's count, and RowsInTable is nil where statistics are missing.
	RowsLoaded  int64  `json:"rows_loaded"`
	RowsInTable *int64 `json:"rows_in_table"`
	// RowsRejected counts the rows that loaded files had to leave out.
	RowsRejected int64 `json:"rows_rejected"`
	// RowsBalance is nil if rows have been changed since they were loaded, so that the counts cannot be compared.
	RowsBalance *bool `json:"rows_balance"`
	// NotCompared says what the verification could not compare.
	NotCompared []string  `json:"not_compared"`
	Gaps        int       `json:"gaps"`
	Findings    []Finding `json:"findings"`
}

func (v *Verification) add(name, state, reason string, gap bool) {
	if v.Findings = append(v.Findings, Finding{name, state, reason, gap}); gap {
		v.Gaps++
	}
}

// Verify reconciles zone, ledger and table, and changes nothing. If deep is
// set, it also hashes every loaded source and decodes every data file.
func (l *Loader) Verify(ctx context.Context, deep bool) (*Verification, error) {
	if l.options.Force || l.clears() {
		return nil, &UsageError{errors.New("a verification cannot be forced, or clear files away")}
	}
	v := &verifier{Loader: l, deep: deep, Verification: &Verification{Findings: []Finding{}}}
	if err := l.openZone(ctx); err != nil {
		return nil, err
	}
	// The zone comes first, so that what a running watch loads meanwhile is in the ledger.
	files, err := l.discover(ctx, "", scout{ignored: func(name, reason string) { v.add(name, StateIgnored, reason, false) }})
	if err != nil {
		return nil, err
	}
	var snapshot *deltalog.Snapshot
	fault := l.sync(ctx)
	if err = fault; fault == nil {
		snapshot, err = l.snapshot(), l.mustExist()
	} else if needsRepair(fault) {
		snapshot, err = deltalog.New(l.store).Snapshot(ctx)
	}
	if err == nil {
		err = v.checkData(ctx, snapshot)
	}
	if err != nil {
		return nil, err
	}
	if err = fault; err == nil {
		err = v.checkLedger(ctx)
	}
	if err == nil {
		err = v.checkZone(ctx, files)
	}
	if needsRepair(err) {
		v.add(ledger.Root, StateLedger, err.Error(), true)
	} else if err != nil {
		return nil, err
	}
	v.listUncompared()
	slices.SortStableFunc(v.Findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.State, b.State), strings.Compare(a.Name, b.Name))
	})
	return v.Verification, nil
}

type verifier struct {
	*Loader
	*Verification
	deep         bool
	histories    *plan.Histories
	adoptedCount int
}

func (v *verifier) listUncompared() {
	v.NotCompared = []string{}
	add := func(isUncompared bool, description string) {
		if isUncompared {
			v.NotCompared = append(v.NotCompared, description)
		}
	}
	add(v.RowsBalance == nil, "the row counts, since rows or data files have been changed after their loads")
	add(v.RowsInTable == nil, "the table's row count, since data files lack statistics")
	add(v.adoptedCount > 0, fmt.Sprintf("the rows of adopted files (%d), which another loader wrote", v.adoptedCount))
	if v.RowsBalance != nil && *v.RowsBalance && v.RowsInTable != nil {
		add(*v.RowsInTable > v.RowsLoaded, fmt.Sprintf("the rows of other writers (%d)", *v.RowsInTable-v.RowsLoaded))
	}
}

func (v *verifier) checkData(ctx context.Context, snapshot *deltalog.Snapshot) error {
	v.Version, v.DataFiles = snapshot.Version(), snapshot.NumFiles()
	if rows, known := snapshot.Rows(); known {
		v.RowsInTable = &rows
	}
	faults, err := snapshot.CheckFiles(ctx, v.deep)
	for _, fault := range faults {
		state := StateUnreadable
		if fault.Lost() {
			state = StateDataLost
		}
		v.add(fault.Name(), state, fault.Err.Error(), true)
	}
	return err
}

func (v *verifier) checkLedger(ctx context.Context) error {
	if err := v.ledger.Check(); err != nil {
		return err
	}
	markers, fault, err := v.ledger.Unspared(ctx)
	if err != nil {
		return err
	}
	if fault != nil {
		v.add(ledger.Root, StateLedger, fmt.Sprintf("%v (commits without a second copy: %d)", fault, len(markers)), true)
	}
	tombstones, err := v.ledger.Tombstones()
	if err != nil {
		return err
	}
	for _, name := range tombstones {
		name = v.ledger.Dir() + "/" + name
		if _, err := v.store.Stat(ctx, name); errors.Is(err, storage.ErrNotExist) {
			v.add(name, StateTombstones, "it holds the keys that merges have deleted, and the next merge needs it", true)
		} else if err != nil {
			return err
		}
	}
	tallies, err := v.ledger.Balance()
	for _, tally := range tallies {
		name := fmt.Sprint("version ", tally.Version)
		if tally.Version < 0 {
			name, v.RowsBalance = "all versions", new(tally.Loaded == tally.Stored)
		}
		if tally.Loaded != tally.Stored {
			v.add(name, StateUnbalanced, fmt.Sprintf("%d rows were loaded, and their data files hold %d", tally.Loaded, tally.Stored), true)
		}
	}
	return err
}
