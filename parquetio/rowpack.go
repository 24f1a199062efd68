package parquetio

import "encoding/binary"

// Rows that wait for their partition's turn are packed, so that moving one is a
// single copy however many columns and partitions there are. A packed row is its
// length in four bytes, then the cells of each leaf. A cell is its definition
// level, its value if it has one, and in a repeated leaf the next cell's
// repetition level, which is 0 at the end. A byte array starts with its length.
const lengthBytes = 4

func packedLength(data []byte) int { return int(binary.LittleEndian.Uint32(data)) }

func putPackedLength(data []byte, length int) { binary.LittleEndian.PutUint32(data, uint32(length)) }

// measure adds to each row's size what its cells of one leaf take.
func measure(l *leaf, c *cells, sizes []int) {
	if c.def == nil && c.rep == nil {
		for row := range sizes {
			sizes[row] += 1 + l.width
		}
		if l.width == 0 {
			for row := range sizes {
				sizes[row] += lengthBytes + int(c.offsets[row+1]-c.offsets[row])
			}
		}
		return
	}
	row, value, levels := -1, 0, 1+min(int(l.rep), 1)
	for i := range c.count {
		if c.rep == nil || c.rep[i] == 0 {
			row++
		}
		sizes[row] += levels
		if c.def == nil || c.def[i] == l.def {
			if sizes[row] += l.width; l.width == 0 {
				sizes[row] += lengthBytes + len(c.at(value))
			}
			value++
		}
	}
}

// pack writes each row's cells of one leaf at its cursor, and advances that.
func pack(l *leaf, c *cells, out []byte, cursors []int) {
	if c.def == nil && c.rep == nil && l.width == 8 {
		def, data := l.def, c.data
		for row, at := range cursors {
			cell := out[at : at+9]
			cell[0], *(*[8]byte)(cell[1:]) = def, [8]byte(data[8*row:])
			cursors[row] = at + 9
		}
		return
	}
	row, value := 0, 0
	for i := range c.count {
		at, def := cursors[row], l.def
		if c.def != nil {
			def = c.def[i]
		}
		out[at] = def
		at++
		if def == l.def {
			data := c.at(value)
			if l.width == 0 {
				putPackedLength(out[at:], len(data))
				at += lengthBytes
			}
			at += copy(out[at:], data)
			value++
		}
		var next byte
		if c.rep != nil {
			if i+1 < c.count {
				next = c.rep[i+1]
			}
			out[at] = next
			at++
		}
		if cursors[row] = at; next == 0 {
			row++
		}
	}
}

// unpack is the reverse of pack. It reuses the buffers of c.
func unpack(l *leaf, c *cells, in []byte, cursors []int) {
	if l.rep == 0 && l.width == 8 {
		unpackWords(l.def, c, in, cursors)
		return
	}
	def, rep, data, offsets := c.def[:0], c.rep[:0], c.data[:0], append(c.offsets[:0], 0)
	full, width, repeated := l.def, l.width, l.rep > 0
	for row, at := range cursors {
		for next := byte(0); ; {
			level := in[at]
			def = append(def, level)
			at++
			switch {
			case level != full:
			case width > 0:
				data = appendShort(data, in[at:at+width])
				at += width
			default:
				end := at + lengthBytes + packedLength(in[at:])
				data = appendShort(data, in[at+lengthBytes:end])
				offsets = append(offsets, int32(len(data)))
				at = end
			}
			if repeated {
				rep, next = append(rep, next), in[at]
				at++
			}
			if next == 0 {
				break
			}
		}
		cursors[row] = at
	}
	*c = cells{count: len(def), def: def, rep: rep, values: values{width: width, data: data, offsets: offsets}}
}

// appendShort moves a short value as one block, where both sides have room for that, which beats a call.
func appendShort(to, value []byte) []byte {
	const block = 32
	if at := len(to); len(value) <= block && min(cap(value), cap(to)-at) >= block {
		*(*[block]byte)(to[at : at+block]) = [block]byte(value[:block])
		return to[:at+len(value)]
	}
	return append(to, value...)
}

// unpackWords is unpack for the commonest leaf: eight bytes wide, and not repeated.
func unpackWords(full byte, c *cells, in []byte, cursors []int) {
	def, data, size := reserve(c.def[:0], len(cursors))[:len(cursors)], reserve(c.data[:0], 8*len(cursors))[:8*len(cursors)], 0
	for row, at := range cursors {
		level := in[at]
		if level == full {
			*(*[8]byte)(data[size:]) = [8]byte(in[at+1:])
			size, at = size+8, at+8
		}
		def[row], cursors[row] = level, at+1
	}
	*c = cells{count: len(def), def: def, values: values{width: 8, data: data[:size]}}
}
