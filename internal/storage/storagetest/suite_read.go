package storagetest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing/iotest"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// Three upload parts and several ranges, with an odd end.
const largeSize = 17<<20 + 123

func (s subject) open(name string) storage.File {
	s.Helper()
	file, err := s.store.Open(s.Context(), name)
	check(s, err)
	s.Cleanup(func() { _ = file.Close() })
	return file
}

// describe returns the store's only object, on which List, Stat and Open must agree.
func (s subject) describe(name string) storage.Object {
	s.Helper()
	listed := s.wantListing(storage.Query{Recursive: true}, name)[0]
	stat, err := s.store.Stat(s.Context(), name)
	check(s, err)
	for _, other := range []storage.Object{stat, s.open(name).Info()} {
		if other.Name != name || !other.SameRevision(listed) {
			s.Errorf("listed as %+v, but also described as %+v", listed, other)
		}
	}
	if time.Since(listed.ModTime).Abs() > time.Hour {
		s.Errorf("a new object has the time %s", listed.ModTime)
	}
	return listed
}

func testRevisions(s subject) {
	s.put("d/a", []byte("one"), storage.IfAbsent)
	first := s.describe("d/a")
	// Two writes may fall within one tick of a file system's clock.
	for range 100 {
		s.put("d/a", []byte("two"), storage.Overwrite)
		if s.describe("d/a").Revision != first.Revision {
			return
		}
	}
	s.Error("other bytes of the same size kept the revision")
}

func testSizes(s subject) {
	for _, size := range []int{0, 1, 1000} {
		data := Noise(size, 1)
		s.put("a", data, storage.Overwrite)
		if got := s.describe("a").Size; got != int64(size) {
			s.Errorf("size %d, want %d", got, size)
		}
		file := s.open("a")
		check(s, iotest.TestReader(struct {
			io.Reader
			io.ReaderAt
		}{file, file}, data))
		check(s, file.Verify())
	}
	for _, size := range []int{1<<20 + 1, 8 << 20, 8<<20 + 1} {
		data := Noise(size, 2)
		s.put("a", data, storage.Overwrite)
		s.wantContent("a", data)
	}
}

func testLarge(s subject) {
	data := Noise(largeSize, 3)
	w, err := s.store.Create(s.Context(), "big", storage.IfAbsent)
	check(s, err)
	for piece := range slices.Chunk(data, 700_001) {
		_, err := w.Write(piece)
		check(s, err)
	}
	check(s, w.Commit())
	w.Abort()
	s.wantError("second put", storage.Put(s.Context(), s.store, "big", data[:9<<20], storage.IfAbsent), storage.ErrExist)
	s.describe("big")

	file := s.open("big")
	var readers sync.WaitGroup
	for seed, limit := range []int{100, 100_000, 6 << 20} {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for range 4 {
				p := make([]byte, random.IntN(limit))
				offset := random.IntN(len(data) - len(p))
				if _, err := file.ReadAt(p, int64(offset)); err != nil || !bytes.Equal(p, data[offset:offset+len(p)]) {
					s.Errorf("%d bytes at %d are wrong: %v", len(p), offset, err)
				}
			}
		})
	}
	got, err := io.ReadAll(file)
	readers.Wait()
	if err != nil || !bytes.Equal(got, data) {
		s.Errorf("read %d wrong bytes: %v", len(got), err)
	}
	tail := make([]byte, 20)
	if n, err := file.ReadAt(tail, largeSize-10); !errors.Is(err, io.EOF) || !bytes.Equal(tail[:n], data[largeSize-10:]) {
		s.Errorf("reading across the end gave %d, %v", n, err)
	}
	check(s, file.Verify())
}

func testChangedWhileRead(s subject) {
	s.put("a", Noise(9<<20, 4), storage.IfAbsent)
	file := s.open("a")
	_, err := io.ReadFull(file, make([]byte, 100))
	check(s, err)
	if storage.Remote(s.store) {
		s.put("a", Noise(9<<20, 5), storage.Overwrite)
		_, err = io.Copy(io.Discard, file)
		s.wantError("read", err, storage.ErrChanged)
		_, err = file.ReadAt(make([]byte, 10), 8<<20)
		s.wantError("read at", err, storage.ErrChanged)
	} else {
		// Programs other than ours rewrite a file in place.
		check(s, os.WriteFile(filepath.Join(s.store.Location(), "a"), Noise(8<<20, 5), 0o666))
	}
	s.wantError("verify", file.Verify(), storage.ErrChanged)
}
