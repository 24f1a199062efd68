package deltalog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// PartitionTimeZoneProperty is the table property that names the time zone of TIMESTAMP partition
// values without a UTC offset. Such a value is in its writer's time zone, which the log does not record.
const PartitionTimeZoneProperty = "deltaload.partitionTimeZone"

// PartitionTimeZoneError means that a TIMESTAMP partition value has no UTC offset, and that the table lacks PartitionTimeZoneProperty.
type PartitionTimeZoneError struct {
	Column, Value string
}

func (e *PartitionTimeZoneError) Error() string {
	return fmt.Sprintf("the value %q of the TIMESTAMP partition column %s has no UTC offset, and the table property %s "+
		"does not name the time zone of the engine that wrote it", e.Value, e.Column, PartitionTimeZoneProperty)
}

// loadPartitionTimeZone returns nil if the table lacks PartitionTimeZoneProperty.
func (m *Metadata) loadPartitionTimeZone() (*time.Location, error) {
	name, ok := m.Configuration[PartitionTimeZoneProperty]
	if !ok {
		return nil, nil
	}
	// "Local" would make the rows depend on the machine.
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("table property %s: %q is not a time zone name such as UTC or Europe/Oslo", PartitionTimeZoneProperty, name)
	}
	return zone, nil
}

// CheckPartitionTimeZone returns a *PartitionTimeZoneError if a live file has a partition value whose instant is unknown.
// Scans and bounds read such a value as UTC, so call this before a change that depends on them.
func (s *Snapshot) CheckPartitionTimeZone() error {
	if s.metadata == nil {
		return nil
	}
	columns, err := s.metadata.dataColumns()
	if err != nil || columns.partitionTimeZone != nil {
		return err
	}
	return s.checkPartitionOffsets(columns)
}

// checkPartitionOffsets returns a *PartitionTimeZoneError for the first TIMESTAMP partition value without a UTC offset.
func (s *Snapshot) checkPartitionOffsets(columns dataColumns) error {
	for _, position := range columns.partitionBy {
		field := columns.physical.Field(position)
		if !isInstant(field.Type) {
			continue
		}
		for add := range s.Files() {
			if text := partitionText(add, field.Name); lacksOffset(text) {
				return &PartitionTimeZoneError{Column: columns.logical.Field(position).Name, Value: text}
			}
		}
	}
	return nil
}

// WithPartitionTimeZoneOf returns a read-only view of s with the PartitionTimeZoneProperty of next, which a dry run has not committed.
func (s *Snapshot) WithPartitionTimeZoneOf(next *Metadata) *Snapshot {
	name, ok := next.Configuration[PartitionTimeZoneProperty]
	if !ok || s.metadata == nil || s.metadata.Configuration[PartitionTimeZoneProperty] == name {
		return s
	}
	view := *s
	view.metadata = s.metadata.clone()
	view.metadata.Configuration[PartitionTimeZoneProperty] = name
	return &view
}

// isInstant reports whether dataType is TIMESTAMP, as opposed to TIMESTAMP_NTZ or any other type.
func isInstant(dataType arrow.DataType) bool {
	timestamp, ok := dataType.(*arrow.TimestampType)
	return ok && timestamp.TimeZone != ""
}

func lacksOffset(text string) bool {
	_, afterHour, _ := strings.Cut(text, ":")
	return text != "" && !strings.ContainsAny(afterHour, "Z+-")
}

// applyPartitionTimeZone converts a TIMESTAMP partition value without an offset from zone to UTC.
// It returns text unchanged if that is any other value, or if zone is nil.
func applyPartitionTimeZone(text string, dataType arrow.DataType, zone *time.Location) string {
	if zone == nil || !isInstant(dataType) || !lacksOffset(text) {
		return text
	}
	wallClock, err := parsePartitionTime(text)
	if err != nil {
		return text
	}
	getOffset := func(instant time.Time) time.Duration {
		_, seconds := instant.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	// As in Spark, a time that a transition repeats or skips takes the offset from before the transition.
	offsets := []time.Duration{getOffset(wallClock.Add(-24 * time.Hour)), getOffset(wallClock.Add(24 * time.Hour))}
	valid := slices.IndexFunc(offsets, func(offset time.Duration) bool { return getOffset(wallClock.Add(-offset)) == offset })
	return formatPartitionTime(wallClock.Add(-offsets[max(valid, 0)]), utcPartitionLayout)
}
