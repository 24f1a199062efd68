package parquetio

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
)

func randomWords(r *rand.Rand, count int) (body []byte) {
	base, spread, step := r.Uint64()>>r.IntN(64), uint64(1)<<r.IntN(20), uint64(1)<<r.IntN(40)+1
	for range count {
		body = binary.LittleEndian.AppendUint64(body, base+r.Uint64N(spread)*step)
	}
	return body
}

// randomProse has matches of every length and distance, and literals from none to very long.
func randomProse(r *rand.Rand, count int) (body []byte) {
	vocabulary, longest, alphabet := make([][]byte, 1+r.IntN(1<<r.IntN(14))), 1+r.IntN(1<<r.IntN(8)), 1+r.IntN(256)
	for i := range vocabulary {
		for range r.IntN(longest + 1) {
			vocabulary[i] = append(vocabulary[i], byte('0'+r.IntN(alphabet)))
		}
	}
	for range count {
		body = append(append(body, vocabulary[r.IntN(len(vocabulary))]...), ' ')
	}
	return body
}

func TestEverySnappyMethodDecodes(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	var p pager
	for range 600 {
		content, body := ofWords, randomWords
		if r.IntN(2) == 0 {
			content, body = ofText, randomProse
		}
		page := slices.Clip(body(r, r.IntN([]int{4, 300, 70_000}[r.IntN(3)])))
		p.prefix = make([]byte, r.IntN(100))
		for _, choice := range []snappyChoice{{}, {byLiteral, 1}, {byShortcut, 1}, {bySearch, 1}} {
			lead, rest := p.snappy(page, content, &choice)
			got, err := snappy.DecodeStrict(nil, append(lead, rest...))
			if err != nil || !bytes.Equal(got, append(p.prefix, page...)) {
				t.Fatalf("method %d changed %d bytes: %v", choice.method, len(page), err)
			}
		}
	}
}
