package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
)

// tense words a result for a real run or for a dry one.
func tense(dryRun bool, did, would string) string {
	if dryRun {
		return would
	}
	return did
}

func (a *app) restoreCommand() *cobra.Command {
	options := ingest.RestoreOptions{Note: a.note}
	command := &cobra.Command{
		Use:   "restore TABLE",
		Short: "Take a table back to an earlier version",
		Long: `Take a table back to an earlier version, as a new commit.

The files that were loaded since become rolled-back: copy and watch leave them
alone, and replay loads them again.`,
		Example: `  deltaload restore tables/orders --version 0 --dry-run
  deltaload restore tables/orders --timestamp 2027-01-31T14:00:00Z`,
		Args: expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID = a.appID
			result, err := ingest.Restore(ctx, args[0], options)
			if err != nil {
				return err
			}
			if result.RolledBack > 0 && !options.DryRun {
				a.say("note: %s", ingest.RolledBackNotice(result.RolledBack))
			}
			if a.json {
				return display.JSON(a.stdout, result)
			}
			a.print("%s version %d (%s back, %d out; %s rolled back); table at version %d",
				tense(options.DryRun, "Restored", "Would restore"), result.RestoredVersion, display.Count(result.DataFilesRestored, "data file"),
				result.DataFilesRemoved, display.Count(result.RolledBack, "source file"), result.Version)
			return nil
		}),
	}
	pastFlags(command, &options.Version, &options.Time)
	command.MarkFlagsOneRequired("version", "timestamp")
	dryRunFlag(command.Flags(), &options.DryRun)
	return command
}

func (a *app) unloadCommand() *cobra.Command {
	options := ingest.UnloadOptions{Note: a.note}
	command := &cobra.Command{
		Use:   "unload TABLE --include GLOB",
		Short: "Take files' rows out, or dismiss rolled-back or rejected files",
		Long: `Take the rows of loaded files out of the table, and dismiss rolled-back or
rejected files, so that no copy or replay loads them again.

Rows are found by the --source-column that they were loaded with.`,
		Example: "  deltaload unload tables/orders --include bad.csv",
		Args:    expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if options.AppID = a.appID; len(options.Include) == 0 {
				return usagef("unload needs --include, to say which files")
			}
			result, err := ingest.Unload(ctx, args[0], options)
			if err != nil {
				return err
			}
			if len(result.Unloaded) == 0 && len(result.Kept) > 0 && !errors.Is(result.Kept[0].Reason, ingest.ErrOnlyLoadedFiles) {
				return result.Kept[0].Reason
			}
			var verdict error
			for _, kept := range result.Kept {
				if a.say("note: %s", kept.Reason); !kept.Dismissed {
					verdict = errAttention
				}
			}
			if a.json {
				summary := map[string]any{"version": result.Version, "files_unloaded": len(result.Unloaded), "rows_unloaded": result.Rows}
				return cmp.Or(display.JSON(a.stdout, summary), verdict)
			}
			a.print("%s %s (%s); table at version %d", tense(options.DryRun, "Unloaded", "Would unload"),
				display.Count(len(result.Unloaded), "file"), display.Count(result.Rows, "row"), result.Version)
			return verdict
		}),
	}
	command.Flags().BoolVar(&options.KeepRows, "keep-rows", false, "only dismiss rolled-back and rejected loads, and take no rows out")
	selectionFlags(command.Flags(), &options.Selection)
	dryRunFlag(command.Flags(), &options.DryRun)
	return command
}

func (a *app) repairCommand() *cobra.Command {
	var options ingest.RepairOptions
	command := &cobra.Command{
		Use:   "repair TABLE",
		Short: "Mend a damaged ledger, an expired marker or a clone",
		Long: `Mend a ledger that is damaged, whose marker has expired, or that a clone lacks.

It rebuilds the ledger from the objects that are left and the spare copies in
the log, and changes no rows. A sound ledger is left alone.`,
		Example: `  deltaload repair tables/orders
  deltaload repair tables/orders_clone --from tables/orders`,
		Args: expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID = a.appID
			result, err := ingest.Repair(ctx, args[0], options)
			if err != nil {
				return err
			}
			if result.Fault != "" {
				a.say("found: %s", result.Fault)
			}
			if result.Repaired && !result.LostBefore.IsZero() {
				a.say("note: some entries are lost for good, so unknown files older than %s will be rejected rather than risk doubling them",
					result.LostBefore.Format(time.RFC3339))
			}
			if a.json {
				return display.JSON(a.stdout, result)
			}
			verb := "Found nothing to repair in"
			if result.Repaired {
				verb = tense(options.DryRun, "Repaired", "Would repair")
			}
			a.print("%s the ledger (%s); table at version %d", verb, display.Count(result.Loads, "file"), result.Version)
			return nil
		}),
	}
	command.Flags().StringVar(&options.From, "from", "", "take the ledger of the `table` that this one is a clone of")
	command.Flags().Var(optionalVersion(&options.FromVersion), "from-version", "the `version` that was cloned (default as the log says)")
	command.Flags().BoolVar(&options.Reset, "reset", false, "start an empty ledger, so that every file in the zone loads again")
	command.MarkFlagsMutuallyExclusive("from", "reset")
	dryRunFlag(command.Flags(), &options.DryRun)
	return command
}
