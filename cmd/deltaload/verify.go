package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// Archiving can make millions of findings that need nobody.
const findingsShownPerState = 100

func (a *app) verifyCommand() *cobra.Command {
	var options ingest.Options
	var deep bool
	command := &cobra.Command{
		Use:   "verify SOURCE TABLE",
		Short: "Account for every file, and check the ledger and the data files",
		Long: `Reconcile the zone, the ledger and the table, and change nothing.

It lists each file that is not simply loaded, with the reason. On any gap it
names the command that mends it, and exits with status 3. Give it the options
of the load, so that it selects the same files.`,
		Example: `  deltaload verify landing/ tables/orders
  deltaload verify landing/ tables/orders --deep --json`,
		Args: expects("SOURCE", "TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			options.AppID, options.DryRun = a.appID, true
			loader, err := ingest.NewLoader(ctx, args[0], args[1], options)
			if err != nil {
				return err
			}
			result, err := loader.Verify(ctx, deep)
			if err != nil {
				return err
			}
			if err := a.printVerification(result, a.remedies(args[0], deep)); err != nil || result.Gaps == 0 {
				return err
			}
			return errAttention
		}),
	}
	command.Flags().BoolVar(&deep, "deep", false, "also hash every source file and read every data file")
	loadFlags(command.Flags(), &options)
	return completeChoices(command)
}

// remedies says, for each state, what closes such a gap.
func (a *app) remedies(source string, deep bool) map[string]string {
	table := display.ShellWord(storage.Redact(a.table))
	if a.appID != ingest.DefaultAppID {
		table += " --app-id " + display.ShellWord(a.appID)
	}
	both := display.ShellWord(storage.Redact(source)) + " " + table
	fsck := "deltaload fsck " + table
	if deep {
		fsck += " --deep"
	}
	dismiss := fmt.Sprintf("dismiss it with `deltaload unload %s --keep-rows --include NAME`", table)
	// Without them, a copy would append to a table that is merged into, or take files that were left out.
	load := fmt.Sprintf("run `deltaload copy %s` with the options of the load", both)
	rebuild := fmt.Sprintf("with every source file in the zone or an archive, rebuild: `deltaload copy %s --force --mode overwrite` with the other options "+
		"of the load, or for a table that is merged into, the same load into a new table", both)
	return map[string]string{
		ingest.StateNotLoaded:          load,
		ingest.StateChanged:            load + ", and the --on-change that you want",
		string(ingest.Skipped):         load + ", and --load-duplicates or --skip-duplicates",
		string(ingest.Failed):          "make the file readable, then " + load,
		string(ledger.StateRejected):   fmt.Sprintf("correct the file and %s, or %s", load, dismiss),
		string(ledger.StateRolledBack): fmt.Sprintf("run `deltaload replay %s`, or %s", both, dismiss),
		ingest.StatePartlyLost:         rebuild,
		ingest.StateUnverified: fmt.Sprintf("if a file's rows are all in the table, run `deltaload adopt %s --include NAME`; ", both) +
			"if an appended file's rows are all gone, " + load + " and `--force --include NAME`; otherwise, " + rebuild,
		ingest.StateTombstones: "put the object back from a backup, or repeat the load into a new table",
		ingest.StateLedger:     fmt.Sprintf("run `deltaload repair %s`", table),
		ingest.StateDataLost:   fmt.Sprintf("put the file back from a backup, or run `%s` and then `deltaload replay %s`", fsck, both),
		ingest.StateUnreadable: fmt.Sprintf("make the file readable or put it back, then run `deltaload verify %s`", both),
		ingest.StateUnbalanced: fmt.Sprintf("run `deltaload restore %s --version N` to before the fault, and then `deltaload replay %s`", table, both),
	}
}

func (a *app) printVerification(result *ingest.Verification, remedies map[string]string) error {
	if a.json {
		type line struct {
			ingest.Finding
			Remedy string `json:"remedy,omitempty"`
		}
		lines := make([]line, len(result.Findings))
		for i, finding := range result.Findings {
			if lines[i].Finding = finding; finding.Gap {
				lines[i].Remedy = remedies[finding.State]
			}
		}
		return display.JSON(a.stdout, struct {
			*ingest.Verification
			Findings []line `json:"findings"`
		}{result, lines})
	}
	var order []string
	counts, gaps := map[string]int{}, map[string]bool{}
	table := display.NewTable(a.stdout)
	for _, finding := range result.Findings {
		if counts[finding.State]++; counts[finding.State] == 1 {
			order = append(order, finding.State)
		}
		if gaps[finding.State] = gaps[finding.State] || finding.Gap; finding.Gap || counts[finding.State] <= findingsShownPerState {
			table.Row(finding.State, finding.Name, finding.Reason)
		} else if counts[finding.State] == findingsShownPerState+1 {
			table.Row(finding.State, "…", "--json lists them all")
		}
	}
	err := table.Flush()
	summary := []string{display.Count(result.FilesLoaded, "file") + " loaded"}
	for _, state := range order {
		if summary = append(summary, humanize.Comma(int64(counts[state]))+" "+state); gaps[state] {
			a.print("To mend %s: %s", state, remedies[state])
		}
	}
	rows := display.Count(result.RowsLoaded, "row") + " loaded"
	if stored := result.RowsInTable; stored != nil && *stored == result.RowsLoaded && result.RowsBalance != nil && *result.RowsBalance {
		rows = "row counts balance at " + humanize.Comma(result.RowsLoaded)
	} else if stored != nil {
		rows += " and " + humanize.Comma(*stored) + " in the table"
	}
	if len(result.NotCompared) > 0 {
		rows += "; not compared: " + strings.Join(result.NotCompared, ", and ")
	}
	if result.RowsRejected > 0 {
		rows += "; " + display.Count(result.RowsRejected, "row") + " left out, which `deltaload rejects` lists"
	}
	verdict := "Verified"
	if result.Gaps > 0 {
		verdict = "Found " + display.Count(result.Gaps, "gap")
	}
	a.print("%s: %s; %s; %s; table at version %d", verdict, strings.Join(summary, ", "),
		display.Count(result.DataFiles, "data file"), rows, result.Version)
	return err
}
