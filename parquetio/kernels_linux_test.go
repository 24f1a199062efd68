package parquetio

import (
	"bytes"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sys/unix"
)

// fence gives buffers that end, or start, at memory which must not be touched.
type fence []byte

func newFence(t testing.TB) fence {
	if !hasKernels {
		t.Skip("this processor does not run the kernels")
	}
	const size = 16 << 20
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(memory) })
		err = unix.Mprotect(memory[page:page+size], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return memory[page : page+size]
}

func (f fence) last(data []byte, spare int) []byte {
	at := len(f) - len(data) - spare
	return append(f[at:at:len(f)], data...)
}

func (f fence) first(data []byte, spare int) []byte { return append(f[:0:len(data)+spare], data...) }

// both runs work with the kernels and without, and wants the same of it.
func both[T any](t *testing.T, work func() T) {
	t.Helper()
	fast := work()
	hasKernels = false
	defer func() { hasKernels = true }()
	if portable := work(); !reflect.DeepEqual(fast, portable) {
		t.Fatalf("the kernels give %.200v, and the portable code %.200v", fast, portable)
	}
}

func TestNumberKernelsAgreeWithPortableCode(t *testing.T) {
	r, f := rand.New(rand.NewPCG(1, 2)), newFence(t)
	for i := range 400 {
		body := []func([]byte, int) []byte{f.first, f.last}[i%2](randomWords(r, 1+r.IntN(1<<r.IntN(17))), 0)
		both(t, func() []byte { return new(pager).compressWords(body) })
		width := 4 << r.IntN(2)
		both(t, func() []int32 {
			d, out := dictionary{entries: values{width: width}}, make([]int32, len(body)/width)
			return out[:d.index(values{width: width, data: body}, out)]
		})
	}
}

// randomTexts are alike in their first bytes, and often differ only by zeros at their end.
func randomTexts(r *rand.Rand) values {
	v, longest, letters := values{offsets: []int32{0}}, 1+r.IntN(1<<r.IntN(9)), 1+r.IntN(3)
	for range 1 + r.IntN(400) {
		for range r.IntN(longest + 1) {
			v.data = append(v.data, "\x00a\xff"[r.IntN(letters)])
		}
		v.offsets = append(v.offsets, int32(len(v.data)))
	}
	return v
}

func TestTextKernelsAgreeWithPortableCode(t *testing.T) {
	r, in, out := rand.New(rand.NewPCG(3, 4)), newFence(t), newFence(t)
	for range 3000 {
		v, room := randomTexts(r), r.IntN(3000)
		v.data = in.last(v.data, r.IntN(2)*r.IntN(100))
		picks := make([]int32, v.len())
		both(t, func() []int32 {
			new(dictionary).index(v, picks)
			return slices.Clone(picks)
		})
		both(t, func() (b bounds) {
			b.coverTexts(v)
			return b
		})
		both(t, func() []any {
			picked := values{data: out.last(nil, room), offsets: []int32{0}}
			picked.appendPickedTexts(&v, picks)
			return []any{string(picked.data), picked.offsets}
		})
		both(t, func() string { return string(v.appendPlain(out.last(nil, len(v.data)+4*v.len()+textBlock))) })
		plain := v.appendPlain(nil)
		plain[r.IntN(len(plain))] ^= byte(r.IntN(2) << r.IntN(8))
		plain = in.last(plain, r.IntN(2)*r.IntN(100))
		both(t, func() []any {
			read := values{data: out.last(nil, room), offsets: []int32{0}}
			rest, ok := read.appendPlainTexts(plain, v.len())
			return []any{string(read.data), read.offsets, len(rest), ok}
		})
	}
}

func TestPhrasesStayWithinTheirBuffers(t *testing.T) {
	r, in, out := rand.New(rand.NewPCG(5, 6)), newFence(t), newFence(t)
	for i := range 400 {
		body := append(randomProse(r, r.IntN(5000)), bytes.Repeat([]byte("a "), phraseMargin+1+r.IntN(3000))...)
		body = []func([]byte, int) []byte{in.first, in.last}[i%2](body, 0)
		p := pager{shortened: out.last(nil, phrasesRoom(len(body)))}
		lead, rest := p.snappy(body, ofText, &snappyChoice{byShortcut, 1})
		if got, err := s2.Decode(nil, append(lead, rest...)); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("%d bytes were changed: %v", len(body), err)
		}
	}
}

// checkUnsnappy reports whether the block was taken.
func checkUnsnappy(t *testing.T, in, out fence, block []byte) (taken bool) {
	size, err := s2.DecodedLen(block)
	if err != nil || max(size, len(block)) > len(out)-pagePadding {
		return false
	}
	want, err := s2.Decode(nil, block)
	for _, place := range []func([]byte, int) []byte{out.first, out.last} {
		got := place(make([]byte, size), pagePadding)
		if taken = unsnappy(got, in.last(block, pagePadding)); taken && (err != nil || !bytes.Equal(got, want)) {
			t.Fatalf("a block of %d bytes was decoded unlike the library does: %v", len(block), err)
		}
	}
	return taken
}

func TestUnsnappyAgreesWithTheLibrary(t *testing.T) {
	r, in, out := rand.New(rand.NewPCG(7, 8)), newFence(t), newFence(t)
	for i := range 600 {
		body := []func(*rand.Rand, int) []byte{randomWords, randomProse}[i%2](r, 1+r.IntN(1<<r.IntN(16)))
		block := []func(_, _ []byte) []byte{s2.EncodeSnappy, s2.EncodeSnappyBetter}[r.IntN(2)](nil, body)
		if !checkUnsnappy(t, in, out, block) {
			t.Fatalf("a sound block of %d bytes was refused", len(block))
		}
		for range 4 {
			block[r.IntN(len(block))] = byte(r.IntN(256))
			checkUnsnappy(t, in, out, block[:len(block)-r.IntN(2)])
		}
	}
}

func FuzzUnsnappy(f *testing.F) {
	in, out := newFence(f), newFence(f)
	f.Add(s2.EncodeSnappy(nil, bytes.Repeat([]byte("abc"), 50)))
	f.Add([]byte("\x08\xfc\x03\x00\x00\x00abcd\x0f\x04\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, block []byte) { checkUnsnappy(t, in, out, block) })
}
