package infer

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// Surveyor classifies values, by trying them in the builders that would have to take them.
type Surveyor struct {
	// TextOnly rules out every type but text.
	TextOnly bool
	// Locate gives the place of an offset in the text that is being surveyed.
	Locate func(offset int) Sighting
	// Base is the position of that text.
	Base column.Position

	rules   *column.Rules
	trials  [len(candidates)]*column.Builder
	skipper scan.Skipper
	scratch []byte
	members int
	longKey int
}

// NewSurveyor returns a surveyor for the goroutine that owns rules.
func NewSurveyor(rules *column.Rules) *Surveyor {
	s := &Surveyor{rules: rules}
	for i, t := range candidates {
		s.trials[i] = column.NewBuilder(&column.Field{Field: arrow.Field{Type: t, Nullable: true}, Inferred: true}, rules)
	}
	return s
}

// enoughText is the lead of plain text over typed values at which a column is not worth counting further.
const enoughText = 64

// Value adds a value, found at offset, to a column's evidence.
func (s *Surveyor) Value(e *Evidence, value []byte, spelling column.Spelling, offset int) {
	if s.rules.IsNull(value, spelling) || e.untyped > e.typed+enoughText {
		return
	}
	if s.TextOnly {
		e.shapes, e.ruledOut, e.untyped = e.shapes|scalars, allRuledOut, e.untyped+1
		return
	}
	if e.ruledOut == allButNumbers && spelling != column.String && isSmallCount(value) {
		e.typed++
		return
	}
	before, typed := e.ruledOut, false
	for i, trial := range s.trials {
		if before != allRuledOut && before>>i&1 != 0 {
			continue
		}
		if trial.Append(value, spelling) == column.Fits {
			typed = true
			trial.Truncate(0)
		} else {
			e.ruledOut |= 1 << i
		}
	}
	if !column.ShowsType(value, spelling) {
		return
	}
	if e.shapes |= scalars; typed {
		e.typed++
	} else {
		e.untyped++
	}
	if e.witness == nil || e.culprit == nil && e.ruledOut == allRuledOut {
		seen := s.Locate(offset)
		seen.Value = string(value[:min(len(value), 200)])
		if e.witness = earlier(e.witness, &seen); e.ruledOut == allRuledOut {
			e.culprit = &seen
		}
	}
}

// isSmallCount recognises the commonest value, which fits both types of number.
func isSmallCount(value []byte) bool {
	return len(value) > 0 && len(value) <= 15 && (value[0] != '0' || len(value) == 1) && !slices.ContainsFunc(value, func(c byte) bool { return c-'0' > 9 })
}

// Records adds the well-formed JSON objects at the given offsets of padded text.
// It stops early once there are too many columns. It returns the offset of a key
// that is too long for a column, or 0.
func (s *Surveyor) Records(e *Evidence, root *column.Field, text []byte, offsets []int) (longKey int) {
	s.members, s.longKey = 0, 0
	for _, offset := range offsets {
		s.json(e, root, text[:len(text)+scan.Padding], offset)
	}
	return s.longKey
}

// json surveys the value at i for the field f, which is nil if there is none yet.
func (s *Surveyor) json(e *Evidence, f *column.Field, text []byte, i int) int {
	if f != nil && f.Inferred && f.Type.ID() != arrow.MAP {
		f = nil
	}
	switch {
	case text[i] == 'n' || f != nil && len(f.Children) == 0 && f.Type.ID() != arrow.STRUCT:
		return s.skipper.Skip(text, i, 0)
	case text[i] == '{':
		return s.object(e, f, text, i)
	case text[i] == '[':
		e.shapes |= arrays
		if f != nil && f.Type.ID() != arrow.LIST {
			return s.skipper.Skip(text, i, 0)
		} else if f != nil {
			f = f.Children[0]
		}
		i, more := scan.Open(text, i, ']')
		for more {
			i, more = scan.Next(text, s.json(e.elements(), f, text, i), ']')
		}
		return i
	case text[i] == '"':
		value, end := scan.String(text, i, &s.scratch)
		s.Value(e, value, column.String, i)
		return end
	}
	end := s.skipper.Skip(text, i, 0)
	s.Value(e, text[i:end], column.Literal, i)
	return end
}

func (s *Surveyor) object(e *Evidence, f *column.Field, text []byte, i int) int {
	isMap := f != nil && f.Type.ID() == arrow.MAP
	if !isMap {
		e.shapes |= objects
	}
	i, more := scan.Open(text, i, '}')
	for more {
		key, end := scan.String(text, i, &s.scratch)
		value := scan.Colon(text, end)
		switch {
		case len(key) > scan.MaxName && !isMap:
			s.longKey = cmp.Or(s.longKey, i)
			fallthrough
		case s.members > 2*scan.MaxColumns:
			end = s.skipper.Skip(text, value, 0)
		case isMap:
			end = s.json(e.elements(), f.Children[1], text, value)
		default:
			name, known := string(key), len(e.members)
			member := e.Member(name, column.Position{Source: s.Base.Source, Offset: s.Base.Offset + int64(i)})
			s.members += len(e.members) - known
			end = s.json(member, f.Child(name), text, value)
		}
		i, more = scan.Next(text, end, '}')
	}
	return i
}
