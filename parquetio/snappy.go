package parquetio

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
)

// snappyMethod is a way to make the elements of a Snappy block. Any reader decodes them all.
type snappyMethod int

const (
	byLiteral  snappyMethod = iota // no compression, for data that would barely shrink
	byShortcut                     // the compressor for the page's kind of content
	bySearch                       // the general compressor, and by far the slowest
)

// pageContent is what the values of a page look like.
type pageContent int

const (
	ofAnything pageContent = iota
	ofWords                // numbers of eight bytes
	ofText
)

// recentPlaces has, by hash, the low bits of the place where a value was last seen.
type recentPlaces [1 << recentBits]uint16

const recentBits = 14

// snappyChoice is the method that did best on a recent page of a column.
type snappyChoice struct {
	method snappyMethod
	pages  int // until the next trial
}

// snappy stores the prefix as a literal, which spares joining it to the body.
func (p *pager) snappy(body []byte, content pageContent, choice *snappyChoice) (lead, rest []byte) {
	p.lead = binary.AppendUvarint(p.lead[:0], uint64(len(p.prefix)+len(body)))
	p.lead = append(appendLiteralTag(p.lead, len(p.prefix)), p.prefix...)
	switch choice.pages--; {
	case choice.pages < 0:
		rest = p.chooseSnappy(body, content, choice)
	case choice.method == byShortcut:
		if rest = p.shortcut(body, content); rest == nil {
			rest = p.search(body)
		}
	case choice.method == bySearch:
		rest = p.search(body)
	}
	if len(rest) == 0 || len(rest) >= len(body) {
		p.lead, rest = appendLiteralTag(p.lead, len(body)), body
	}
	return p.lead, rest
}

// chooseSnappy takes the quickest method that is within a sixth of the smallest result.
func (p *pager) chooseSnappy(body []byte, content pageContent, choice *snappyChoice) []byte {
	const pagesBetweenTrials, smallestSample = 63, 1024
	searched := p.search(body)
	*choice = snappyChoice{method: bySearch}
	if len(body) < smallestSample {
		return searched
	}
	choice.pages = pagesBetweenTrials
	allowed := len(searched) + len(searched)/6
	if size := len(p.shortcut(body, content)); size > 0 && size <= allowed && size < len(body)-len(body)/32 {
		choice.method = byShortcut
	} else if len(body) <= allowed {
		choice.method = byLiteral
	}
	return searched
}

// shortcut returns nil if there is none for the content.
func (p *pager) shortcut(body []byte, content pageContent) []byte {
	switch {
	case content == ofWords:
		return p.compressWords(body)
	case content == ofText && hasKernels && len(body) > 2*phraseMargin:
		return p.compressPhrases(body)
	}
	return nil
}

func (p *pager) search(body []byte) []byte {
	p.compressed = reserve(p.compressed[:0], s2.MaxEncodedLen(len(body)))
	block := s2.EncodeSnappy(p.compressed[:cap(p.compressed)], body)
	_, header := binary.Uvarint(block)
	return block[header:]
}

// appendLiteralTag announces size bytes that follow as they are.
func appendLiteralTag(block []byte, size int) []byte {
	switch {
	case size == 0:
		return block
	case size <= 60:
		return append(block, byte(size-1)<<2)
	}
	return binary.LittleEndian.AppendUint32(append(block, 63<<2), uint32(size-1))
}

func (p *pager) recentPlaces() *recentPlaces {
	if p.recent == nil {
		p.recent = new(recentPlaces)
	}
	return p.recent
}

// phraseMargin is the end of a page that matchPhrases may read, but not start a match in.
const phraseMargin = 128

func phrasesRoom(size int) int { return size + size/8 + phraseMargin }

// compressPhrases tries one match at the start of each word, which on prose and
// names is several times as quick as searching, for about a tenth more bytes.
func (p *pager) compressPhrases(body []byte) []byte {
	const lead = 8
	recent := p.recentPlaces()
	clear(recent[:]) // a place from another page might lie before this one
	out := reserve(p.shortened[:0], phrasesRoom(len(body)))
	out = append(appendLiteralTag(out, lead), body[:lead]...)
	written, covered := matchPhrases(&out[:cap(out)][len(out)], &body[lead], len(body)-lead-phraseMargin, recent)
	rest := body[lead+covered:]
	p.shortened = append(appendLiteralTag(out[:len(out)+written], len(rest)), rest...)
	return p.shortened
}
