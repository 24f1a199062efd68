package deltalog

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/scalar"
	"github.com/tidwall/gjson"
)

// ColumnBounds tells, from the log alone, between which values a top-level column of a data file lies.
type ColumnBounds struct {
	field     arrow.Field // physical
	partition bool
	timeZone  *time.Location
}

// Bounds prepares to look up a column in many files.
func (m *Metadata) Bounds(column string) (ColumnBounds, error) {
	columns, err := m.dataColumns()
	if err != nil {
		return ColumnBounds{}, err
	}
	position, err := columns.position(column)
	if err != nil {
		return ColumnBounds{}, err
	}
	return ColumnBounds{columns.physical.Field(position), slices.Contains(columns.partitionBy, position), columns.partitionTimeZone}, nil
}

// Of returns arrays of one value, or nil for a bound that is not known for
// certain. For a partition column both hold its value, which may be null.
func (b ColumnBounds) Of(add *Add) (lower, upper arrow.Array) {
	if b.partition {
		value := b.parse(applyPartitionTimeZone(partitionText(add, b.field.Name), b.field.Type, b.timeZone), 0)
		return value, value
	}
	// Writers differ on NaN, and some pass decimals through a double.
	if id := b.field.Type.ID(); arrow.IsFloating(id) || id == arrow.DECIMAL128 || id == arrow.BINARY {
		return nil, nil
	}
	name := gjson.Escape(b.field.Name)
	if text := gjson.Get(add.Stats, "minValues."+name).String(); text != "" {
		lower = b.parse(text, 0)
	}
	// A maximum may have been cut short: a text to a prefix, a timestamp to milliseconds.
	if text := gjson.Get(add.Stats, "maxValues."+name).String(); text != "" {
		if b.field.Type.ID() == arrow.STRING {
			text += "\xff"
		}
		upper = b.parse(text, 999)
	}
	return lower, upper
}

func (b ColumnBounds) parse(text string, slack arrow.Timestamp) arrow.Array {
	value, err := parsePartitionValue(text, b.field.Type)
	if err != nil {
		return nil
	}
	if moment, ok := value.(*scalar.Timestamp); ok {
		moment.Value += slack
	}
	one, err := scalar.MakeArrayFromScalar(value, 1, memory.DefaultAllocator)
	if err != nil {
		return nil
	}
	return one
}

// partitionText returns a file's value under a physical name, or "" for null.
func partitionText(add *Add, key string) string {
	for name, value := range add.PartitionValues {
		if value != nil && strings.EqualFold(name, key) {
			return *value
		}
	}
	return ""
}
