package column

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// KeyPolicy is what becomes of a column that the schema lacks.
type KeyPolicy uint8

// The policies.
const (
	Add KeyPolicy = iota
	Refuse
	Rescue
	Ignore
)

// spareCells bounds the nulls with which the arrays of one record may be filled out.
const spareCells = 1 << 22

// JSON appends JSON records to builders, led by their schema.
type JSON struct {
	NewKeys KeyPolicy
	// RescueMisfits moves values that do not fit to Rescued.
	RescueMisfits bool

	// Rescued holds the last record's rescued values.
	Rescued Rescued
	// Widen says that the last record needs a new or a wider column.
	Widen bool
	// Problem is why the last record was not appended or, failing that, its first rescued misfit.
	Problem Problem
	// Hollow gathers some paths of new keys that had no value to show their type.
	Hollow map[string]bool

	text    []byte
	stops   scan.Stops
	skipper scan.Skipper
	scratch []byte
	key     []byte
	// cells counts the values in the arrays of the record at start.
	cells, start int
}

// Reset sets the padded text that offsets refer to.
func (d *JSON) Reset(text []byte) {
	d.text = text[:len(text)+scan.Padding]
	d.stops.Mark(text)
}

// Record appends the object at i to the children of root, but for reserved
// ones, and returns the offset after it. If that is negative, there is a
// Problem and the caller must truncate root.
func (d *JSON) Record(root *Builder, i int) int {
	d.Widen, d.Problem.Misfit, d.cells, d.start, root.rules.At = false, Fits, 0, i, i
	d.Rescued.Reset()
	return d.object(root, i, 0)
}

// Skip returns the offset after the value at i. If that is negative, there is a Problem.
func (d *JSON) Skip(i int) int { return d.skip(i, 0) }

func (d *JSON) skip(i, depth int) int {
	d.skipper.Solid, d.skipper.TooDeep = false, false
	end := d.skipper.Skip(d.text, i, depth)
	if end >= 0 {
		return end
	}
	if d.malformed(^end); d.skipper.TooDeep {
		d.Problem.Misfit = TooDeep
	}
	return -1
}

func (d *JSON) malformed(at int) int {
	end := max(at, min(at+40, len(d.text)-scan.Padding))
	line, _ := scan.Line(d.text[at:end])
	d.Problem = Problem{Misfit: Malformed, At: at, Value: string(line)}
	return -1
}

// value appends the value at i. The quick cases come first.
func (d *JSON) value(b *Builder, i, depth int) int {
	text := d.text
	c := text[i]
	switch b.kind {
	case arrow.STRING:
		if c == '"' && b.plainText {
			return d.plainString(b, i)
		}
	case arrow.INT64, arrow.INT32:
		if v, length := scalar.QuickInt(text[i:]); length > 0 && endsNumber[text[i+length]] && (b.kind == arrow.INT64 || v == int64(int32(v))) {
			b.appendWord(v)
			return i + length
		}
	case arrow.FLOAT64, arrow.FLOAT32, arrow.DECIMAL128:
		v, length, places := scalar.QuickFloat(text[i:], '.')
		if word, ok := b.fractionWord(v, length, places); ok && length > 0 && endsNumber[text[i+length]] {
			if b.appendWord(word); b.kind == arrow.DECIMAL128 {
				b.words = append(b.words, word>>63)
			}
			return i + length
		}
	case arrow.BOOL:
		w := binary.LittleEndian.Uint64(text[i:])
		if truth := boolWord(uint32(w) == trueWord); truth|boolWord(w<<24>>24 == falseWord) != 0 {
			b.appendWord(truth)
			return i + 5 - int(truth)
		}
	case arrow.DATE32, arrow.TIMESTAMP:
		if c == '"' && b.quickMoments() {
			if v, length := b.quickMoment(text[i+1:]); length > 0 && text[i+1+length] == '"' {
				b.appendWord(v)
				return i + length + 2
			}
		}
	case arrow.STRUCT:
		if c == '{' {
			return d.object(b, i, depth)
		}
	case arrow.LIST:
		if c == '[' {
			return d.array(b, i, depth)
		}
	case arrow.MAP:
		if c == '{' {
			return d.entries(b, i, depth)
		}
	}
	if binary.LittleEndian.Uint32(text[i:]) == nullWord && b.Nullable {
		b.AppendNull()
		return i + len("null")
	}
	return d.anyValue(b, i, depth)
}

var endsNumber = [256]bool{',': true, '}': true, ']': true, ' ': true, '\n': true, '\r': true}

func (d *JSON) plainString(b *Builder, i int) int {
	text, used := d.text, len(b.text)
	if end := d.stops.Next(i + 1); text[end] == '"' {
		if size := end - i - 1; cap(b.text)-used >= size+shortText {
			copyShort(b.text[used:cap(b.text)], text[i+1:], size)
			b.text = b.text[:used+size]
		} else {
			b.text = append(b.text, text[i+1:end]...)
		}
		b.endText()
		return end + 1
	}
	out, end := scan.AppendString(b.text, text, i)
	if end < 0 {
		return d.malformed(^end)
	}
	b.text = out
	b.endText()
	return end
}

func (d *JSON) anyValue(b *Builder, i, depth int) int {
	end := d.skip(i, depth)
	if end < 0 {
		return end
	}
	value, misfit := d.text[i:end], Missing
	switch d.text[i] {
	case 'n':
	case '"':
		value, _ = scan.String(d.text, i, &d.scratch)
		misfit = b.Append(value, String)
	default:
		if b.Blank && !d.skipper.Solid {
			b.text = append(b.text, value...)
			b.endText()
			return end
		}
		misfit = b.Append(value, Literal)
	}
	switch {
	case misfit == Fits:
		return end
	case b.Inferred || b.Outgrows(misfit):
		d.Widen = true
	case !d.misfit(Problem{misfit, b.Path, b.Field, string(value), i}, b.Nullable, end):
		return -1
	}
	b.AppendNull()
	return end
}

// misfit rescues the value that ends at end, or makes it the record's problem.
func (d *JSON) misfit(p Problem, rescuable bool, end int) (rescued bool) {
	if p.Misfit == Missing {
		p.Value = ""
	}
	rescued = rescuable && d.RescueMisfits
	if !rescued || d.Problem.Misfit == Fits {
		d.Problem = p
	}
	if rescued {
		d.Rescued.AddJSON(p.Path, d.text[p.At:end])
	}
	return rescued
}

func (d *JSON) array(b *Builder, i, depth int) int {
	element := b.Children[0]
	i, more := scan.Open(d.text, i, ']')
	for more {
		if d.cells += element.Leaves(); d.cells > spareCells+(i-d.start)/2 {
			d.Problem = Problem{Misfit: TooMany, Path: b.Path, At: i}
			return -1
		}
		if i = d.value(element, i, depth+1); i < 0 {
			return i
		}
		i, more = scan.Next(d.text, i, ']')
	}
	return d.endList(b, i)
}

func (d *JSON) endList(b *Builder, end int) int {
	if end < 0 {
		return d.malformed(^end)
	}
	b.offsets = append(b.offsets, int32(b.Children[0].n))
	b.n++
	return end
}

func (d *JSON) entries(b *Builder, i, depth int) int {
	keys, values := b.Children[0], b.Children[1]
	seen := keySet{first: keys.n}
	i, more := scan.Open(d.text, i, '}')
	for more {
		at := i
		key, i0 := d.readKey(i)
		if i0 < 0 {
			return i0
		}
		misfit := keys.Append(key, String)
		if misfit == Fits && !seen.add(keys, keys.n-1) {
			misfit = Repeated
		}
		if misfit != Fits {
			d.Problem = Problem{misfit, keys.Path, keys.Field, string(key), at}
			return -1
		}
		if i = d.value(values, i0, depth+1); i < 0 {
			return i
		}
		i, more = scan.Next(d.text, i, '}')
	}
	return d.endList(b, i)
}

// readKey returns the key at i and the offset of its value.
func (d *JSON) readKey(i int) (key []byte, value int) {
	if d.text[i] != '"' {
		return nil, d.malformed(i)
	}
	key, i = scan.String(d.text, i, &d.key)
	if i = scan.Colon(d.text, i); i < 0 {
		return nil, d.malformed(^i)
	}
	return key, i
}
