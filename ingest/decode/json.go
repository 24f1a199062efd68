package decode

import (
	"bytes"
	"fmt"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// jsonLayout is how a JSON file holds its records.
type jsonLayout struct {
	frame scan.Frame
	// byLine says that records start on new lines, so that reading can go on after a malformed one.
	byLine  bool
	oneLine bool
}

func (in *reading) startJSON(w *worker) *fault {
	head, f := in.take(w, nil, headSize)
	if f != nil {
		return f
	}
	in.advance(head, 0, 0)
	if len(head) > 1 && (head[0] == 0 || head[1] == 0) {
		return fatalAt(wholeFile, Rejection{Cause: "has NUL bytes, so it is not UTF-8 text", Remedy: "name the file's encoding with --encoding, such as utf-16le"})
	}
	head = bytes.TrimSpace(head)
	l := &jsonLayout{frame: scan.Frame{Path: w.jsonRoot}, oneLine: !bytes.ContainsAny(head, "\r\n")}
	l.frame.Arrays = len(l.frame.Path) > 0 || len(head) == 0 || head[0] == '['
	extension, _ := extensionsOf(in.Name)
	l.byLine = !l.frame.Arrays && (bytes.Contains(head, []byte("\n{")) || extension != ".json" && bytes.Contains(head, []byte("}\n")))
	in.layout, in.folders = l, foldersOf(in.Name)
	return nil
}

func (l *jsonLayout) split(w *worker, text []byte, final bool) (size int, lines int64) {
	if size = len(text); !final && !l.frame.Arrays {
		size = scan.LastLineBreak(text)
	}
	if l.frame.Arrays || size == 0 && !final && (!l.byLine || len(text) > largeChunk) {
		size = l.frame.Split(text, final)
		w.chunk.outsideRoot = l.frame.Astray + 1
		w.chunk.nullEnvelopes = l.frame.NullEnvelopes
	}
	return size, scan.CountLines(text[:size])
}

func (l *jsonLayout) decode(w *worker) *fault {
	size := len(w.chunk.text)
	text := w.chunk.text[:size+scan.Padding]
	w.json.Reset(w.chunk.text)
	w.records = w.records[:0]
	needsSurvey, left := false, 0
	for i := 0; ; left-- {
		if i = scan.Space(text, i); text[i] != '{' {
			i = nextRecord(text, i)
		}
		if i >= size {
			break
		}
		if left == 0 {
			w.makeRoom()
			left = w.sliceRows()
		}
		end, f := l.record(w, i)
		if f != nil {
			return f
		}
		i, needsSurvey = end, needsSurvey || w.widen
	}
	// The first record to have a key gives its spelling and its place.
	chunkEnd := w.position(int64(size))
	w.builders.Walk(func(b *column.Builder) {
		needsSurvey = needsSurvey || b.Touched && !b.First.Before(chunkEnd)
		b.Named, b.Touched = b.Named || b.Touched, false
	})
	if needsSurvey && len(w.records) > 0 {
		surveyor, found := w.survey()
		if at := surveyor.Records(found, w.root, w.chunk.text, w.records); at > 0 {
			return faultOf(column.Problem{Misfit: column.LongKey, At: at, Value: string(text[at+1 : at+scan.MaxName])}, at, at)
		}
	}
	for _, end := range w.chunk.nullEnvelopes {
		if end <= size && int64(end) > w.loadedBytes() {
			w.tally.nullEnvelopes++
		}
	}
	return l.checkEnd(w)
}

// nextRecord passes commas, the record separators of RFC 7464, and the marks that joining files leaves.
func nextRecord(text []byte, i int) int {
	for {
		switch i = scan.Space(text, i); {
		case text[i] == ',' || text[i] == 0x1E || text[i] == endOfFileMark:
			i++
		case string(text[i:i+len(byteOrderMark)]) == byteOrderMark:
			i += len(byteOrderMark)
		default:
			return i
		}
	}
}

func (l *jsonLayout) checkEnd(w *worker) *fault {
	switch {
	case w.chunk.outsideRoot > 0:
		return fatalAt(w.chunk.outsideRoot-1, Rejection{Cause: fmt.Sprintf("has no array or object at %q", w.JSONRoot), Remedy: "check --json-root"})
	case w.chunk.final && l.frame.Arrays && l.frame.Unclosed:
		return fatalAt(len(w.chunk.text), Rejection{Cause: "ends before its last bracket is closed", Remedy: "send the whole file"})
	}
	return nil
}

// record handles the record at start, and returns the offset after it.
func (l *jsonLayout) record(w *worker, start int) (end int, _ *fault) {
	d, rows := &w.json, w.builders.Len()
	isNew := int64(start) >= w.loadedBytes()
	if isNew && w.chunk.text[start] == '{' {
		if end = d.Record(w.builders, start); end >= 0 {
			w.records, w.widen = append(w.records, start), w.widen || d.Widen
			if w.rescuedData != nil {
				if d.Rescued.AppendTo(w.rescuedData); d.Problem.Misfit != column.Fits {
					w.noteRescued(faultOf(d.Problem, start, end))
				}
			}
			w.appended(start, end)
			return end, w.endRows(1)
		}
		w.builders.Truncate(rows)
	}
	f := l.diagnose(w, start)
	if loaded, cut := w.isLoaded(start, f.end); loaded {
		return f.end, cut
	}
	return f.end, w.badRecord(f, w.chunk.text[start:f.end])
}

// diagnose finds the end of a record that was not appended, and what is wrong with it.
func (l *jsonLayout) diagnose(w *worker, start int) *fault {
	d, text := &w.json, w.chunk.text
	problem := d.Problem
	end := d.Skip(start)
	switch {
	case end >= 0 && text[start] == '{':
		return faultOf(problem, start, end)
	case end >= 0:
		if l.byLine {
			end = resume(text, start)
		}
		return &fault{at: start, start: start, end: end, malformed: true, Rejection: Rejection{
			Value: string(text[start:min(end, start+200)]), Cause: "is not a JSON object", Remedy: "make each record an object, or check --format and --json-root",
		}}
	}
	f := faultOf(d.Problem, start, resume(text, start))
	if f.at >= len(text) || l.byLine && f.at >= f.end {
		f.at, f.Value, f.Cause = start, clip(string(text[start:min(f.end, start+200)])), "is JSON that is cut short"
		f.fatal, f.malformed = false, true // what the parser met lay beyond the record
	}
	if f.fatal = f.fatal || !l.byLine; !f.fatal {
		f.Remedy = "correct the line, or load with --on-error skip-row or rescue"
	}
	return f
}

// resume returns the end of a malformed record: before the next line that is
// neither indented nor a closing bracket.
func resume(text []byte, start int) int {
	for i := start; ; {
		next := bytes.IndexByte(text[i:], '\n')
		if i += next + 1; next < 0 || i == len(text) {
			return start + max(len(bytes.TrimRight(text[start:], " \t\r\n")), 1)
		}
		before, after := bytes.TrimRight(text[start:i], " \t\r\n"), bytes.TrimLeft(text[i:], " \t\r\n")
		if c := text[i]; c > ' ' && c != '}' && c != ']' || bytes.HasSuffix(before, []byte{'}'}) && bytes.HasPrefix(after, []byte{'{'}) {
			return start + max(len(before), 1)
		}
		i = max(i, len(text)-len(after)-1)
	}
}
