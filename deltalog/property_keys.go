package deltalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	reservedPrefix        = "delta."
	featurePrefix         = "delta.feature."
	universalFormatPrefix = "delta.universalformat.config."
)

// canonicalKeys are the delta.* properties that Delta Spark, Delta Kernel and Databricks define.
var canonicalKeys = []string{
	propAppendOnly, propChangeDataFeed, propCheckpointInterval, propCheckpointPolicy, propColumnMapping, propCompression,
	propDeletionVectors, propLogCleanup, propLogRetention, propMaxColumnID, propRowTracking, propStatsAsJSON, propStatsAsStruct,
	propSymlinkManifests, propTimestamps, propTimestampsSince, propTimestampsVersion, propTombstoneRetention, propTxnRetention,
	propTypeWidening,
	"delta.autoOptimize", "delta.autoOptimize.autoCompact", "delta.autoOptimize.optimizeWrite",
	"delta.castIcebergTimeType", "delta.checkpointRetentionDuration",
	"delta.dataSkippingNumIndexedCols", "delta.dataSkippingStatsColumns", "delta.dataSkippingStringPrefixLength",
	"delta.dropFeatureTruncateHistory.retentionDuration", "delta.enableFullRetentionRollback",
	"delta.enableIcebergCompatV1", "delta.enableIcebergCompatV2", "delta.enableIcebergCompatV3",
	"delta.enableVariantShredding", "delta.ignoreIcebergBucketPartition", "delta.ignoreProtocolDefaults", "delta.isolationLevel",
	"delta.minReaderVersion", "delta.minWriterVersion", "delta.parquet.format.version",
	"delta.randomizeFilePrefixes", "delta.randomPrefixLength", "delta.requireCheckpointProtectionBeforeVersion",
	"delta.rowTracking.materializedRowCommitVersionColumnName", "delta.rowTracking.materializedRowIdColumnName",
	"delta.rowTrackingSuspended", "delta.sampleRetentionDuration", "delta.targetFileSize", "delta.tuneFileSizesForRewrites",
	"delta.universalFormat.enabledFormats", "delta.writePartitionColumnsToParquet",
	PartitionTimeZoneProperty,
}

// NormalizeProperties returns properties with each delta.* key in its canonical case, the only one that engines
// look up. Like Spark, it rejects an unknown delta.* key, which would have no effect. It also rejects values
// that would stop other engines from using the table.
func NormalizeProperties(properties map[string]string) (map[string]string, error) {
	normalized := make(map[string]string, len(properties))
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		canonical, known := canonicalizeKey(key)
		if !known {
			return nil, fmt.Errorf("table property %s is not a known Delta property, and the prefix %q is reserved for those", key, reservedPrefix)
		}
		if value, duplicate := normalized[canonical]; duplicate && value != properties[key] {
			return nil, fmt.Errorf("table property %s is given twice, as %q and %q", canonical, value, properties[key])
		}
		normalized[canonical] = properties[key]
	}
	return normalized, (&Metadata{Configuration: normalized}).checkProperties()
}

func canonicalizeKey(key string) (canonical string, known bool) {
	lower := strings.ToLower(key)
	for _, candidate := range canonicalKeys {
		if strings.EqualFold(candidate, key) {
			return candidate, true
		}
	}
	switch {
	case strings.HasPrefix(lower, featurePrefix):
		return featurePrefix + canonicalizeFeatureName(key[len(featurePrefix):]), true
	case strings.HasPrefix(lower, ConstraintPrefix), strings.HasPrefix(lower, universalFormatPrefix):
		return lower, true
	}
	return key, !strings.HasPrefix(lower, reservedPrefix)
}

// canonicalizeFeatureName returns an unknown name unchanged, for the protocol check to reject.
func canonicalizeFeatureName(name string) string {
	for _, f := range features {
		for _, candidate := range []string{f.name, f.preview} {
			if strings.EqualFold(candidate, name) {
				return candidate
			}
		}
	}
	return name
}
