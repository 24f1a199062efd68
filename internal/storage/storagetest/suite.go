package storagetest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

// Run tests a kind of store. newStore returns an empty one each time.
func Run(t *testing.T, newStore func(*testing.T) storage.Store) {
	for _, c := range []struct {
		name string
		run  func(subject)
	}{
		{"Missing", testMissing}, {"WriteModes", testWriteModes}, {"Race", testRace}, {"Abort", testAbort},
		{"AwkwardNames", testAwkwardNames}, {"NamesOutside", testNamesOutside}, {"Listing", testListing},
		{"Revisions", testRevisions}, {"Sizes", testSizes}, {"Large", testLarge}, {"ChangedWhileRead", testChangedWhileRead},
		{"DeleteIfUnchanged", testDeleteIfUnchanged},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(subject{t, newStore(t)}) })
	}
}

// AwkwardNames must be stored under these very keys, or other engines would not find them.
var AwkwardNames = []string{
	"p=a%2Fb/x", "p=a%252Fb/x", "100%", "a#b", "a?b=c&d", "a+b", "a b", " lead", "p=12%3A00/x", "größe/日本語🙂",
	`a"b'<c>`, "__0x25__", "a..b/..c", "a;b,c:d@e", "[a]*{b}~", "tab\there",
}

// Noise returns size bytes that depend only on seed.
func Noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // never fails
	return data
}

type subject struct {
	*testing.T
	store storage.Store
}

func (s subject) put(name string, data []byte, mode storage.WriteMode) {
	s.Helper()
	check(s, storage.Put(s.Context(), s.store, name, data, mode))
}

func (s subject) wantContent(name string, want []byte) {
	s.Helper()
	got, err := storage.Get(s.Context(), s.store, name)
	if err != nil || !bytes.Equal(got, want) {
		s.Fatalf("%q holds %.40q (%d bytes, %v), want %.40q (%d bytes)", name, got, len(got), err, want, len(want))
	}
}

func (s subject) wantError(what string, got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s subject) wantListing(query storage.Query, want ...string) []storage.Object {
	s.Helper()
	objects, err := s.store.List(s.Context(), query)
	if len(want) > 0 || !errors.Is(err, storage.ErrNotExist) {
		check(s, err)
	}
	var got []string
	for _, object := range objects {
		check(s, object.Problem)
		got = append(got, object.Name)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("listing %+v gave %q, want %q", query, got, want)
	}
	return objects
}

func testMissing(s subject) {
	_, err := s.store.Stat(s.Context(), "no/such")
	s.wantError("stat", err, storage.ErrNotExist)
	_, err = s.store.Open(s.Context(), "no/such")
	s.wantError("open", err, storage.ErrNotExist)
	check(s, s.store.Delete(s.Context(), "no/such"))
	s.wantListing(storage.Query{Dir: "no"})

	s.put("dir/a", nil, storage.IfAbsent)
	if _, err := s.store.Stat(s.Context(), "dir"); err == nil {
		s.Error("a folder passed for an object")
	}
	check(s, s.store.Delete(s.Context(), "dir/a"))
	s.wantListing(storage.Query{Recursive: true})
}

func testWriteModes(s subject) {
	s.put("a", []byte("first"), storage.IfAbsent)
	s.wantError("second put", storage.Put(s.Context(), s.store, "a", []byte("second"), storage.IfAbsent), storage.ErrExist)
	s.wantContent("a", []byte("first"))
	s.put("a", []byte("third"), storage.Overwrite)
	s.wantContent("a", []byte("third"))
	s.put("b", []byte("new"), storage.Overwrite)
	s.wantListing(storage.Query{}, "a", "b")
	for range 2 {
		check(s, storage.ProveConditionalPut(s.Context(), s.store, "probe"))
	}
}

func testRace(s subject) {
	for round := range 10 {
		name := fmt.Sprintf("_delta_log/%020d.json", round)
		results := make([]error, 8)
		var racers sync.WaitGroup
		for i := range results {
			racers.Go(func() { results[i] = storage.Put(s.Context(), s.store, name, []byte{byte(i)}, storage.IfAbsent) })
		}
		racers.Wait()
		winner := slices.Index(results, nil)
		if winner < 0 {
			s.Fatalf("nobody won: %v", results)
		}
		for _, err := range slices.Delete(results, winner, winner+1) {
			s.wantError("another racer", err, storage.ErrExist)
		}
		s.wantContent(name, []byte{byte(winner)})
	}
}

func testAbort(s subject) {
	for _, size := range []int{10, 9 << 20} {
		w, err := s.store.Create(s.Context(), "a", storage.IfAbsent)
		check(s, err)
		_, err = w.Write(make([]byte, size))
		check(s, err)
		_, err = s.store.Stat(s.Context(), "a")
		s.wantError("stat before the commit", err, storage.ErrNotExist)
		w.Abort()
		if w.Commit() == nil {
			s.Error("committed after an abort")
		}
		s.wantListing(storage.Query{Recursive: true})
	}
}

func testAwkwardNames(s subject) {
	for _, name := range AwkwardNames {
		s.put(name, []byte(name), storage.IfAbsent)
	}
	s.wantListing(storage.Query{Recursive: true}, slices.Sorted(slices.Values(AwkwardNames))...)
	s.wantListing(storage.Query{Dir: "p=a%2Fb"}, "p=a%2Fb/x")
	for _, name := range AwkwardNames {
		s.wantContent(name, []byte(name))
		_, err := s.store.Stat(s.Context(), name)
		check(s, err)
		check(s, s.store.Delete(s.Context(), name))
	}
	s.wantListing(storage.Query{Recursive: true})
}

func testNamesOutside(s subject) {
	for _, name := range []string{"../x", "a/../../x", "/x", "..", ".", ""} {
		_, statErr := s.store.Stat(s.Context(), name)
		_, openErr := s.store.Open(s.Context(), name)
		_, createErr := s.store.Create(s.Context(), name, storage.Overwrite)
		errs := []error{statErr, openErr, createErr, s.store.Delete(s.Context(), name)}
		if name != "" {
			_, err := s.store.List(s.Context(), storage.Query{Dir: name})
			errs = append(errs, err)
		}
		for i, err := range errs {
			if err == nil || errors.Is(err, storage.ErrNotExist) {
				s.Errorf("call %d on %q: got %v, want a refusal", i, name, err)
			}
		}
	}
}

func testListing(s subject) {
	all := []string{"B", "a-b", "a.csv", "a/1", "a/2", "a/3", "a/sub/4", "a0", "ab/5", "é"}
	for _, name := range slices.Backward(all) {
		s.put(name, nil, storage.IfAbsent)
	}
	s.wantListing(storage.Query{Recursive: true}, all...)
	s.wantListing(storage.Query{}, "B", "a-b", "a.csv", "a0", "é")
	s.wantListing(storage.Query{Dir: "a"}, "a/1", "a/2", "a/3")
	s.wantListing(storage.Query{Dir: "a/", Recursive: true}, "a/1", "a/2", "a/3", "a/sub/4")
	s.wantListing(storage.Query{Dir: "a", After: "a/2"}, "a/3")
	s.wantListing(storage.Query{Dir: "a", After: "a/15"}, "a/2", "a/3")
	s.wantListing(storage.Query{Dir: "a", After: "B"}, "a/1", "a/2", "a/3")
	s.wantListing(storage.Query{Dir: "a", After: "b"})
	s.wantListing(storage.Query{After: "a/3", Recursive: true}, "a/sub/4", "a0", "ab/5", "é")
	skip := func(dir string) func(string) bool { return func(name string) bool { return name == dir } }
	s.wantListing(storage.Query{Recursive: true, SkipDir: skip("a")}, "B", "a-b", "a.csv", "a0", "ab/5", "é")
	s.wantListing(storage.Query{Dir: "a", Recursive: true, SkipDir: skip("a/sub")}, "a/1", "a/2", "a/3")
	s.wantListing(storage.Query{Dir: "ab", Recursive: true, SkipDir: skip("ab")}, "ab/5")
}

func testDeleteIfUnchanged(s subject) {
	var revisions []storage.Object
	for _, text := range []string{"old", "newer"} {
		s.put("dir/a", []byte(text), storage.Overwrite)
		object, err := s.store.Stat(s.Context(), "dir/a")
		if revisions = append(revisions, object); err != nil {
			s.Fatal(err)
		}
	}
	// Wrappers do not pass the operation on.
	if errors.Is(storage.DeleteIfUnchanged(s.Context(), s.store, revisions[0]), errors.ErrUnsupported) {
		s.Skip("the store is a wrapper")
	}
	if data, err := storage.Get(s.Context(), s.store, "dir/a"); string(data) != "newer" {
		s.Fatalf("deleting an old revision left %q, %v", data, err)
	}
	if err := storage.DeleteIfUnchanged(s.Context(), s.store, revisions[1]); err != nil && !errors.Is(err, storage.ErrNotExist) {
		s.Fatal(err)
	}
	if left, _ := s.store.List(s.Context(), storage.Query{Recursive: true}); len(left) > 0 {
		s.Errorf("deleting the current revision left %v", left)
	}
}
