package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
)

type fileLine struct {
	Name         string       `json:"name"`
	Size         int64        `json:"size"`
	State        ledger.State `json:"state"`
	Rows         int64        `json:"rows"`
	RowsRejected int64        `json:"rows_rejected"`
	Version      int64        `json:"version"`
	Error        *string      `json:"error"`
	Zone         string       `json:"zone"`
	Reason       string       `json:"reason,omitempty"`
}

func (a *app) filesCommand() *cobra.Command {
	var state string
	command := &cobra.Command{
		Use:   "files TABLE",
		Short: "List the ledger, a line for each load of a file",
		Example: `  deltaload files tables/orders
  deltaload files tables/orders --state rejected --json`,
		Args: expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			list := display.NewList(a.stdout, a.json, "NAME", "SIZE>", "STATE", "ROWS>", "VERSION>", "REASON")
			visitFiles := ingest.Loads
			if state == string(ledger.StateSkipped) {
				visitFiles = ingest.VisitSkippedFiles
			}
			return list.Close(visitFiles(ctx, args[0], a.appID, func(load ledger.Load) error {
				if state != "" && string(load.State) != state {
					return nil
				}
				line := fileLine{
					Name: load.Name(), Size: load.Size, State: load.State, Rows: load.Rows, RowsRejected: load.SkippedRows,
					Version: load.Version(), Zone: load.Root(), Reason: load.Detail,
				}
				if load.State == ledger.StateRejected {
					line.Error = &load.Detail
				}
				return list.Add(line, func() []string {
					return []string{line.Name, fmt.Sprint(line.Size), string(line.State), fmt.Sprint(line.Rows), fmt.Sprint(line.Version), load.Detail}
				})
			}))
		}),
	}
	command.Flags().Var(choice(&state, "", append(slices.Clip(states), string(ledger.StateSkipped))...),
		"state", "only those that are loaded, rejected, rolled-back or unloaded; or skipped, for the files whose content needed no load")
	return completeChoices(command)
}

func (a *app) rejectsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rejects TABLE",
		Short:   "List the rows that --on-error skip-row left out",
		Example: "  deltaload rejects tables/orders --json",
		Args:    expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			list := display.NewList(a.stdout, a.json, "FILE", "LINE>", "COLUMN", "REASON", "RAW")
			return list.Close(ingest.SkippedRows(ctx, args[0], a.appID, func(row ingest.SkippedRow) error {
				return list.Add(row, func() []string {
					return []string{row.File, fmt.Sprint(row.Line), orDash(row.Column), row.Reason, display.Clip(row.Raw)}
				})
			}))
		}),
	}
}
