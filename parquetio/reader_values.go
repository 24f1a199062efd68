package parquetio

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
)

const int96Bytes = 12

// storage describes how the PLAIN values of a column become Arrow values.
type storage struct {
	physical    format.Type
	storedWidth int // for BYTE_ARRAY, that of the length prefix
	width       int // 0 for a string or binary, and 1 for a boolean
	// unpack converts fixed-width values, or a single BYTE_ARRAY value.
	unpack func(to, from []byte) error
}

func selectStorage(element *schemaElement, dataType arrow.DataType, calendars calendars) storage {
	s := storage{physical: element.Type.V, unpack: copyValues}
	switch s.physical {
	case format.Boolean:
		s.width = 1
	case format.ByteArray:
		s.storedWidth = lengthBytes
	case format.Int32, format.Float:
		s.storedWidth, s.width = 4, 4
	case format.Int64, format.Double:
		s.storedWidth, s.width = 8, 8
	case format.Int96:
		s.storedWidth, s.width, s.unpack = int96Bytes, 8, unpackInt96
		return s.withTimestampRebase(calendars.int96, arrow.Microsecond)
	case format.FixedLenByteArray:
		s.storedWidth, s.width = int(element.TypeLength), int(element.TypeLength)
	}
	switch dataType := dataType.(type) {
	case *arrow.Int8Type, *arrow.Uint8Type:
		s.width, s.unpack = 1, narrow[uint8]
	case *arrow.Int16Type, *arrow.Uint16Type:
		s.width, s.unpack = 2, narrow[uint16]
	case arrow.DecimalType:
		s.width = dataType.(arrow.FixedWidthDataType).Bytes()
		s.unpack = selectDecimalUnpacker(s.physical, s.storedWidth, s.width)
	case *arrow.Date32Type:
		if calendar := calendars.dateTime; calendar != nil {
			s.unpack = func(to, from []byte) error {
				copy(to, from)
				return calendar.rebaseDates(unsafecast.Slice[int32](to))
			}
		}
	case *arrow.TimestampType:
		// Spark rebases neither TIMESTAMP_NTZ nor nanoseconds.
		if dataType.TimeZone != "" && dataType.Unit != arrow.Nanosecond {
			return s.withTimestampRebase(calendars.dateTime, dataType.Unit)
		}
	}
	return s
}

func (s storage) withTimestampRebase(calendar *hybridCalendar, unit arrow.TimeUnit) storage {
	if unpack := s.unpack; calendar != nil {
		s.unpack = func(to, from []byte) error {
			if err := unpack(to, from); err != nil {
				return err
			}
			return calendar.rebaseTimestamps(unsafecast.Slice[int64](to), unit)
		}
	}
	return s
}

func copyValues(to, from []byte) error {
	copy(to, from)
	return nil
}

// unpackInt96 converts to microseconds. Nanoseconds cannot hold the years 1 and 9999, which Spark tables often have.
func unpackInt96(to, from []byte) error {
	out := unsafecast.Slice[int64](to)
	for i := range out {
		stored := from[i*int96Bytes:][:int96Bytes]
		nanoseconds, day := int64(binary.LittleEndian.Uint64(stored)), int64(int32(binary.LittleEndian.Uint32(stored[8:])))-julianUnixEpoch
		midnight, isInRange := changeUnit(day, nanosPerDay, int64(time.Microsecond))
		microseconds, isExact := changeUnit(nanoseconds, 1, int64(time.Microsecond))
		out[i] = midnight + microseconds
		if !isInRange || (out[i] < midnight) != (microseconds < 0) {
			return newConversionError("the INT96 value of day %d is outside the range of a timestamp", day)
		}
		if !isExact {
			return newConversionError("the INT96 value %s is finer than a microsecond", time.Unix(day*secondsPerDay, nanoseconds).UTC().Format(time.RFC3339Nano))
		}
	}
	return nil
}

func selectDecimalUnpacker(physical format.Type, storedWidth, width int) func(to, from []byte) error {
	switch {
	case physical == format.Int32:
		return decimalsOf[int32]
	case physical == format.Int64:
		return decimalsOf[int64]
	case physical == format.ByteArray:
		return unpackDecimal
	case width == 16 && storedWidth <= 16:
		return func(to, from []byte) error {
			bigEndianDecimals(to, from, storedWidth)
			return nil
		}
	}
	return func(to, from []byte) (err error) {
		for ; len(to) > 0 && err == nil; to, from = to[width:], from[storedWidth:] {
			err = unpackDecimal(to[:width], from[:storedWidth])
		}
		return err
	}
}

// unpackDecimal converts one big-endian two's complement integer to little-endian, with the width of to.
func unpackDecimal(to, from []byte) error {
	var sign byte
	if len(from) > 0 && from[0] >= 0x80 {
		sign = 0xFF
	}
	for ; len(from) > len(to); from = from[1:] {
		if from[0] != sign || from[1]&0x80 != sign&0x80 {
			return newConversionError("a decimal value has more than %d bits", 8*len(to))
		}
	}
	slices.Reverse(to[:copy(to, from)])
	fill(to[len(from):], sign)
	return nil
}

func narrow[T uint8 | uint16](to, from []byte) error {
	out := unsafecast.Slice[T](to)
	for i := range out {
		out[i] = T(binary.LittleEndian.Uint32(from[4*i:]))
	}
	return nil
}

func decimalsOf[T int32 | int64](to, from []byte) error {
	out := unsafecast.Slice[decimal128.Num](to)
	for i, number := range unsafecast.Slice[T](from) {
		out[i] = decimal128.New(int64(number)>>63, uint64(number))
	}
	return nil
}

// bigEndianDecimals reads 16 bytes for each, and so needs padding behind from.
func bigEndianDecimals(to, from []byte, size int) {
	out, spare := unsafecast.Slice[decimal128.Num](to), uint(128-8*size)
	for i := range out {
		number := wideDecimal(from[i*size : i*size+16])
		high, low := number.HighBits(), number.LowBits()
		if spare >= 64 {
			out[i] = decimal128.New(high>>63, uint64(high>>(spare-64)))
		} else {
			out[i] = decimal128.New(high>>spare, low>>spare|uint64(high)<<(64-spare))
		}
	}
}

// appendPicked appends the entries of the dictionary from at the indices picks.
func (v *values) appendPicked(from *values, picks []int32) (err error) {
	// An index out of range panics. Validating only then saves a pass over the indices.
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if slices.Min(picks) >= 0 && int(slices.Max(picks)) < from.len() {
			panic(cause)
		}
		err = newCorruptionError("a dictionary index is out of range")
	}()
	if v.width == 0 {
		v.appendPickedTexts(from, picks)
		return nil
	}
	at := len(v.data)
	v.data = reserve(v.data, len(picks)*v.width)[:at+len(picks)*v.width]
	from.gatherInto(v.data[at:], picks)
	return nil
}

// spread moves the last values, present in number, to the places that are valid.
func (v *values) spread(valid []byte, present int) {
	more := len(valid) - present
	v.data = reserve(v.data, more*v.width)[:len(v.data)+more*v.width]
	switch v.width {
	case 0:
		v.offsets = reserve(v.offsets, more)[:len(v.offsets)+more]
		ends := v.offsets[len(v.offsets)-len(valid)-1:]
		for i := len(valid) - 1; i >= 0; i-- {
			ends[i+1] = ends[present]
			present -= int(valid[i])
		}
	case 1:
		spreadFixed[uint8](v.data, valid, present, 1)
	case 2:
		spreadFixed[uint16](v.data, valid, present, 1)
	case 4:
		spreadFixed[uint32](v.data, valid, present, 1)
	case 8, 16:
		spreadFixed[uint64](v.data, valid, present, v.width/8)
	default:
		slots := v.data[len(v.data)-len(valid)*v.width:]
		for i := len(valid) - 1; i >= 0; i-- {
			slot := slots[i*v.width:][:v.width]
			if valid[i] == 0 {
				clear(slot)
				continue
			}
			present--
			copy(slot, slots[present*v.width:])
		}
	}
}

// spreadFixed moves values that are made of so many numbers each, and makes nulls 0.
func spreadFixed[T uint8 | uint16 | uint32 | uint64](data, valid []byte, present, parts int) {
	all := unsafecast.Slice[T](data)
	for part := range parts {
		places, from := all[len(all)-len(valid)*parts+part:], present
		for i := len(valid) - 1; i >= 0; i-- {
			from -= int(valid[i])
			places[i*parts] = places[from*parts] & -T(valid[i])
		}
	}
}
