package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
)

func (a *app) adoptCommand() *cobra.Command {
	var options ingest.Options
	var column string
	command := &cobra.Command{
		Use:   "adopt SOURCE TABLE",
		Short: "Record files as loaded, to take over from another loader",
		Long: `Record files as loaded without writing their rows, because another loader has.

Without --modified-before, --from-column or --include, it adopts every file. It
also confirms the selected loads that verify calls unverified.`,
		Example: `  deltaload adopt landing/ tables/orders --modified-before 2027-01-31T14:00:00Z
  deltaload adopt landing/ tables/orders --from-column source_file --dry-run`,
		Args: expects("SOURCE", "TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID, options.Hooks.Note = a.appID, func(note string) { a.say("note: %s", note) }
			loader, err := ingest.NewLoader(ctx, args[0], args[1], options)
			if err != nil {
				return err
			}
			report, err := loader.Adopt(ctx, column)
			a.sayAttention(report)
			if err == nil {
				err = a.printAdoption(report, options.DryRun)
			}
			if err == nil && report.Count(ingest.Waiting) > 0 {
				err = errAttention // a later load would repeat their rows
			}
			if err != nil {
				return err
			}
			return verdict(report)
		}),
	}
	command.Flags().StringVar(&column, "from-column", "", "only the files whose path or name this `column` of the table holds")
	dryRunFlag(command.Flags(), &options.DryRun)
	loadFlags(command.Flags(), &options)
	return completeChoices(command)
}

func (a *app) printAdoption(report *ingest.Report, isDryRun bool) error {
	if a.json {
		return display.JSON(a.stdout, struct {
			Version      *int64        `json:"version"`
			FilesAdopted int           `json:"files_adopted"`
			FilesSkipped int           `json:"files_skipped"`
			Attention    []fileProblem `json:"attention,omitempty"`
			DryRun       bool          `json:"dry_run,omitempty"`
		}{report.Version, report.FilesLoaded, report.FilesSkipped, resultOf(report, false).Attention, isDryRun})
	}
	a.print("%s %s; %s in the ledger already; table at version %d", tense(isDryRun, "Adopted", "Would adopt"),
		display.Count(report.FilesLoaded, "file"), display.Count(report.FilesSkipped, "file"), *report.Version)
	return nil
}
