package ingest

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

const changeFeedProperty = "delta.enableChangeDataFeed"

var (
	// changeFeedColumns are added by readers of the change data feed.
	changeFeedColumns = []string{"_change_type", "_commit_version", "_commit_timestamp"}
	// internalColumns are added to the batches of a merge.
	internalColumns = []string{decode.OrderColumn, decode.AbsentColumn, rewrite.DeletedColumn, rewrite.PresentColumn}
)

// hasChangeFeed reports whether the table has the change data feed on, or will be created with it.
func (l *Loader) hasChangeFeed() bool {
	properties := l.definition.properties
	if meta := l.metadata(); meta != nil {
		properties = meta.Configuration
	}
	for key, value := range properties {
		if strings.EqualFold(key, changeFeedProperty) && strings.EqualFold(value, "true") {
			return true
		}
	}
	return false
}

// listReservedColumns returns the columns that files may not add to the table.
func (l *Loader) listReservedColumns(mode Mode) (reserved []decode.ReservedColumn) {
	reserve := func(names []string, cause string) {
		for _, name := range names {
			reserved = append(reserved, decode.ReservedColumn{Name: name, Cause: cause})
		}
	}
	if mode.Name == ModeSCD2 {
		reserve(periodColumns, "is filled by --mode scd2, and the file has it too")
	}
	if mode.merges() {
		reserve(internalColumns, "is reserved for internal use by --mode "+mode.Name)
	}
	if l.hasChangeFeed() {
		reserve(changeFeedColumns, "is reserved while "+changeFeedProperty+" is true")
	}
	return reserved
}

// checkChangeFeedColumns returns an error if an option would add a column that the change data feed reserves. base is nil for new columns.
func (l *Loader) checkChangeFeedColumns(base *deltalog.Metadata, schema *arrow.Schema) error {
	if !l.hasChangeFeed() {
		return nil
	}
	var existing []arrow.Field
	added := schema.Fields()
	if base != nil {
		stored, err := base.Schema()
		if err != nil {
			return err
		}
		existing = stored.Fields()
	}
	for _, generated := range l.definition.generated {
		added = append(added, arrow.Field{Name: generated.name})
	}
	for _, name := range changeFeedColumns {
		if columnIndex(added, name) >= 0 && columnIndex(existing, name) < 0 {
			return fmt.Errorf("column %s is reserved while %s is true; use another name in --schema, --generate or --source-column", name, changeFeedProperty)
		}
	}
	return nil
}
