package deltalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// support says how far this package goes with a table feature.
type support int

const (
	honoured      support = iota
	noRowsIfUsed          // while it is in use, rows can be read but not written
	nothingIfUsed         // while it is in use, rows can be neither read nor written
	noWrites              // the table cannot be changed at all
)

const (
	featureAppendOnly      = "appendOnly"
	featureDeletionVectors = "deletionVectors"
	featureDomains         = "domainMetadata"
	featureRowTracking     = "rowTracking"
	featureTimestamps      = "inCommitTimestamp"
	featureV2Checkpoint    = "v2Checkpoint"
)

type feature struct {
	name    string
	support support
	// reader and writer are the lowest protocol versions with the feature. Reader 0 means writers only.
	reader, writer int32
	// used tells whether a table's schema or properties call for the feature.
	used func(*Metadata) bool
	// preview is an earlier name that some tables have in its place.
	preview  string
	requires string
}

// features is all that is known of table features. Any other is refused by name.
var features = []feature{
	{name: featureAppendOnly, writer: 2, used: property(propAppendOnly, "true")},
	{name: "invariants", writer: 2, used: fieldKey(invariantKey)},
	{name: "checkConstraints", writer: 3, used: propertyUnder(ConstraintPrefix)},
	{name: "changeDataFeed", writer: 4, used: property(propChangeDataFeed, "true")},
	{name: "generatedColumns", writer: 4, used: fieldKey(GenerationKey)},
	{name: "columnMapping", reader: 2, writer: 5, used: (*Metadata).mapsColumns},
	{name: "identityColumns", support: noRowsIfUsed, writer: 6, used: fieldKey("delta.identity.start")},
	{name: "allowColumnDefaults", writer: 7, used: fieldKey(defaultKey)},
	{name: "checkpointProtection", writer: 7},
	{name: "clustering", writer: 7, requires: featureDomains},
	{name: featureDeletionVectors, reader: 3, writer: 7, used: property(propDeletionVectors, "true")},
	{name: featureDomains, writer: 7},
	{name: featureTimestamps, writer: 7, used: property(propTimestamps, "true"), preview: "inCommitTimestamp-preview"},
	{name: featureRowTracking, writer: 7, used: property(propRowTracking, "true"), requires: featureDomains},
	{name: "timestampNtz", reader: 3, writer: 7, used: columnOf("timestamp_ntz")},
	{name: "typeWidening", reader: 3, writer: 7, used: property(propTypeWidening, "true"), preview: "typeWidening-preview"},
	{name: featureV2Checkpoint, reader: 3, writer: 7, used: property(propCheckpointPolicy, "v2")},
	{name: "vacuumProtocolCheck", reader: 3, writer: 7},
	{name: "variantType", support: noRowsIfUsed, reader: 3, writer: 7, used: columnOf("variant"), preview: "variantType-preview"},
	{name: "variantShredding", support: nothingIfUsed, reader: 3, writer: 7, used: shredsVariants, preview: "variantShredding-preview"},
	{name: "icebergCompatV1", support: noWrites, writer: 7, used: property("delta.enableIcebergCompatV1", "true")},
	{name: "icebergCompatV2", support: noWrites, writer: 7, used: property("delta.enableIcebergCompatV2", "true")},
	{name: "icebergCompatV3", support: noWrites, writer: 7, used: property("delta.enableIcebergCompatV3", "true")},
}

func property(key, value string) func(*Metadata) bool {
	return func(m *Metadata) bool { return m.propertyIs(key, value) }
}

func propertyUnder(prefix string) func(*Metadata) bool {
	return func(m *Metadata) bool {
		for key := range m.Configuration {
			if strings.HasPrefix(strings.ToLower(key), prefix) {
				return true
			}
		}
		return false
	}
}

func fieldKey(key string) func(*Metadata) bool {
	path := gjson.Escape(key)
	return func(m *Metadata) bool {
		return strings.Contains(m.SchemaString, key) &&
			m.anyType(func(_ string, metadata gjson.Result) bool { return metadata.Get(path).Exists() })
	}
}

func columnOf(typeName string) func(*Metadata) bool {
	return func(m *Metadata) bool {
		return strings.Contains(m.SchemaString, typeName) &&
			m.anyType(func(name string, _ gjson.Result) bool { return name == typeName })
	}
}

// shredsVariants holds once the property has been set at all: files stay shredded after it is turned off.
func shredsVariants(m *Metadata) bool {
	return m.Configuration["delta.enableVariantShredding"] != "" && columnOf("variant")(m)
}

func findFeature(name string) (feature, bool) {
	i := slices.IndexFunc(features, func(f feature) bool { return f.name == name || f.preview == name && name != "" })
	if i < 0 {
		return feature{}, false
	}
	return features[i], true
}

func (f feature) usedBy(m *Metadata) bool { return m != nil && f.used != nil && f.used(m) }

// CheckReadable gives an *UnsupportedError if the table's rows cannot be read rightly.
func (s *Snapshot) CheckReadable() error {
	if version := s.protocol.MinReaderVersion; version > readerWithFeatures {
		return &UnsupportedError{Feature: fmt.Sprint("reader version ", version)}
	}
	for _, name := range s.protocol.ReaderFeatures {
		if f, known := findFeature(name); !known || f.support == nothingIfUsed && f.usedBy(s.metadata) {
			return &UnsupportedError{Feature: name}
		}
	}
	if s.metadata != nil && !strings.EqualFold(s.metadata.Format.Provider, "parquet") {
		return &UnsupportedError{Feature: fmt.Sprintf("data format %q", s.metadata.Format.Provider)}
	}
	return nil
}

// CheckWritable gives an *UnsupportedError if rows cannot be added to the table
// rightly, or the error of Rules. Commit does not see rows: the writer applies the Rules.
func (s *Snapshot) CheckWritable() error {
	if err := s.protocol.checkWritable(); err != nil {
		return err
	}
	for _, f := range features {
		if f.support != honoured && s.protocol.has(f.name) && f.usedBy(s.metadata) {
			return &UnsupportedError{Feature: f.name, Writing: true}
		}
	}
	if s.metadata != nil && s.metadata.HasRules() {
		if _, err := s.metadata.Rules(); err != nil {
			return err
		}
	}
	return s.CheckReadable()
}

func (s *Snapshot) stampsCommits() bool { return stampsCommits(s.protocol, s.metadata) }

func stampsCommits(p Protocol, m *Metadata) bool {
	return m != nil && p.has(featureTimestamps) && m.enabled(propTimestamps)
}
