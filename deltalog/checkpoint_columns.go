package deltalog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/parquetio"
)

// columnReader decodes a row group a column at a time, into the struct fields
// whose JSON names match. Columns without such a field are never read.
type columnReader struct {
	group parquet.RowGroup
	// omit names the kind of action that is not wanted.
	omit string
	// usesLegacyCalendar means that typed statistics before 1900 may be in Spark's legacy calendar.
	usesLegacyCalendar bool
}

func newColumnReader(file *parquet.File, group parquet.RowGroup, action string) columnReader {
	return columnReader{group, action, parquetio.UsesLegacyCalendar(file.Metadata().KeyValueMetadata)}
}

// A target returns the Go value that a column has in a row, making its parents on the way.
type target func(row int) reflect.Value

func (r columnReader) records(root *parquet.Column) ([]record, error) {
	var records []record
	at := func(row int) reflect.Value {
		for row >= len(records) { // in steps, as the footer may claim too many rows
			records = append(records, make([]record, min(int(r.group.NumRows())-len(records), recordsPerStep))...)
		}
		return reflect.ValueOf(&records[row]).Elem()
	}
	// Statistics are half of the work, so they are read on another core.
	var stats []string
	var beside errgroup.Group
	if add := root.Column("add"); r.omit != "add" && add != nil && add.Column("stats") != nil {
		beside.Go(func() (err error) {
			stats, err = r.texts(add.Column("stats"))
			return err
		})
	}
	if err := errors.Join(r.read(root, reflect.TypeFor[record](), at), beside.Wait()); err != nil {
		return nil, err
	}
	for row := range min(len(stats), len(records)) {
		if add := records[row].Add; add != nil {
			add.Stats = stats[row]
		}
	}
	lacksStats := false
	for _, record := range records {
		if add := record.Add; add != nil {
			lacksStats = lacksStats || add.Stats == ""
			add.DeletionVector = unlessBlank(add.DeletionVector)
		}
		if remove := record.Remove; remove != nil {
			remove.DeletionVector = unlessBlank(remove.DeletionVector)
		}
	}
	if lacksStats && root.Column("add").Column(columnStats) != nil {
		stats, err := r.statsJSON(root.Column("add").Column(columnStats), len(records))
		if err != nil {
			return nil, err
		}
		for row, record := range records {
			if record.Add != nil && record.Add.Stats == "" {
				record.Add.Stats = string(stats[row])
			}
		}
	}
	return records, nil
}

const recordsPerStep = 128 * 1024

// texts returns a string column by row, without the nulls at its end.
func (r columnReader) texts(column *parquet.Column) (texts []string, err error) {
	defer catchMalformed(&err)
	texts = make([]string, 0, min(max(r.group.NumRows(), 0), recordsPerStep))
	err = r.scan(column, column.MaxDefinitionLevel(), func(row int, value parquet.Value) error {
		texts = append(texts, make([]string, max(row+1-len(texts), 0))...)
		return assign(reflect.ValueOf(&texts[row]).Elem(), value)
	})
	return texts, err
}

// unlessBlank drops the all-empty deletion vectors that early delta-rs wrote for none.
func unlessBlank(vector *DeletionVector) *DeletionVector {
	if vector == nil || vector.StorageType == "" {
		return nil
	}
	return vector
}

// storedFields returns the fields of an action that checkpoints hold, by name.
func storedFields(goType reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(goType) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "commitInfo" {
			fields[name] = field
		}
	}
	return fields
}

func (r columnReader) read(column *parquet.Column, goType reflect.Type, at target) error {
	switch goType.Kind() {
	case reflect.Pointer:
		return r.read(column, goType.Elem(), func(row int) reflect.Value { return allocate(at(row)) })
	case reflect.Struct:
		for name, field := range storedFields(goType) {
			if child := column.Column(name); child != nil && name != r.omit && name != "stats" {
				if err := r.read(child, field.Type, func(row int) reflect.Value { return at(row).FieldByIndex(field.Index) }); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		return nil
	case reflect.Map:
		return r.readMap(column, goType, at)
	case reflect.Slice:
		for len(column.Columns()) == 1 {
			column = column.Columns()[0]
		}
		return r.scan(column, column.MaxDefinitionLevel(), func(row int, value parquet.Value) error {
			if value.Kind() != parquet.ByteArray {
				return fmt.Errorf("found %s where a string belongs", value.Kind())
			}
			list := at(row)
			list.Set(reflect.Append(list, reflect.ValueOf(string(value.ByteArray()))))
			return nil
		})
	default:
		return r.scan(column, column.MaxDefinitionLevel(), func(row int, value parquet.Value) error { return assign(at(row), value) })
	}
}

func allocate(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		pointer.Set(reflect.New(pointer.Type().Elem()))
	}
	return pointer.Elem()
}

func assign(field reflect.Value, value parquet.Value) error {
	switch kind := value.Kind(); {
	case kind == parquet.ByteArray && field.Kind() == reflect.String:
		field.SetString(string(value.ByteArray()))
	case kind == parquet.Boolean && field.Kind() == reflect.Bool:
		field.SetBool(value.Boolean())
	case kind == parquet.Int32 && field.CanInt():
		field.SetInt(int64(value.Int32()))
	case kind == parquet.Int64 && field.CanInt():
		field.SetInt(value.Int64())
	default:
		return fmt.Errorf("found %s where %s belongs", kind, field.Kind())
	}
	return nil
}

// maxSharedMaps bounds the search for equal maps, which is in vain for tags that differ from file to file.
const maxSharedMaps = 4096

// readMap fills a map[string]string or a map[string]*string. An empty one stays
// nil. Rows with equal content, as the files of a partition have, share one map.
func (r columnReader) readMap(column *parquet.Column, goType reflect.Type, at target) error {
	if len(column.Columns()) != 1 || len(column.Columns()[0].Columns()) != 2 {
		return errors.New("the column is not a map")
	}
	pair := column.Columns()[0]
	var sides [2]packedLists // keys, values
	for i := range sides {
		if err := r.scan(pair.Columns()[i], pair.MaxDefinitionLevel(), sides[i].add); err != nil {
			return err
		}
	}
	if !slices.Equal(sides[0].rows, sides[1].rows) {
		return errors.New("a map's keys and values do not pair up")
	}
	shared := map[string]reflect.Value{}
	var content []byte
	for i, row := range sides[0].rows {
		content = append(append(content[:0], sides[0].list(i)...), sides[1].list(i)...)
		built, ok := shared[string(content)]
		if !ok {
			built = reflect.MakeMap(goType)
			keys, values := unpack(sides[0].list(i)), unpack(sides[1].list(i))
			for j := range min(len(keys), len(values)) {
				value := reflect.ValueOf(values[j])
				if goType.Elem().Kind() == reflect.String {
					value = value.Elem() // a null leaves the key out
				}
				if keys[j] != nil {
					built.SetMapIndex(reflect.ValueOf(*keys[j]), value)
				}
			}
			if len(shared) < maxSharedMaps {
				shared[string(content)] = built
			}
		}
		at(row).Set(built)
	}
	return nil
}

// packedLists holds a list of strings for some rows, each string after its length plus one, or 0 for a null.
type packedLists struct {
	rows, ends []int
	data       []byte
}

func (p *packedLists) add(row int, value parquet.Value) error {
	if len(p.rows) == 0 || p.rows[len(p.rows)-1] != row {
		p.rows, p.ends = append(p.rows, row), append(p.ends, 0)
	}
	if value.IsNull() {
		p.data = append(p.data, 0)
	} else if value.Kind() == parquet.ByteArray {
		p.data = append(binary.AppendUvarint(p.data, uint64(len(value.ByteArray())+1)), value.ByteArray()...)
	} else {
		return fmt.Errorf("found %s where a string belongs", value.Kind())
	}
	p.ends[len(p.ends)-1] = len(p.data)
	return nil
}

func (p *packedLists) list(i int) []byte {
	if i == 0 {
		return p.data[:p.ends[0]]
	}
	return p.data[p.ends[i-1]:p.ends[i]]
}

func unpack(list []byte) []*string {
	var texts []*string
	for len(list) > 0 {
		size, width := binary.Uvarint(list)
		var text *string
		if list = list[width:]; size > 0 {
			text, list = new(string(list[:size-1])), list[size-1:]
		}
		texts = append(texts, text)
	}
	return texts
}

// scan visits the values of a leaf column that are defined at least to a level.
func (r columnReader) scan(column *parquet.Column, level int, visit func(row int, value parquet.Value) error) error {
	if !column.Leaf() {
		return errors.New("found a group where a value belongs")
	}
	pages := r.group.ColumnChunks()[column.Index()].Pages()
	defer pages.Close()
	values := make([]parquet.Value, 256)
	for row := -1; ; {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			if int64(row+1) != r.group.NumRows() {
				return fmt.Errorf("found %d rows of %d", row+1, r.group.NumRows())
			}
			return nil
		} else if err != nil {
			return err
		}
		levels := page.DefinitionLevels()
		if len(levels) > 0 && int(slices.Max(levels)) < level {
			row += int(page.NumRows())
		} else {
			for reader := page.Values(); err == nil; {
				var n int
				n, err = reader.ReadValues(values)
				for _, value := range values[:n] {
					if value.RepetitionLevel() == 0 {
						row++
					}
					if row < 0 || int64(row) >= r.group.NumRows() {
						return errors.New("a value lies outside the rows")
					}
					if value.DefinitionLevel() >= level {
						if err := visit(row, value); err != nil {
							return err
						}
					}
				}
			}
		}
		parquet.Release(page)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
}
