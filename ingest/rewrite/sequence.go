package rewrite

import (
	"encoding/binary"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// encodeSequence is encodeColumn for the values of a sequence, in which text sorts as appendSequenceText defines.
func encodeSequence(column arrow.Array) encoder {
	texts, isText := column.(*array.String)
	if !isText {
		return encodeColumn(column, false)
	}
	return func(to []byte, row int) []byte {
		if texts.IsNull(row) {
			return append(to, 0)
		}
		return appendSequenceText(append(to, 1), texts.Value(row))
	}
}

// appendSequenceText appends bytes that sort in the order of text sequences. Text sorts by its bytes,
// except that a leading number sorts by its length first, without leading zeros. The number starts with a
// digit and includes the ASCII letters and digits after it, so that fixed-width hexadecimal keeps its order.
func appendSequenceText(to []byte, text string) []byte {
	isDigit := func(c byte) bool { return c-'0' < 10 }
	if text == "" || !isDigit(text[0]) {
		return append(to, text...)
	}
	text = strings.TrimLeft(text, "0")
	length := 0
	for length < len(text) && (isDigit(text[length]) || text[length]|0x20-'a' < 26) {
		length++
	}
	return append(binary.BigEndian.AppendUint32(append(to, '0'), uint32(length)), text...)
}

// newSequenceEncoder returns an encoder that appends nothing if the merge has no sequence.
func (c *Changes) newSequenceEncoder(batch arrow.RecordBatch) encoder {
	if c.spec.Sequence == "" {
		return encodeTogether(nil)
	}
	return encodeSequence(columnOf(batch, c.sequence.fields[0].Name))
}
