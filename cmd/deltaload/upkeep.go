package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
)

func (a *app) note(text string) { a.say("note: %s", text) }

func (a *app) optimizeCommand() *cobra.Command {
	options := ingest.OptimizeOptions{Partitions: map[string][]string{}, Note: a.note}
	command := &cobra.Command{
		Use:   "optimize TABLE",
		Short: "Compact small data files, or cluster the rows",
		Long: `Rewrite small data files into large ones, within each partition.

With --zorder, rewrite all files so that filters on those columns skip most of
them. No row changes, and loads may go on meanwhile. The old files stay until
vacuum deletes them.`,
		Example: `  deltaload optimize tables/orders
  deltaload optimize tables/orders --zorder customer,placed --partition day=2027-01-31`,
		Args: expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID = a.appID
			result, err := ingest.Optimize(ctx, args[0], options)
			switch {
			case err != nil:
				return err
			case a.json:
				return display.JSON(a.stdout, result)
			case result.FilesRemoved == 0:
				a.print("Found nothing to optimize; table at version %d", result.Version)
			default:
				a.print("%s %s (%s) into %s; table at version %d", tense(options.DryRun, "Rewrote", "Would rewrite"),
					display.Count(result.FilesRemoved, "data file"), humanize.Bytes(uint64(result.BytesRemoved)),
					tense(options.DryRun, "", "about ")+humanize.Comma(int64(result.FilesAdded)), result.Version)
			}
			return nil
		}),
	}
	flags := command.Flags()
	flags.Var(names(&options.ZOrder), "zorder", "cluster the rows by these `columns`")
	flags.Var(byteSize(&options.TargetSize, ingest.DefaultTargetSize), "target-size", "size of the new data files")
	flags.Var(&parsed{set: func(text string) error {
		column, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("use COLUMN=VALUE, with no value for null")
		}
		column = strings.ToLower(strings.TrimSpace(column))
		options.Partitions[column] = append(options.Partitions[column], value)
		return nil
	}}, "partition", "only the partitions with this `column=value`; may be repeated")
	flags.Var(choice(&options.Compression, "", "snappy", "zstd", "gzip", "none"), "compression",
		"Parquet codec: snappy, zstd, gzip or none (default the table's codec property, or that of the old files)")
	dryRunFlag(flags, &options.DryRun)
	return completeChoices(command)
}

func (a *app) vacuumCommand() *cobra.Command {
	options := ingest.VacuumOptions{Note: a.note}
	command := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Delete the files that no retained version needs",
		Long: `Delete the data files that no version within the retention needs, what crashes
left behind, and the garbage of the table's ledgers.

Older versions can then be neither read nor restored. Files that no commit has
named are left for at least 24 hours, as a running load may be about to.`,
		Example: `  deltaload vacuum tables/orders --dry-run
  deltaload vacuum tables/orders --retain 30d`,
		Args: expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID = a.appID
			result, err := ingest.Vacuum(ctx, args[0], options)
			if err != nil {
				return err
			}
			if a.json {
				summary := map[string]any{
					"version": result.Version, "retention_seconds": result.Retention.Seconds(),
					"files_deleted": len(result.Deleted), "bytes_deleted": result.Bytes,
				}
				if options.DryRun {
					summary["files"] = append([]string{}, result.Deleted...)
				}
				return display.JSON(a.stdout, summary)
			}
			for i := 0; options.DryRun && i < len(result.Deleted); i++ {
				a.print("%s", result.Deleted[i])
			}
			a.print("%s %s (%s), keeping the last %g hours; table at version %d", tense(options.DryRun, "Deleted", "Would delete"),
				display.Count(len(result.Deleted), "file"), humanize.Bytes(uint64(result.Bytes)), result.Retention.Hours(), result.Version)
			return nil
		}),
	}
	flags := command.Flags()
	flags.Var(optionalDuration(&options.Retain, 0), "retain", "keep the versions of this long a time (default the table's retention, or 7d)")
	flags.BoolVar(&options.AllowShortRetention, "allow-short-retention", false, "allow a --retain that is shorter than the table's retention")
	dryRunFlag(flags, &options.DryRun)
	return command
}

func (a *app) fsckCommand() *cobra.Command {
	options := ingest.FsckOptions{Note: a.note}
	command := &cobra.Command{
		Use:   "fsck TABLE",
		Short: "Drop missing or damaged data files, so that replay can load their rows again",
		Long: `Take the data files that are missing or damaged out of the table, as a new commit.

The loads whose rows they held become rolled-back, and replay brings them back.
If you have a backup of the files, put that in place instead.`,
		Example: "  deltaload fsck tables/orders && deltaload replay landing/ tables/orders",
		Args:    expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID = a.appID
			result, err := ingest.Fsck(ctx, args[0], options)
			if err != nil {
				return err
			}
			if result.RolledBack > 0 {
				a.note(ingest.RolledBackNotice(result.RolledBack))
			}
			var exitErr error
			for _, file := range result.Unreadable {
				a.say("kept: data file %q cannot be read, but is not proven to be corrupt: %s", file.Name, file.Reason)
				exitErr = errAttention
			}
			if a.json {
				return cmp.Or(display.JSON(a.stdout, result), exitErr)
			}
			for _, name := range result.Dropped {
				a.print("%s", name)
			}
			a.print("%s %s; table at version %d", tense(options.DryRun, "Dropped", "Would drop"), display.Count(len(result.Dropped), "data file"), result.Version)
			return exitErr
		}),
	}
	command.Flags().BoolVar(&options.Deep, "deep", false, "also read every data file, and drop those that are corrupt")
	dryRunFlag(command.Flags(), &options.DryRun)
	return command
}
