package main

import (
	"cmp"

	"github.com/dustin/go-humanize"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
)

// replacedPartition is the --json form of the rows that a dry run would replace in one partition.
type replacedPartition struct {
	Partition map[string]*string `json:"partition"`
	Rows      int64              `json:"rows"`
}

func listReplacedPartitions(report *ingest.Report) (partitions []replacedPartition) {
	for _, partition := range report.Replaced {
		values := map[string]*string{}
		for _, value := range partition.Values {
			values[value.Column] = value.Value
		}
		partitions = append(partitions, replacedPartition{values, partition.RowCount})
	}
	return partitions
}

func (a *app) printReplacedPartitions(report *ingest.Report) error {
	if len(report.Replaced) == 0 {
		return nil
	}
	var rowCount int64
	table := display.NewTable(a.stdout, "PARTITION", "ROWS REPLACED")
	for _, partition := range report.Replaced {
		table.Row(cmp.Or(ingest.FormatPartition(partition), "(unpartitioned)"), humanize.Comma(partition.RowCount))
		rowCount += partition.RowCount
	}
	if err := table.Flush(); err != nil {
		return err
	}
	a.print("Would replace %s", display.Count(rowCount, "row"))
	return nil
}
