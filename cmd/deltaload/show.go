package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/deltalog"
)

func (a *app) showCommand() *cobra.Command {
	var version *int64
	var at time.Time
	var limit uint64
	command := &cobra.Command{
		Use:   "show TABLE",
		Short: "Print a table's rows",
		Example: `  deltaload show tables/orders
  deltaload show tables/orders --version 0 --limit 0 --json`,
		Args: expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			snapshot, err := snapshotAt(ctx, args[0], version, at)
			if err != nil {
				return err
			}
			return a.printRows(ctx, snapshot, limit)
		}),
	}
	pastFlags(command, &version, &at)
	command.Flags().Uint64Var(&limit, "limit", 20, "print at most `N` rows; 0 is all")
	return command
}

func snapshotAt(ctx context.Context, location string, version *int64, at time.Time) (*deltalog.Snapshot, error) {
	table, err := deltalog.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	if !at.IsZero() {
		current, err := table.VersionAt(ctx, at)
		if err != nil {
			return nil, err
		}
		version = &current
	}
	if version == nil {
		return table.Snapshot(ctx)
	}
	return table.SnapshotAt(ctx, *version)
}

func (a *app) printRows(ctx context.Context, snapshot *deltalog.Snapshot, limit uint64) error {
	schema, err := snapshot.Metadata().Schema()
	if err != nil {
		return err
	}
	rows := display.NewRows(a.stdout, a.json, schema)
	var printed uint64
	for batch, err := range snapshot.Scan(ctx) {
		if err != nil {
			return rows.Close(err)
		}
		count := uint64(batch.NumRows())
		cut := limit > 0 && printed+count > limit
		if cut {
			count = limit - printed
		}
		if err := rows.Add(batch, int(count)); err != nil {
			return err
		}
		if printed += count; cut {
			defer a.say("(the first %d rows; --limit 0 prints all)", limit)
			break
		}
	}
	return rows.Close(nil)
}
