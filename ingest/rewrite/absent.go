package rewrite

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// PresentColumn is the tombstone column that lists, as a JSON array, the optional columns that
// a partial change of a history had. It is null for a complete change.
const PresentColumn = "_deltaload_present"

var presentField = arrow.Field{Name: PresentColumn, Type: arrow.BinaryTypes.String, Nullable: true}

// absentID identifies a set of the table's columns that a change lacks.
type absentID int32

// complete is the empty set.
const complete absentID = 0

// absentSets interns the sets of columns that changes lack.
type absentSets struct {
	names []string
	// bits holds, for each of the table's columns, its bit in Spec.Absent, or -1 if it is not optional.
	bits []int
	// bitmaps is indexed by absentID.
	bitmaps   [][]byte
	byBitmap  map[string]absentID
	byPresent map[string]absentID
}

func newAbsentSets(spec Spec, schema *arrow.Schema) *absentSets {
	s := &absentSets{names: spec.Optional, byBitmap: map[string]absentID{}, byPresent: map[string]absentID{}}
	bitByName := make(map[string]int, len(s.names))
	for bit, name := range s.names {
		bitByName[name] = bit + 1
	}
	for _, field := range schema.Fields() {
		s.bits = append(s.bits, bitByName[field.Name]-1)
	}
	s.intern(make([]byte, bitutil.BytesForBits(int64(len(s.names)))))
	return s
}

func (s *absentSets) intern(bitmap []byte) absentID {
	id, known := s.byBitmap[string(bitmap)]
	if !known {
		id = absentID(len(s.bitmaps))
		s.byBitmap[string(bitmap)], s.bitmaps = id, append(s.bitmaps, slices.Clone(bitmap))
	}
	return id
}

// hasPartial reports whether any set but the empty one has been interned.
func (s *absentSets) hasPartial() bool { return len(s.bitmaps) > 1 }

// contains takes the index of one of the table's columns.
func (s *absentSets) contains(id absentID, column int) bool {
	return s.bits[column] >= 0 && bitutil.BitIsSet(s.bitmaps[id], s.bits[column])
}

func (s *absentSets) intersect(a, b absentID) absentID {
	bitmap := slices.Clone(s.bitmaps[a])
	for i, other := range s.bitmaps[b] {
		bitmap[i] &= other
	}
	return s.intern(bitmap)
}

// formatPresent returns the value of presentField for a set. Unlike the absent
// columns, the present ones stay the same when the table gains a column.
func (s *absentSets) formatPresent(id absentID) string {
	present := []string{}
	for bit, name := range s.names {
		if name != "" && !bitutil.BitIsSet(s.bitmaps[id], bit) {
			present = append(present, name)
		}
	}
	text, _ := json.Marshal(present) // strings always encode
	return string(text)
}

func (s *absentSets) parsePresent(text string) (absentID, error) {
	if id, known := s.byPresent[text]; known {
		return id, nil
	}
	var present []string
	if err := json.Unmarshal([]byte(text), &present); err != nil {
		return complete, fmt.Errorf("column %s of a tombstone: %w", presentField.Name, err)
	}
	slices.Sort(present)
	bitmap := slices.Clone(s.bitmaps[complete])
	for bit, name := range s.names {
		_, isPresent := slices.BinarySearch(present, name)
		bitutil.SetBitTo(bitmap, bit, name != "" && !isPresent)
	}
	s.byPresent[text] = s.intern(bitmap)
	return s.byPresent[text], nil
}

// readAbsent returns the set of each row of a batch of changes or tombstones, or nil if all rows are complete.
func (s *absentSets) readAbsent(batch arrow.RecordBatch, absentColumn string) (ids []absentID, err error) {
	last := int(batch.NumCols()) - 1
	name, values := batch.ColumnName(last), batch.Column(last)
	if name != absentColumn && name != presentField.Name || values.NullN() == values.Len() {
		return nil, nil
	}
	ids = make([]absentID, values.Len())
	deleted := deletions(batch)
	for row := 0; row < len(ids) && err == nil; row++ {
		switch bitmaps, isChange := values.(*array.FixedSizeBinary); {
		case values.IsNull(row) || deleted(row):
		case isChange:
			ids[row] = s.intern(bitmaps.Value(row))
		default:
			ids[row], err = s.parsePresent(values.ValueStr(row))
		}
	}
	return ids, err
}

// FindPartialRows returns a function that reports whether a row of a batch lacks a column, or nil if the batch has no absentColumn.
func FindPartialRows(batch arrow.RecordBatch, absentColumn string) func(row int) bool {
	indexes := batch.Schema().FieldIndices(absentColumn)
	if len(indexes) == 0 {
		return nil
	}
	bitmaps := batch.Column(indexes[0]).(*array.FixedSizeBinary)
	return func(row int) bool {
		return slices.ContainsFunc(bitmaps.Value(row), func(bits byte) bool { return bits != 0 })
	}
}
