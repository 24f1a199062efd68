package deltalog

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/parquetio"
)

// DataLane takes the batches of one goroutine, and keeps nothing of one after
// Write. A batch has the table's columns by position, partition columns included.
type DataLane = interface {
	Write(arrow.RecordBatch) error
	Close() error
}

type dataLane struct {
	*parquetio.Lane
	owner  *DataWriter
	stored []arrow.Array
	// known has the partitions that this lane has met, by the raw bytes of their values.
	known      map[string]int32
	partitions []int32
}

// NewLane returns a lane. All lanes share the writer's files.
func (w *DataWriter) NewLane() DataLane {
	return &dataLane{Lane: w.files.NewLane(), owner: w, stored: make([]arrow.Array, len(w.stored)), known: map[string]int32{}}
}

func (l *dataLane) Write(batch arrow.RecordBatch) error {
	columns := l.owner.columns
	if int(batch.NumCols()) != columns.logical.NumFields() {
		return fmt.Errorf("the batch has %d columns, and the table %d", batch.NumCols(), columns.logical.NumFields())
	}
	if len(columns.partitionBy) > 0 {
		if err := l.findPartitions(batch); err != nil {
			return err
		}
	}
	for i, position := range l.owner.stored {
		l.stored[i] = batch.Column(position)
	}
	defer clear(l.stored)
	return l.Lane.Write(l.stored, l.partitions)
}

// findPartitions sets l.partitions to the partition of each row.
func (l *dataLane) findPartitions(batch arrow.RecordBatch) error {
	var appenders []func(key []byte, row int) []byte
	for _, position := range l.owner.columns.partitionBy {
		column, field := batch.Column(position), l.owner.columns.logical.Field(position)
		if !arrow.TypeEqual(column.DataType(), field.Type) {
			return inColumn(field.Name, fmt.Errorf("the batch has the type %s, not %s", column.DataType(), field.Type))
		}
		appenders = append(appenders, keyAppender(column))
	}
	l.partitions = l.partitions[:0]
	var key, previous []byte
	var id int32
	for row := range int(batch.NumRows()) {
		key, previous = previous[:0], key
		for _, appendValue := range appenders {
			key = appendValue(key, row)
		}
		if string(key) != string(previous) {
			var ok bool
			if id, ok = l.known[string(key)]; !ok {
				var err error
				if id, err = l.owner.partitionOf(batch, row); err != nil {
					return err
				}
				l.known[string(key)] = id
			}
		}
		l.partitions = append(l.partitions, id)
	}
	return nil
}

// keyAppender returns a function that appends some bytes which tell a row's value from all others.
func keyAppender(column arrow.Array) func(key []byte, row int) []byte {
	var appendValue func(key []byte, row int) []byte
	data := column.Data()
	texts, isText := column.(array.BinaryLike)
	fixed, isFixed := column.DataType().(arrow.FixedWidthDataType)
	switch {
	case column.NullN() == column.Len():
	case isText:
		content, first := texts.ValueBytes(), texts.ValueOffset64(0)
		appendValue = func(key []byte, row int) []byte {
			value := content[texts.ValueOffset64(row)-first:][:texts.ValueLen(row)]
			return append(binary.AppendUvarint(key, uint64(len(value))), value...)
		}
	case isFixed && fixed.BitWidth() >= 8:
		width := fixed.Bytes()
		content := data.Buffers()[1].Bytes()[data.Offset()*width:]
		appendValue = func(key []byte, row int) []byte { return append(key, content[row*width:][:width]...) }
	default:
		appendValue = func(key []byte, row int) []byte { return append(key, column.ValueStr(row)...) }
	}
	return func(key []byte, row int) []byte {
		if appendValue == nil || column.IsNull(row) {
			return append(key, 0)
		}
		return appendValue(append(key, 1), row)
	}
}

// partitionOf numbers partitions by their values in the log, where "" and null are one.
func (w *DataWriter) partitionOf(batch arrow.RecordBatch, row int) (int32, error) {
	values := make([]string, len(w.columns.partitionBy))
	for i, position := range w.columns.partitionBy {
		var err error
		field := w.columns.logical.Field(position)
		if values[i], err = formatPartitionValue(batch.Column(position), row); err != nil {
			return 0, inColumn(field.Name, err)
		}
		if values[i] == "" && !field.Nullable {
			return 0, inColumn(field.Name, errors.New("must not be null, and an empty partition value counts as null"))
		}
	}
	key := fmt.Sprintf("%q", values)
	w.mu.Lock()
	defer w.mu.Unlock()
	id, ok := w.partitionIDs[key]
	if !ok {
		id = int32(len(w.partitions))
		w.partitionIDs[key], w.partitions = id, append(w.partitions, values)
	}
	return id, nil
}
