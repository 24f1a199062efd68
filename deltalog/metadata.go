package deltalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// NewMetadata describes a new table. Partition columns are matched ignoring case.
func NewMetadata(schema *arrow.Schema, partitionBy []string, properties map[string]string) (*Metadata, error) {
	m := &Metadata{
		ID:            uuid.NewString(),
		Format:        Format{Provider: "parquet", Options: map[string]string{}},
		Configuration: map[string]string{propCheckpointInterval: strconv.Itoa(newTableCheckpointInterval)},
		CreatedTime:   new(time.Now().UnixMilli()),
	}
	m, err := m.WithProperties(properties)
	if err != nil {
		return nil, err
	}
	writer := schemaWriter{mapped: m.mapsColumns()}
	if m.SchemaString, err = writer.structType(schema.Fields(), 0); err != nil {
		return nil, err
	}
	if m.PartitionColumns, err = resolvePartitionColumns(schema, partitionBy); err != nil {
		return nil, err
	}
	if writer.mapped {
		m.Configuration[propMaxColumnID] = strconv.FormatInt(writer.lastID, 10)
	}
	if m.enabled(propRowTracking) {
		m.Configuration["delta.rowTracking.materializedRowIdColumnName"] = "_row-id-col-" + uuid.NewString()
		m.Configuration["delta.rowTracking.materializedRowCommitVersionColumnName"] = "_row-commit-version-col-" + uuid.NewString()
	}
	return m, nil
}

func resolvePartitionColumns(schema *arrow.Schema, names []string) ([]string, error) {
	fields, columns := schema.Fields(), []string{}
	for _, name := range names {
		i := slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
		switch {
		case i < 0:
			return nil, fmt.Errorf("cannot partition by %q: there is no such column", name)
		case arrow.IsNested(fields[i].Type.ID()) || fields[i].Type.ID() == arrow.NULL:
			return nil, fmt.Errorf("cannot partition by %q: it is %s, and partition columns need a primitive type", name, TypeName(fields[i].Type))
		case slices.Contains(columns, fields[i].Name):
			return nil, fmt.Errorf("cannot partition by %q twice", name)
		}
		columns = append(columns, fields[i].Name)
	}
	if len(columns) == len(fields) {
		return nil, errors.New("cannot partition by every column: the data files need at least one")
	}
	return columns, nil
}

// Evolve returns the metadata with the schema's new fields appended, at any
// depth, or m itself if nothing changes. Fields match ignoring case; new ones
// become nullable, and none is dropped or changes type. Field metadata under
// "deltaload." is taken over, an empty value removing its key.
func (m *Metadata) Evolve(schema *arrow.Schema) (*Metadata, error) {
	if _, err := m.Schema(); err != nil {
		return nil, err
	}
	writer := schemaWriter{mapped: m.mapsColumns(), lastID: m.maxColumnID()}
	current := gjson.Parse(m.SchemaString)
	text, err := writer.evolveStruct(current, schema.Fields(), 0)
	if err != nil {
		return nil, err
	}
	if text == current.Raw {
		return m, nil
	}
	evolved := m.clone()
	evolved.SchemaString = text
	if writer.mapped {
		evolved.Configuration[propMaxColumnID] = strconv.FormatInt(writer.lastID, 10)
	}
	return evolved, nil
}

// maxColumnID is the highest column id ever given out. The schema is consulted
// too, because some writers fail to keep the property up.
func (m *Metadata) maxColumnID() int64 {
	highest, _ := strconv.ParseInt(m.Configuration[propMaxColumnID], 10, 64)
	m.anyType(func(_ string, metadata gjson.Result) bool {
		highest = max(highest, metadata.Get(gjson.Escape(keyColumnID)).Int())
		return false
	})
	return highest
}

// clone returns a copy whose properties may be changed, and whose collections are never null in the log.
func (m *Metadata) clone() *Metadata {
	clone := *m
	clone.PartitionColumns = append([]string{}, m.PartitionColumns...)
	clone.Configuration, clone.Format.Options = map[string]string{}, map[string]string{}
	maps.Copy(clone.Configuration, m.Configuration)
	maps.Copy(clone.Format.Options, m.Format.Options)
	return &clone
}
