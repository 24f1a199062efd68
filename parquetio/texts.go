package parquetio

import "encoding/binary"

// textBlock is the room behind its end that lets a text be moved in blocks, which beats a call.
const textBlock = 64

// textMove is the progress of appending count texts of from to to.
type textMove struct {
	from, to    []byte
	offsets     []int32 // delimit the texts of from, unless they are PLAIN
	read        int     // is the place in from, if they are
	picks, ends []int32
	done, count int
}

// run leaves to the kernel what it can do, and the rest to one, which reports whether to go on.
func (m *textMove) run(kernel func(*textMove), one func() bool) {
	for ; m.done < m.count; m.done++ {
		if hasKernels {
			kernel(m)
		}
		if m.done == m.count || !one() {
			return
		}
	}
}

func (m *textMove) put(text []byte) {
	m.to = append(reserve(m.to, len(text)+textBlock), text...)
	m.ends[m.done] = int32(len(m.to))
}

// startMove makes room for the offsets of count more texts.
func (v *values) startMove(from []byte, count int) textMove {
	at := len(v.offsets)
	v.offsets = reserve(v.offsets, count)[:at+count]
	return textMove{from: from, to: v.data, ends: v.offsets[at:], count: count}
}

// appendPickedTexts panics at a pick beyond from.
func (v *values) appendPickedTexts(from *values, picks []int32) {
	m := v.startMove(from.data, len(picks))
	m.offsets, m.picks = from.offsets, picks
	m.run(pickTexts, func() bool {
		m.put(from.at(int(picks[m.done])))
		return true
	})
	v.data = m.to
}

// appendPlainTexts decodes count texts, and returns what follows them.
func (v *values) appendPlainTexts(plain []byte, count int) (rest []byte, ok bool) {
	m := v.startMove(plain, count)
	m.run(readPlainTexts, func() bool {
		in := plain[m.read:]
		if len(in) < 4 || 4+packedLength(in) > len(in) {
			return false
		}
		m.put(in[4:][:packedLength(in)])
		m.read += 4 + packedLength(in)
		return true
	})
	v.data = m.to
	return plain[m.read:], m.done == count
}

// appendPlain appends v in the PLAIN encoding, but booleans still as bytes.
func (v *values) appendPlain(page []byte) []byte {
	if v.width > 0 || len(v.offsets) == 0 {
		return append(reserve(page, len(v.data)), v.data...)
	}
	size := int(v.offsets[v.len()]-v.offsets[0]) + 4*v.len()
	m := textMove{from: v.data, to: reserve(page, size+textBlock), offsets: v.offsets, count: v.len()}
	m.run(writePlainTexts, func() bool {
		text := v.at(m.done)
		m.to = append(binary.LittleEndian.AppendUint32(m.to, uint32(len(text))), text...)
		return true
	})
	return m.to
}
