package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/deltalog"
)

type historyLine struct {
	Version      int64            `json:"version"`
	Timestamp    time.Time        `json:"timestamp"`
	Operation    string           `json:"operation"`
	Engine       string           `json:"engine"`
	FilesAdded   int              `json:"data_files_added"`
	FilesRemoved int              `json:"data_files_removed"`
	Parameters   map[string]any   `json:"parameters"`
	Metrics      map[string]any   `json:"metrics"`
	Transactions map[string]int64 `json:"transactions"`
}

func (a *app) historyCommand() *cobra.Command {
	var limit uint
	command := &cobra.Command{
		Use:     "history TABLE",
		Short:   "List the commits of all writers, newest first",
		Example: "  deltaload history tables/orders --limit 10",
		Args:    expects("TABLE"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			table, err := deltalog.Open(ctx, args[0])
			if err != nil {
				return err
			}
			list := display.NewList(a.stdout, a.json, "VERSION>", "TIME", "OPERATION", "ADDED>", "REMOVED>", "ENGINE", "PARAMETERS")
			for entry, err := range table.History(ctx, int(limit)) {
				if err == nil {
					line := historyOf(entry)
					err = list.Add(line, line.cells)
				}
				if err != nil {
					return list.Close(err)
				}
			}
			return list.Close(nil)
		}),
	}
	command.Flags().UintVar(&limit, "limit", 0, "show at most `N` commits (default all)")
	return command
}

func historyOf(entry *deltalog.Entry) historyLine {
	line := historyLine{Version: entry.Version, Timestamp: entry.Timestamp.UTC(), Operation: entry.Operation(), Transactions: map[string]int64{}}
	info := entry.Info()
	line.Engine, _ = info["engineInfo"].(string)
	line.Parameters, _ = info["operationParameters"].(map[string]any)
	line.Metrics, _ = info["operationMetrics"].(map[string]any)
	for _, action := range entry.Actions {
		switch {
		case action.Add != nil:
			line.FilesAdded++
		case action.Remove != nil:
			line.FilesRemoved++
		case action.Txn != nil:
			line.Transactions[action.Txn.AppID] = action.Txn.Version
		}
	}
	return line
}

func (line historyLine) cells() []string {
	var parameters []string
	for _, key := range slices.Sorted(maps.Keys(line.Parameters)) {
		if value := line.Parameters[key]; value != nil {
			parameters = append(parameters, fmt.Sprintf("%s=%v", key, value))
		}
	}
	return []string{
		fmt.Sprint(line.Version), line.Timestamp.Format("2006-01-02T15:04:05.000Z"), orDash(line.Operation),
		fmt.Sprint(line.FilesAdded), fmt.Sprint(line.FilesRemoved), orDash(line.Engine), display.Clip(strings.Join(parameters, " ")),
	}
}
