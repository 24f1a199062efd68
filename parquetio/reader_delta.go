package parquetio

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"
)

// deltaGroupSize is the number of deltas that are unpacked at a time. Every miniblock holds a multiple of it.
const deltaGroupSize = 32

// deltaDecoder decodes DELTA_BINARY_PACKED incrementally, since a few bytes can encode
// billions of values. A copy of a decoder continues independently of the original.
type deltaDecoder struct {
	data                          []byte // followed by pagePadding
	miniblockCount, miniblockSize int
	// packedCount is the number of deltas that are not yet unpacked, of which miniblockRemaining are in the current miniblock.
	packedCount, miniblockRemaining int
	bitWidths                       []byte // of the block's later miniblocks
	bitWidth                        uint
	minDelta, previous              int64
	// group[groupStart:groupEnd] holds the next values.
	group                [deltaGroupSize]int64
	groupStart, groupEnd int
}

// reset reads the header at the start of data.
func (d *deltaDecoder) reset(data []byte) error {
	var header [3]int
	for i := range header {
		value, size := binary.Uvarint(data)
		if size <= 0 || value > math.MaxInt32 {
			return errMalformedPage
		}
		header[i], data = int(value), data[size:]
	}
	blockSize, miniblockCount, valueCount := header[0], header[1], header[2]
	first, size := binary.Varint(data)
	if size <= 0 || blockSize == 0 || miniblockCount == 0 || blockSize%miniblockCount != 0 {
		return errMalformedPage
	}
	*d = deltaDecoder{
		data: data[size:], miniblockCount: miniblockCount, miniblockSize: blockSize / miniblockCount,
		packedCount: max(valueCount-1, 0), previous: first, groupEnd: min(valueCount, 1),
	}
	d.group[0] = first
	if d.miniblockSize%deltaGroupSize != 0 {
		return newUnsupportedError("DELTA_BINARY_PACKED miniblocks of %d values", d.miniblockSize)
	}
	return nil
}

// getRemainingCount returns the number of values that have not been read.
func (d *deltaDecoder) getRemainingCount() int { return d.packedCount + d.groupEnd - d.groupStart }

func (d *deltaDecoder) startMiniblock() error {
	if len(d.bitWidths) == 0 {
		minDelta, size := binary.Varint(d.data)
		if size <= 0 || size+d.miniblockCount > len(d.data) {
			return errMalformedPage
		}
		d.minDelta, d.bitWidths, d.data = minDelta, d.data[size:][:d.miniblockCount], d.data[size+d.miniblockCount:]
	}
	d.bitWidth, d.bitWidths, d.miniblockRemaining = uint(d.bitWidths[0]), d.bitWidths[1:], d.miniblockSize
	// Some writers omit the padding of the last miniblock.
	if d.bitWidth > 64 || min(d.miniblockSize, d.packedCount)*int(d.bitWidth) > 8*len(d.data) {
		return errMalformedPage
	}
	return nil
}

// advance moves past count deltas of the current miniblock.
func (d *deltaDecoder) advance(count int) {
	d.data = d.data[min(count/8*int(d.bitWidth), len(d.data)):]
	d.miniblockRemaining, d.packedCount = d.miniblockRemaining-count, max(d.packedCount-count, 0)
}

func (d *deltaDecoder) unpackGroup() error {
	if d.packedCount == 0 {
		return errMalformedPage
	}
	if d.miniblockRemaining == 0 {
		if err := d.startMiniblock(); err != nil {
			return err
		}
	}
	d.groupStart, d.groupEnd = 0, min(deltaGroupSize, d.packedCount)
	group := d.group[:d.groupEnd]
	if d.bitWidth == 0 {
		clear(group)
	} else {
		bitpack.Unpack(group, d.data[:bitpack.ByteCount(uint(len(group))*d.bitWidth)+bitpack.PaddingInt64], d.bitWidth)
	}
	previous, minDelta := d.previous, d.minDelta
	for i, delta := range group {
		previous += delta + minDelta
		group[i] = previous
	}
	d.previous = previous
	d.advance(deltaGroupSize)
	return nil
}

// read fills out. The values of a 32-bit column are the low halves.
func (d *deltaDecoder) read(out []int64) error {
	for len(out) > 0 {
		if d.groupStart == d.groupEnd {
			if err := d.unpackGroup(); err != nil {
				return err
			}
		}
		count := copy(out, d.group[d.groupStart:d.groupEnd])
		out, d.groupStart = out[count:], d.groupStart+count
	}
	return nil
}

// findTrailingData returns the bytes after the encoded values, for a decoder that has just been reset.
func (d *deltaDecoder) findTrailingData() ([]byte, error) {
	cursor := *d
	for cursor.packedCount > 0 {
		if err := cursor.startMiniblock(); err != nil {
			return nil, err
		}
		cursor.advance(cursor.miniblockSize)
	}
	return cursor.data, nil
}

// deltaBytesDecoder decodes DELTA_LENGTH_BYTE_ARRAY and, if hasPrefixes is set, DELTA_BYTE_ARRAY.
type deltaBytesDecoder struct {
	hasPrefixes                  bool
	prefixLengths, suffixLengths deltaDecoder
	suffixes, previous           []byte
}

func (d *deltaBytesDecoder) reset(data []byte, hasPrefixes bool) (err error) {
	d.hasPrefixes, d.previous = hasPrefixes, d.previous[:0]
	decoders := []*deltaDecoder{&d.prefixLengths, &d.suffixLengths}
	if !hasPrefixes {
		decoders = decoders[1:]
	}
	for _, decoder := range decoders {
		if err := decoder.reset(data); err != nil {
			return err
		}
		if data, err = decoder.findTrailingData(); err != nil {
			return err
		}
	}
	d.suffixes = data
	return nil
}

// readLengths returns the prefix and suffix lengths of the next count values, in scratch.
func (d *deltaBytesDecoder) readLengths(count int, scratch *pieceScratch) (prefixes, suffixes []int64, err error) {
	prefixes, suffixes = scratch.prefixLengths[:count], scratch.integers[:count]
	if d.hasPrefixes {
		err = d.prefixLengths.read(prefixes)
	} else {
		clear(prefixes)
	}
	if err != nil {
		return nil, nil, err
	}
	return prefixes, suffixes, d.suffixLengths.read(suffixes)
}

// findMaxLength validates the lengths of all values, and returns the greatest. It must precede appendPlain.
func (d *deltaBytesDecoder) findMaxLength(limits *scanLimits, scratch *pieceScratch) (maxLength int, _ error) {
	cursor, previousLength, suffixTotal := *d, 0, 0
	for cursor.suffixLengths.getRemainingCount() > 0 {
		if err := limits.ctx.Err(); err != nil {
			return 0, err
		}
		prefixes, suffixes, err := cursor.readLengths(min(cursor.suffixLengths.getRemainingCount(), leafPiece), scratch)
		if err != nil {
			return 0, err
		}
		for i := range suffixes {
			prefix, suffix := int(int32(prefixes[i])), int(int32(suffixes[i]))
			suffixTotal += suffix
			if prefix < 0 || suffix < 0 || suffixTotal > len(d.suffixes) {
				return 0, errMalformedPage
			}
			if prefix > previousLength {
				// parquet-java before 1.8 continued from the previous page.
				return 0, newUnsupportedError("a DELTA_BYTE_ARRAY prefix that is longer than the previous value of its page")
			}
			previousLength = prefix + suffix
			maxLength = max(maxLength, previousLength)
		}
	}
	return maxLength, nil
}

// appendPlain appends the next count values in the PLAIN encoding. fixedLength is 0 for BYTE_ARRAY.
func (d *deltaBytesDecoder) appendPlain(plain []byte, count, fixedLength int, scratch *pieceScratch) ([]byte, error) {
	prefixes, suffixes, err := d.readLengths(count, scratch)
	if err != nil {
		return nil, err
	}
	previous := d.previous
	for i := range suffixes {
		prefix, suffix := int(int32(prefixes[i])), int(int32(suffixes[i]))
		plain = reserve(plain, lengthBytes+prefix+suffix+pagePadding)
		if fixedLength == 0 {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(prefix+suffix))
		} else if prefix+suffix != fixedLength {
			return nil, errMalformedPage
		}
		start := len(plain)
		plain = append(append(plain, previous[:prefix]...), d.suffixes[:suffix]...)
		previous, d.suffixes = plain[start:], d.suffixes[suffix:]
	}
	if d.hasPrefixes {
		d.previous = append(d.previous[:0], previous...)
	}
	return plain, nil
}
