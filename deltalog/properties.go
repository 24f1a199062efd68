package deltalog

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Table properties.
const (
	propAppendOnly         = "delta.appendOnly"
	propChangeDataFeed     = "delta.enableChangeDataFeed"
	propCheckpointInterval = "delta.checkpointInterval"
	propCheckpointPolicy   = "delta.checkpointPolicy"
	propColumnMapping      = "delta.columnMapping.mode"
	propCompression        = "delta.parquet.compression.codec"
	propDeletionVectors    = "delta.enableDeletionVectors"
	propLogCleanup         = "delta.enableExpiredLogCleanup"
	propLogRetention       = "delta.logRetentionDuration"
	propMaxColumnID        = "delta.columnMapping.maxColumnId"
	propRowTracking        = "delta.enableRowTracking"
	propStatsAsJSON        = "delta.checkpoint.writeStatsAsJson"
	propStatsAsStruct      = "delta.checkpoint.writeStatsAsStruct"
	propSymlinkManifests   = "delta.compatibility.symlinkFormatManifest.enabled"
	propTimestamps         = "delta.enableInCommitTimestamps"
	propTimestampsSince    = "delta.inCommitTimestampEnablementTimestamp"
	propTimestampsVersion  = "delta.inCommitTimestampEnablementVersion"
	propTombstoneRetention = "delta.deletedFileRetentionDuration"
	propTxnRetention       = "delta.setTransactionRetentionDuration"
	propTypeWidening       = "delta.enableTypeWidening"
)

const (
	defaultCheckpointInterval = 10
	// A checkpoint rewrites the list of all files. At one commit a second, the
	// usual interval would do that every ten seconds; a hundred small entries
	// cost a reader only a few rounds of parallel reads.
	newTableCheckpointInterval = 100
	defaultTombstoneRetention  = 7 * 24 * time.Hour
	defaultLogRetention        = 30 * 24 * time.Hour
)

var intervalUnits = map[string]time.Duration{
	"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond,
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

// Duration reads a property such as "interval 1 week" or "2 days 12 hours".
// Intervals beyond the range of a time.Duration give its maximum.
func (m *Metadata) Duration(key string, fallback time.Duration) (time.Duration, error) {
	text, ok := m.Configuration[key]
	if !ok {
		return fallback, nil
	}
	invalid := fmt.Errorf("table property %s: %q is not an interval such as \"interval 7 days\" (the largest unit is weeks)", key, text)
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "interval"))
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, invalid
	}
	var total float64
	for pair := range slices.Chunk(words, 2) {
		count, err := strconv.ParseFloat(pair[0], 64)
		unit, known := intervalUnits[strings.TrimSuffix(pair[1], "s")]
		if err != nil || !known || count < 0 || math.IsNaN(count) {
			return 0, invalid
		}
		total += count * float64(unit)
	}
	if total >= math.MaxInt64 {
		return math.MaxInt64, nil
	}
	return time.Duration(total), nil
}

func (m *Metadata) propertyIs(key, value string) bool {
	return strings.EqualFold(m.Configuration[key], value)
}

func (m *Metadata) enabled(key string) bool { return m.propertyIs(key, "true") }

func (m *Metadata) mapsColumns() bool {
	return m.propertyIs(propColumnMapping, "name") || m.propertyIs(propColumnMapping, "id")
}

func (m *Metadata) checkpointInterval() (int64, error) {
	text, ok := m.Configuration[propCheckpointInterval]
	if !ok {
		return defaultCheckpointInterval, nil
	}
	interval, err := strconv.ParseInt(text, 10, 32)
	if err != nil || interval < 1 {
		return 0, fmt.Errorf("table property %s: %q is not a positive whole number", propCheckpointInterval, text)
	}
	return interval, nil
}

// checkProperties refuses values that would stop other engines from using the table.
func (m *Metadata) checkProperties() error {
	choices := map[string][]string{propColumnMapping: {"none", "name", "id"}, propCheckpointPolicy: {"classic", "v2"}}
	for _, key := range []string{
		propAppendOnly, propChangeDataFeed, propDeletionVectors, propRowTracking,
		propStatsAsJSON, propStatsAsStruct, propSymlinkManifests, propTimestamps, propTypeWidening,
	} {
		choices[key] = []string{"true", "false"}
	}
	for key, allowed := range choices {
		if value, ok := m.Configuration[key]; ok && !slices.Contains(allowed, value) {
			return fmt.Errorf("table property %s: %q is not one of %s", key, value, strings.Join(allowed, ", "))
		}
	}
	for _, key := range []string{propTombstoneRetention, propTxnRetention, propLogRetention} {
		if _, err := m.Duration(key, 0); err != nil {
			return err
		}
	}
	if codec, ok := m.Configuration[propCompression]; ok {
		if allowed := slices.Sorted(maps.Keys(compressionByProperty)); !slices.Contains(allowed, strings.ToLower(codec)) {
			return fmt.Errorf("table property %s: %q is not one of %s", propCompression, codec, strings.Join(allowed, ", "))
		}
	}
	if _, err := m.loadPartitionTimeZone(); err != nil {
		return err
	}
	_, err := m.checkpointInterval()
	return err
}
