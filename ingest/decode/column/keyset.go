package column

import "github.com/apache/arrow-go/v18/arrow"

// keySet finds the repeated keys of one map value.
type keySet struct {
	first int
	large map[string]bool
}

// add reports whether the key at a row is new, when those before it have been added.
func (s *keySet) add(keys *Builder, at int) bool {
	const few = 16
	last := keys.raw(at)
	if at-s.first < few {
		for row := s.first; row < at; row++ {
			if string(keys.raw(row)) == string(last) {
				return false
			}
		}
		return true
	}
	if s.large == nil {
		s.large = map[string]bool{}
		for row := s.first; row < at; row++ {
			s.large[string(keys.raw(row))] = true
		}
	}
	known := s.large[string(last)]
	s.large[string(last)] = true
	return !known
}

func (b *Builder) raw(row int) []byte {
	if b.offsets != nil && b.Children == nil {
		return b.text[b.offsets[row]:b.offsets[row+1]]
	}
	width := b.wordsPerValue()
	return arrow.GetBytes(b.words[row*width : (row+1)*width])
}
