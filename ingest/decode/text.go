package decode

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// textStream is a file's text, in UTF-8, with room to put back what was taken too early.
type textStream struct {
	reader     io.Reader
	pending    []byte
	eof        bool
	transcoded bool
}

const byteOrderMark = "\ufeff"

// marks are the byte-order marks, the longer first. A nil encoding is UTF-8.
var marks = []struct {
	bytes    string
	encoding encoding.Encoding
}{
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{byteOrderMark, nil},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// transcode goes by the byte-order mark at the start of head, or else by stated.
// It puts head back.
func (t *textStream) transcode(head []byte, stated encoding.Encoding) {
	for _, mark := range marks {
		for bytes.HasPrefix(head, []byte(mark.bytes)) {
			head, stated = head[len(mark.bytes):], mark.encoding
		}
	}
	if stated == nil {
		t.putBack(head)
		return
	}
	rest := io.Reader(bytes.NewReader(bytes.Clone(head)))
	if !t.eof {
		rest = io.MultiReader(rest, bufio.NewReaderSize(t.reader, defaultChunkSize))
	}
	spelled, _ := stated.NewEncoder().Bytes(replacement) // nothing if the encoding lacks it
	*t = textStream{reader: transform.NewReader(rest, strictDecoder{stated.NewDecoder(), spelled}), transcoded: true, pending: t.pending}
}

var replacement = []byte("\ufffd")

// strictDecoder leaves invalid UTF-8 where x/text would quietly put U+FFFD for
// bytes that it cannot read, so that the file is rejected at that line.
type strictDecoder struct {
	transform.Transformer
	// spelled is U+FFFD in the file's own encoding.
	spelled []byte
}

func (d strictDecoder) Transform(text, raw []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(text, raw, atEOF)
	if at := bytes.Index(text[:written], replacement); at >= 0 &&
		(len(d.spelled) == 0 || bytes.Count(text[:written], replacement) > bytes.Count(raw[:read], d.spelled)) {
		copy(text[at:], "\xff??")
	}
	return written, read, err
}

// fill extends text to size bytes, or to the end of the stream, within its capacity.
func (t *textStream) fill(text []byte, size int) ([]byte, error) {
	n := copy(text[len(text):size], t.pending)
	text, t.pending = text[:len(text)+n], t.pending[:copy(t.pending, t.pending[n:])]
	for len(text) < size && !t.eof {
		n, err := t.reader.Read(text[len(text):size])
		text = text[:len(text)+n]
		if t.eof = err == io.EOF; err != nil && !t.eof {
			return text, err
		}
	}
	return text, nil
}

func (t *textStream) ended() bool { return t.eof && len(t.pending) == 0 }

func (t *textStream) putBack(text []byte) {
	later := len(t.pending)
	t.pending = append(t.pending, text...)
	if later > 0 {
		copy(t.pending[len(text):], t.pending[:later])
		copy(t.pending, text)
	}
}
