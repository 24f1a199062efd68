package deltalog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/tidwall/gjson"
)

// ErrNotRewritable is wrapped by the error for a table feature that rules out copying rows to new data files.
var ErrNotRewritable = errors.New("rows cannot be updated or deleted")

// CheckRemovable gives ErrAppendOnly if no rows may leave the table.
func (s *Snapshot) CheckRemovable() error {
	if s.protocol.has(featureAppendOnly) && s.metadata.enabled(propAppendOnly) {
		return ErrAppendOnly
	}
	return nil
}

// CheckRewritable is CheckRemovable for a change that copies some of a file's
// rows. Without change files, a feed would show those as deleted and inserted.
func (s *Snapshot) CheckRewritable() error {
	for _, duty := range [][2]string{{propChangeDataFeed, "writes no change files"}, {propRowTracking, "would give the rows that it copies new ids"}} {
		if s.metadata != nil && s.metadata.enabled(duty[0]) {
			return fmt.Errorf("%w while the table property %s is true, since deltaload %s", ErrNotRewritable, duty[0], duty[1])
		}
	}
	return s.CheckRemovable()
}

// Retype is Evolve that also changes types. It holds only for a table whose data files are all written afresh.
func (m *Metadata) Retype(schema *arrow.Schema) (*Metadata, error) {
	writer := schemaWriter{mapped: m.mapsColumns(), lastID: m.maxColumnID(), retypes: true}
	retyped := m
	// Only the columns that the table has, so that Evolve gives out all new ids.
	text, err := writer.evolveStruct(gjson.Parse(m.SchemaString), schema.Fields(), 0)
	if err != nil {
		return nil, err
	}
	if text != m.SchemaString {
		retyped = m.clone()
		retyped.SchemaString = text
	}
	return retyped.Evolve(schema)
}

// FormatDecimal gives exact digits at the type's full scale.
func FormatDecimal(value decimal128.Num, dataType arrow.DataType) string {
	return formatDecimal(value, dataType)
}

// Reshape returns the metadata with the columns and partitioning of another,
// for a table whose data files are all replaced. Identity and properties stay.
func (m *Metadata) Reshape(like *Metadata) (*Metadata, error) {
	schema, err := like.Schema()
	if err != nil {
		return nil, err
	}
	reshaped, err := m.WithProperties(nil)
	if err != nil {
		return nil, err
	}
	for key, value := range like.Configuration {
		if strings.HasPrefix(key, ConstraintPrefix) {
			reshaped.Configuration[key] = value
		}
	}
	writer := schemaWriter{mapped: m.mapsColumns(), lastID: m.maxColumnID()}
	if reshaped.SchemaString, err = writer.structType(schema.Fields(), 0); err != nil {
		return nil, err
	}
	if reshaped.PartitionColumns = like.PartitionColumns; writer.mapped {
		reshaped.Configuration[propMaxColumnID] = strconv.FormatInt(writer.lastID, 10)
	}
	return reshaped, nil
}
