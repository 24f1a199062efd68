package ingest

import (
	"strconv"
	"strings"

	"github.com/deltaload/deltaload/ingest/rewrite"
)

// PartitionRows is a number of rows in one partition of a table.
type PartitionRows = rewrite.PartitionRows

// FormatPartition returns the values of a partition as a list of column=value. Ambiguous text is quoted.
func FormatPartition(partition PartitionRows) string {
	var parts []string
	for _, value := range partition.Values {
		text := "NULL"
		if value.Value != nil {
			text = *value.Value
			if quoted := strconv.Quote(text); text == "NULL" || strings.ContainsAny(quoted, `\,= `) {
				text = quoted
			}
		}
		parts = append(parts, value.Column+"="+text)
	}
	return strings.Join(parts, ", ")
}

// addReplacedRows adds the partitions of one batch. All batches of a dry run read
// the same table version, so a partition that is already listed is not counted again.
func (r *Report) addReplacedRows(partitions []PartitionRows) {
	if len(partitions) == 0 {
		return
	}
	listed := map[string]bool{}
	for _, partition := range r.Replaced {
		listed[FormatPartition(partition)] = true
	}
	for _, partition := range partitions {
		if !listed[FormatPartition(partition)] {
			r.Replaced = append(r.Replaced, partition)
		}
	}
}
