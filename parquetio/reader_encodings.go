package parquetio

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"
)

// oldDictionary is the earlier name of RLEDictionary, which many writers still use.
const oldDictionary format.Encoding = 2

// valueDecoder decodes the values of a column chunk's pages, without their levels.
type valueDecoder struct {
	storage
	*pieceScratch
	dictionary          values
	maxDictionaryLength int

	// encoding selects the field that holds the rest of the current page: plain, indices, integers or byteArrays.
	encoding   format.Encoding
	plain      []byte
	indices    runs
	integers   deltaDecoder
	byteArrays deltaBytesDecoder
	// maxLength is the size of the page's longest value. For a small PLAIN page, which cannot expand, it is the fixed width.
	maxLength int
	// transcoded holds values of other encodings after their conversion to PLAIN.
	transcoded []byte
}

func (d *valueDecoder) reset(storage storage, scratch *pieceScratch) {
	d.storage, d.pieceScratch, d.maxDictionaryLength = storage, scratch, 0
	d.dictionary = values{width: d.width, data: d.dictionary.data[:0], offsets: d.dictionary.offsets[:0]}
	if d.physical == format.Boolean { // booleans are decoded as indices of one bit
		d.dictionary.data = append(d.dictionary.data, 0, 1)
	}
}

// readDictionary decodes the dictionary page in pages.content.
func (d *valueDecoder) readDictionary(pages *pageSource) error {
	header := &pages.header.DictionaryPageHeader.V
	if d.physical == format.Boolean || header.Encoding != format.Plain && header.Encoding != oldDictionary {
		return newUnsupportedError("a %s dictionary in encoding %d (%s)", d.physical, header.Encoding, header.Encoding)
	}
	if err := d.startPlain(pages.content, pages.limits); err != nil {
		return err
	}
	entries, count := &d.dictionary, int(header.NumValues)
	entries.data, entries.offsets = entries.data[:0], append(entries.offsets[:0], 0)
	var err error
	if d.width == 0 && len(d.plain) > largeValueBytes {
		err = entries.compactPlainTexts(d.plain, count)
		pages.content = nil // the dictionary owns that buffer
	} else {
		err = d.appendPlain(entries, count)
	}
	d.maxDictionaryLength = d.width
	for i := 1; i < len(entries.offsets) && err == nil; i++ {
		d.maxDictionaryLength = max(d.maxDictionaryLength, int(entries.offsets[i]-entries.offsets[i-1]))
	}
	return err
}

// compactPlainTexts decodes count PLAIN byte arrays in place, and makes plain the buffer of v.
func (v *values) compactPlainTexts(plain []byte, count int) error {
	v.data = plain[:0]
	for range count {
		value, rest, ok := cutLengthPrefixed(plain)
		if !ok {
			return errMalformedPage
		}
		v.data, plain = append(v.data, value...), rest
		v.offsets = append(v.offsets, int32(len(v.data)))
	}
	return nil
}

// cutLengthPrefixed splits data after the byte array at its start.
func cutLengthPrefixed(data []byte) (value, rest []byte, ok bool) {
	if len(data) < lengthBytes || lengthBytes+packedLength(data) > len(data) {
		return nil, nil, false
	}
	end := lengthBytes + packedLength(data)
	return data[lengthBytes:end], data[end:], true
}

func (d *valueDecoder) startPlain(content []byte, limits *scanLimits) error {
	d.encoding, d.plain, d.maxLength = format.Plain, content, d.width
	if d.physical == format.ByteArray && len(content) > min(largeValueBytes, limits.getMaxRowBytes()) {
		for value, rest, ok := cutLengthPrefixed(content); ok; value, rest, ok = cutLengthPrefixed(rest) {
			d.maxLength = max(d.maxLength, len(value))
		}
	}
	return limits.admitSize("a value", d.maxLength)
}

// startPage prepares to decode content, the values of a data page.
func (d *valueDecoder) startPage(content []byte, pageEncoding format.Encoding, limits *scanLimits) (err error) {
	isBoolean, isByteArray := d.physical == format.Boolean, d.physical == format.ByteArray
	d.encoding, d.maxLength = pageEncoding, d.width
	switch {
	case isBoolean && pageEncoding == format.Plain:
		d.encoding, d.indices = format.RLEDictionary, runs{data: content, width: 1, packed: 8 * len(content)}
	case len(content) == 0: // every cell must be null, whatever the encoding
		d.encoding, d.indices = format.RLEDictionary, runs{}
	case isBoolean && pageEncoding == format.RLE:
		data, _, ok := cutLengthPrefixed(content)
		if !ok {
			return errMalformedPage
		}
		d.encoding, d.indices = format.RLEDictionary, runsUpTo(1, data)
	case pageEncoding == format.Plain:
		return d.startPlain(content, limits)
	case !isBoolean && (pageEncoding == format.RLEDictionary || pageEncoding == oldDictionary):
		d.encoding, d.indices = format.RLEDictionary, runs{data: content[1:], width: uint(content[0])}
		d.maxLength = max(d.width, d.maxDictionaryLength)
	case pageEncoding == format.DeltaBinaryPacked && (d.physical == format.Int32 || d.physical == format.Int64):
		err = d.integers.reset(content)
	case pageEncoding == format.DeltaLengthByteArray && isByteArray,
		pageEncoding == format.DeltaByteArray && (isByteArray || d.physical == format.FixedLenByteArray):
		if err := d.byteArrays.reset(content, pageEncoding == format.DeltaByteArray); err != nil {
			return err
		}
		d.maxLength, err = d.byteArrays.findMaxLength(limits, d.pieceScratch)
		d.maxLength = max(d.maxLength, d.width)
	case pageEncoding == format.ByteStreamSplit && !isBoolean && !isByteArray:
		d.transcoded, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(reserve(d.transcoded[:0], len(content)+pagePadding), content, d.storedWidth)
		d.encoding, d.plain, err = format.Plain, d.transcoded, classifyDecodingError(err)
	case pageEncoding == format.ALP && (d.physical == format.Float || d.physical == format.Double):
		err = d.transcodeALP(content)
	default:
		return newUnsupportedError("%s values in encoding %d (%s)", d.physical, pageEncoding, pageEncoding)
	}
	if err != nil {
		return err
	}
	return limits.admitSize("a value", d.maxLength)
}

func (d *valueDecoder) transcodeALP(content []byte) error {
	const countOffset = 3
	if len(content) >= countOffset+4 && int(binary.LittleEndian.Uint32(content[countOffset:]))*d.width > maxPageBytes {
		return &LimitError{"a decoded page", maxPageBytes}
	}
	var err error
	if d.physical == format.Float {
		d.transcoded, err = decodeAs(new(alp.Encoding).DecodeFloat, d.transcoded, content)
	} else {
		d.transcoded, err = decodeAs(new(alp.Encoding).DecodeDouble, d.transcoded, content)
	}
	d.encoding, d.plain = format.Plain, d.transcoded
	return classifyDecodingError(err)
}

// decodeAs calls a decoder of typed values with a byte buffer.
func decodeAs[T any](decode func([]T, []byte) ([]T, error), buffer, content []byte) ([]byte, error) {
	decoded, err := decode(unsafecast.Slice[T](buffer), content)
	return unsafecast.Slice[byte](decoded), err
}

// classifyDecodingError converts an error of parquet-go's decoders.
func classifyDecodingError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, encoding.ErrNotSupported):
		return newUnsupportedError("%v", err)
	}
	return newCorruptionError("a page does not decode: %v", err)
}

// appendValues appends the page's next count values to out. count is at most leafPiece.
func (d *valueDecoder) appendValues(out *values, count int) (err error) {
	switch d.encoding {
	case format.RLEDictionary:
		if err := d.indices.read(d.ids[:count]); err != nil {
			return err
		}
		return out.appendPicked(&d.dictionary, d.ids[:count])
	case format.DeltaBinaryPacked:
		integers := d.pieceScratch.integers[:count]
		err, d.plain = d.integers.read(integers), unsafecast.Slice[byte](integers)
		if d.physical == format.Int32 {
			for i, integer := range integers {
				d.ids[i] = int32(integer)
			}
			d.plain = unsafecast.Slice[byte](d.ids[:count])
		}
	case format.DeltaLengthByteArray, format.DeltaByteArray:
		fixedLength := 0
		if d.physical == format.FixedLenByteArray {
			fixedLength = d.storedWidth
		}
		d.transcoded, err = d.byteArrays.appendPlain(d.transcoded[:0], count, fixedLength, d.pieceScratch)
		d.plain = d.transcoded
	}
	if err != nil {
		return err
	}
	return d.appendPlain(out, count)
}

// appendPlain moves count values from d.plain to out.
func (d *valueDecoder) appendPlain(out *values, count int) error {
	storedSize := count * d.storedWidth
	if count < 0 || storedSize > len(d.plain) {
		return errMalformedPage
	}
	var ok bool
	if d.width == 0 {
		if d.plain, ok = out.appendPlainTexts(d.plain, count); !ok {
			return errMalformedPage
		}
		return nil
	}
	start := len(out.data)
	out.data = reserve(out.data, count*d.width)[:start+count*d.width]
	if d.physical != format.ByteArray {
		stored := d.plain[:storedSize]
		d.plain = d.plain[storedSize:]
		return d.unpack(out.data[start:], stored)
	}
	for ; start < len(out.data); start += d.width {
		var stored []byte
		if stored, d.plain, ok = cutLengthPrefixed(d.plain); !ok {
			return errMalformedPage
		}
		if err := d.unpack(out.data[start:start+d.width], stored); err != nil {
			return err
		}
	}
	return nil
}
