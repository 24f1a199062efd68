package ingest

import (
	"context"
	"encoding/json"

	"github.com/deltaload/deltaload/deltalog"
)

// storePartitionTimeZone sets the one property that an existing table accepts. It does so only at the
// Loader's start, so that two daemons with different values do not commit in a loop.
func (l *Loader) storePartitionTimeZone(ctx context.Context) error {
	const key = deltalog.PartitionTimeZoneProperty
	name, given := l.definition.properties[key]
	if !given || l.defined != nil || l.metadata().Configuration[key] == name {
		return nil
	}
	properties := map[string]string{key: name}
	updated, err := l.metadata().WithProperties(properties)
	if err != nil {
		return err
	}
	if l.options.DryRun {
		l.rehearsed = updated
		return nil
	}
	encoded, _ := json.Marshal(properties) // strings always encode
	return l.commit(ctx, change{
		Commit: deltalog.Commit{Operation: "SET TBLPROPERTIES", Parameters: map[string]string{"properties": string(encoded)}, Metadata: updated},
		basis:  l.basis(), survives: func([]*deltalog.Entry) (bool, error) { return true, nil },
	})
}
