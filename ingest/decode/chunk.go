package decode

import (
	"bytes"
	"fmt"

	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// wholeFile is the offset of a fault that has no line.
const wholeFile = -1

// chunk is some whole records of a file.
type chunk struct {
	text       []byte // padded
	offset     int64
	line       int64
	final      bool
	transcoded bool
	// outsideRoot is the offset of JSON that --json-root does not lead into, from 1.
	outsideRoot int
	// nullEnvelopes holds the end offsets of the envelopes with null at --json-root. Some may lie beyond text.
	nullEnvelopes []int
	// ofRows says that the text spells rows of a Parquet file, one to a line.
	ofRows bool

	// The last answer of lineOf, from which the next is counted.
	countedTo int
	counted   int64
}

func (c *chunk) lineOf(at int) int64 {
	if at = min(at, len(c.text)); at > 0 && at < len(c.text) && c.text[at] == '\n' && c.text[at-1] == '\r' {
		at--
	}
	if at < c.countedTo {
		c.counted -= scan.CountLines(c.text[at:c.countedTo])
	} else {
		c.counted += scan.CountLines(c.text[c.countedTo:at])
	}
	c.countedTo = at
	return c.line + c.counted
}

// checkText finds the first bytes that are not text.
func (c *chunk) checkText() *fault {
	at, cause := scan.InvalidUTF8(c.text), "is not valid UTF-8"
	if at < 0 {
		return nil
	}
	if c.transcoded {
		cause = "has bytes that its encoding lacks"
	}
	start := max(bytes.LastIndexAny(c.text[:at], "\r\n")+1, at-20)
	line, _ := scan.Line(c.text[start:min(at+20, len(c.text))])
	return fatalAt(at, Rejection{Value: string(line), Cause: cause, Remedy: "name the file's encoding with --encoding, such as windows-1252"})
}

// locate completes a fault's rejection with its place.
func (w *worker) locate(f *fault) *Rejection {
	r := f.Rejection
	r.File, r.Value = w.in.Name, clip(w.redactValue(f))
	if f.at != wholeFile {
		r.Line = w.chunk.lineOf(f.at)
		if json, ok := w.in.layout.(*jsonLayout); ok && json.oneLine {
			r.Cause += fmt.Sprintf(" (at byte %d)", w.chunk.offset+int64(f.at))
		}
	}
	return &r
}
