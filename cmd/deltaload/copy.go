package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
)

func (a *app) copyCommand() *cobra.Command {
	var given pipeline
	var configPath string
	command := &cobra.Command{
		Use:   "copy SOURCE TABLE",
		Short: "Load the files that are new, and exit",
		Long: `Load the files that are new, creating the table if need be, and exit.

SOURCE is a directory, one file, or a quoted glob: * stays within a folder, and
** crosses folders. A bad file is rejected whole while the others load.`,
		Example: `  deltaload copy landing/ tables/orders
  deltaload copy 'landing/**/*.csv.gz' tables/orders --partition-by country
  deltaload copy landing/ tables/orders --schema 'amount DECIMAL(10,2)' --dry-run
  deltaload copy --config deltaload.yaml`,
	}
	command.RunE = a.action(func(ctx context.Context, _ []string) error {
		pipelines, _, err := a.pipelinesOf(command, configPath, given)
		if err != nil {
			return err
		}
		return a.copyAll(ctx, pipelines)
	})
	dryRunFlag(command.Flags(), &given.options.DryRun)
	command.Flags().BoolVar(&given.options.Force, "force", false, "load the selected files again, whatever the ledger says")
	command.Flags().BoolVar(&given.options.AllowMissing, "allow-missing", false, "let a rebuild drop the rows of archived or deleted files that are gone")
	configFlag(command.Flags(), &configPath)
	loadFlags(command.Flags(), &given.options)
	return completeChoices(command)
}

func (a *app) replayCommand() *cobra.Command {
	var options ingest.Options
	var period ingest.Period
	command := &cobra.Command{
		Use:   "replay SOURCE TABLE",
		Short: "Load rolled-back files again, once",
		Long: `Load again, once, the files whose rows a restore took out of the table.

Files load in their original order, with the options of their first load unless
others are given. A file that is missing or altered is named, and gives exit 3.`,
		Example: `  deltaload replay landing/ tables/orders --dry-run
  deltaload replay landing/ tables/orders --exclude bad.csv`,
		Args: expects("SOURCE", "TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID, options.Budget = a.appID, newBudget()
			return a.loadOnce(ctx, pipeline{source: args[0], table: args[1], options: options}, func(l *ingest.Loader, ctx context.Context) (*ingest.Report, error) {
				return l.Replay(ctx, period)
			})
		}),
	}
	dryRunFlag(command.Flags(), &options.DryRun)
	command.Flags().Var(moment(&period.Since), "since", "only files first loaded at or after this `time`")
	command.Flags().Var(moment(&period.Until), "until", "only files first loaded at or before this `time`")
	loadFlags(command.Flags(), &options)
	return completeChoices(command)
}

type loadFunc func(*ingest.Loader, context.Context) (*ingest.Report, error)

func (a *app) loadOnce(ctx context.Context, p pipeline, load loadFunc) error {
	start, options := time.Now(), p.options
	progress := display.NewProgress(a.stderr)
	notes := &fileNotes{progress: progress}
	options.Hooks = ingest.Hooks{File: notes.add, Note: func(note string) { progress.Line("note: %s", note) }}
	loader, err := ingest.NewLoader(ctx, p.source, p.table, options)
	if err != nil {
		return err
	}
	stop := progress.Follow(loader.Progress)
	report, err := load(loader, ctx)
	stop()
	notes.finish()
	a.sayAttention(report)
	if err != nil {
		if report.FilesLoaded > 0 && !options.DryRun {
			a.say("%s committed before the failure", display.Count(report.FilesLoaded, "file"))
		}
		return err
	}
	if err := a.printReport(p, report, time.Since(start)); err != nil {
		return err
	}
	return verdict(report)
}

func verdict(report *ingest.Report) error {
	if failed := report.Count(ingest.Failed); failed > 0 {
		return fmt.Errorf("%s could not be read or cleared away, and will be tried again by the next run", display.Count(failed, "file"))
	}
	if report.Count(ingest.Rejected)+report.Count(ingest.Missing)+report.Count(ingest.Skipped) > 0 || report.RowsRejected > 0 {
		return errAttention
	}
	return nil
}

// fileNotes prints what was decided about files, but not thousands of times.
type fileNotes struct {
	progress *display.Progress
	count    int
}

const maxFileNotes = 20

func (n *fileNotes) add(file ingest.FileResult) {
	for _, note := range file.Notes {
		if n.count++; n.count <= maxFileNotes {
			n.progress.Line("note: %s", withName(file.Name, note))
		}
	}
}

func (n *fileNotes) finish() {
	if n.count > maxFileNotes {
		n.progress.Line("note: and %d more notes about files", n.count-maxFileNotes)
	}
}

func withName(name, text string) string {
	if strings.HasPrefix(text, name+":") {
		return text
	}
	return name + ": " + text
}

func (a *app) sayAttention(report *ingest.Report) {
	for _, file := range report.Attention {
		a.say("%s: %s", file.Outcome, withName(file.Name, file.Reason))
	}
	if report.RolledBack > 0 {
		a.say("note: %s", ingest.RolledBackNotice(report.RolledBack))
	}
}

// loadResult is the --json form of a report.
type loadResult struct {
	Pipeline        string              `json:"pipeline,omitempty"`
	Version         *int64              `json:"version"`
	FilesLoaded     int                 `json:"files_loaded"`
	FilesSkipped    int                 `json:"files_skipped"`
	FilesRejected   int                 `json:"files_rejected"`
	FilesWaiting    int                 `json:"files_waiting"`
	FilesFailed     int                 `json:"files_failed"`
	FilesMissing    int                 `json:"files_missing"`
	FilesRolledBack int                 `json:"files_rolled_back"`
	RowsLoaded      int64               `json:"rows_loaded"`
	RowsRejected    int64               `json:"rows_rejected"`
	Attention       []fileProblem       `json:"attention,omitempty"`
	DryRun          bool                `json:"dry_run,omitempty"`
	Schema          []column            `json:"schema,omitempty"`
	Replaced        []replacedPartition `json:"replaced,omitempty"`
}

type fileProblem struct {
	Name    string         `json:"name"`
	Outcome ingest.Outcome `json:"outcome"`
	Reason  string         `json:"reason"`
}

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
}

func columnsOf(schema *arrow.Schema) (columns []column) {
	if schema != nil {
		for _, field := range schema.Fields() {
			columns = append(columns, column{field.Name, deltalog.TypeName(field.Type), field.Nullable})
		}
	}
	return columns
}

func resultOf(report *ingest.Report, dryRun bool) loadResult {
	result := loadResult{
		Version: report.Version, FilesLoaded: report.FilesLoaded, FilesSkipped: report.FilesSkipped,
		FilesRejected: report.Count(ingest.Rejected), FilesWaiting: report.Count(ingest.Waiting),
		FilesFailed: report.Count(ingest.Failed), FilesMissing: report.Count(ingest.Missing),
		FilesRolledBack: report.RolledBack, RowsLoaded: report.RowsLoaded, RowsRejected: report.RowsRejected, DryRun: dryRun,
	}
	for _, file := range report.Attention {
		result.Attention = append(result.Attention, fileProblem{file.Name, file.Outcome, file.Reason})
	}
	if dryRun {
		result.Schema, result.Replaced = columnsOf(report.Schema), listReplacedPartitions(report)
	}
	return result
}

func (a *app) printReport(p pipeline, report *ingest.Report, took time.Duration) error {
	result := resultOf(report, p.options.DryRun)
	result.Pipeline = p.name
	if a.json {
		return display.JSON(a.stdout, result)
	}
	if len(result.Schema) > 0 {
		table := display.NewTable(a.stdout, "COLUMN", "TYPE")
		for _, c := range result.Schema {
			if !c.Nullable {
				c.Type += " NOT NULL"
			}
			table.Row(c.Name, c.Type)
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	if err := a.printReplacedPartitions(report); err != nil {
		return err
	}
	a.print("%s", summary(result, report.BytesLoaded, took))
	return nil
}

func summary(result loadResult, bytes int64, took time.Duration) string {
	var line strings.Builder
	verb := "Loaded"
	if result.DryRun {
		verb = "Would load"
	}
	fmt.Fprintf(&line, "%s %s (%s, %s) in %.2f s", verb, display.Count(result.FilesLoaded, "file"),
		display.Count(result.RowsLoaded, "row"), humanize.Bytes(uint64(bytes)), took.Seconds())
	for _, others := range []struct {
		count int
		what  string
	}{
		{result.FilesSkipped, "skipped"}, {result.FilesRejected, "rejected"}, {result.FilesWaiting, "waiting"},
		{result.FilesFailed, "failed"}, {result.FilesMissing, "missing or altered"},
	} {
		if others.count > 0 {
			fmt.Fprintf(&line, "; %s %s", humanize.Comma(int64(others.count)), others.what)
		}
	}
	if result.RowsRejected > 0 {
		fmt.Fprintf(&line, "; %s left out (see `deltaload rejects`)", display.Count(result.RowsRejected, "row"))
	}
	if result.Version == nil {
		return line.String() + "; there is no table yet"
	}
	return fmt.Sprintf("%s; table at version %d", &line, *result.Version)
}
