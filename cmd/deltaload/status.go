package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
)

var states = []string{
	string(ledger.StateLoaded), string(ledger.StateRejected), string(ledger.StateRolledBack), string(ledger.StateUnloaded),
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status TABLE",
		Short:   "Show a table's version, totals, and what needs attention",
		Example: "  deltaload status tables/orders",
		Args:    expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			status, err := ingest.StatusOf(ctx, args[0], a.appID)
			if err != nil {
				return err
			}
			if a.json {
				return display.JSON(a.stdout, struct {
					*ingest.Status
					Attention []string `json:"attention"`
				}{status, a.attentionOf(status)})
			}
			return a.printStatus(status)
		}),
	}
}

func (a *app) printStatus(status *ingest.Status) error {
	rows := "unknown (statistics are missing)"
	if status.Rows != nil {
		rows = humanize.Comma(*status.Rows)
	}
	var loads, markers []string
	for _, state := range states {
		if count := status.Files[ledger.State(state)]; count > 0 {
			loads = append(loads, humanize.Comma(int64(count))+" "+state)
		}
	}
	for _, appID := range slices.Sorted(maps.Keys(status.Transactions)) {
		markers = append(markers, fmt.Sprintf("%s=%d", appID, status.Transactions[appID]))
	}
	table := display.NewTable(a.stdout)
	table.Row("Version", fmt.Sprint(status.Version))
	table.Row("Rows", rows)
	table.Row("Data files", fmt.Sprintf("%s (%s)", humanize.Comma(int64(status.DataFiles)), humanize.Bytes(uint64(status.Bytes))))
	table.Row("Partitioned by", orDash(strings.Join(status.PartitionColumns, ", ")))
	table.Row("Markers", orDash(strings.Join(markers, ", ")))
	table.Row("Source files", orDash(strings.Join(loads, ", ")))
	for _, line := range a.attentionOf(status) {
		table.Row("Attention", line)
	}
	return table.Flush()
}

func (a *app) attentionOf(status *ingest.Status) []string {
	lines := []string{}
	if status.LedgerFault != nil {
		lines = append(lines, explain(status.LedgerFault, a.table, a.appID))
	}
	if status.Unwritable != "" {
		lines = append(lines, status.Unwritable)
	}
	if count := status.Files[ledger.StateRejected]; count > 0 {
		lines = append(lines, display.Count(count, "file")+" rejected; see why with `deltaload files TABLE --state rejected`")
	}
	if status.RowsRejected > 0 {
		lines = append(lines, display.Count(status.RowsRejected, "row")+" left out; list them with `deltaload rejects TABLE`")
	}
	if count := status.Files[ledger.StateRolledBack]; count > 0 {
		lines = append(lines, ingest.RolledBackNotice(count))
	}
	if count := len(status.Unverified); count > 0 {
		const named = 10
		lines = append(lines, fmt.Sprintf("%s unverified, as log clean-up may have hidden a restore (--json names all): %s; "+
			"if their rows are gone, load them with `deltaload copy --force`",
			display.Count(count, "file"), strings.Join(status.Unverified[:min(count, named)], ", ")))
	}
	return lines
}
