package deltalog

import (
	"strings"
	"testing"
)

func TestPropertyKeysAreStoredInCanonicalCase(t *testing.T) {
	s := startLog(t, "id INT", "delta.appendonly=true", "DELTA.CHECKPOINTINTERVAL=7", "Delta.Feature.V2CHECKPOINT=supported", "Team.Owner=Ann")
	same(t, "properties", s.Metadata().Configuration, map[string]string{"delta.appendOnly": "true", "delta.checkpointInterval": "7", "Team.Owner": "Ann"})
	same(t, "reader features", s.Protocol().ReaderFeatures, []string{"v2Checkpoint"})
	failsWith(t, s.CheckRemovable(), ErrAppendOnly)
}

func TestInvalidPropertiesAreRejected(t *testing.T) {
	for expectedMessage, properties := range map[string]map[string]string{
		"delta.apendOnly is not a known":        {"delta.apendOnly": "true"},
		"delta.appendOnly is given twice":       {"delta.appendOnly": "true", "delta.appendonly": "false"},
		`delta.appendOnly: "yes" is not one of`: {"delta.APPENDONLY": "yes"},
		`"brotli" is not one of`:                {propCompression: "brotli"},
		`"Local" is not a time zone`:            {PartitionTimeZoneProperty: "Local"},
		`"Mars/Olympus" is not a time zone`:     {PartitionTimeZoneProperty: "Mars/Olympus"},
	} {
		if _, err := NormalizeProperties(properties); err == nil || !strings.Contains(err.Error(), expectedMessage) {
			t.Errorf("%v: got error %v, expected %q", properties, err, expectedMessage)
		}
	}
}
