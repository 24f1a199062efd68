package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/deltalog"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func commitEntries(t testing.TB, l *Ledger, entries []Entry) {
	t.Helper()
	change := deltalog.Commit{Operation: "WRITE"}
	if l.Snapshot().Metadata() == nil {
		change.Metadata = must(deltalog.NewMetadata(must(deltalog.ParseDDL("n BIGINT")), nil, nil))
	}
	if err := l.Commit(t.Context(), Record{Entries: entries}, change); err != nil {
		t.Fatal(err)
	}
}

func loadedEntry(path string, size int64) Entry {
	hash := Hash(xxh3.HashString128(fmt.Sprint(path, size)).Bytes())
	return Entry{Path: path, Kind: Loaded, Size: size, ModTime: -size, Hash: hash, Content: Content{Size: size, Hash: hash, SearchKey: hash.Key()}}
}

func findByKey(l *Ledger, key Key) (entries []Entry, err error) {
	err = l.SelectIndex(key).Visit(key, func(e *Entry) bool {
		entries = append(entries, *e)
		return true
	})
	return entries, err
}

func TestEntriesSurviveMergesAndReopening(t *testing.T) {
	table := must(deltalog.Open(t.Context(), t.TempDir()))
	writer := must(Open(t.Context(), table, "a/../b"))
	follower := must(Open(t.Context(), table, "a/../b"))
	random := rand.New(rand.NewPCG(1, 2))
	want := map[string][]int64{}
	for commit := range int64(90) {
		var entries []Entry
		for _, number := range random.Perm(3000)[:random.IntN(1+int(commit%5)*150)] {
			path := fmt.Sprintf("/zone/\xff%d.csv", number)
			entries, want[path] = append(entries, loadedEntry(path, commit)), append(want[path], commit)
		}
		if commitEntries(t, writer, entries); commit%7 == 5 {
			must(follower.Update(t.Context()))
		}
	}
	if len(writer.parts) > partsPerMerge*len(tierLimits) {
		t.Errorf("opening needs %d objects", len(writer.parts))
	}
	for _, l := range []*Ledger{writer, follower, must(Open(t.Context(), table, "a/../b"))} {
		visited := 0
		if err := l.Histories(func(history []Entry) bool {
			path, last := history[0].Path, history[len(history)-1]
			var sizes []int64
			for _, e := range history {
				sizes = append(sizes, e.Size)
			}
			if visited++; !slices.Equal(sizes, want[path]) || !slices.Equal(must(l.History(path)), history) {
				t.Fatalf("%q has the sizes %v, want %v", path, sizes, want[path])
			}
			if len(l.SelectIndex(MakeStatKey(last.Size, last.ModTime))) == 0 || !slices.Contains(must(findByKey(l, last.Hash.Key())), last) {
				t.Fatalf("the indexes miss %q", path)
			}
			return true
		}); err != nil || visited != len(want) {
			t.Fatalf("visited %d of %d paths: %v", visited, len(want), err)
		}
	}
}

// The model keeps, for each version, the set of commits whose rows are in the table.
func TestStandingAgreesWithAModelOfRestores(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var l Ledger
		states := [][]int64{{0}}
		loads := []int64{0}
		for version := int64(1); version < 14; version++ {
			next := slices.Clone(states[version-1])
			switch random.IntN(6) {
			case 0, 1:
				event := Event{Kind: Restored, Version: version, To: random.Int64N(version)}
				next = slices.Clone(states[event.To])
				if raced := version - 1; raced > event.To && slices.Contains(loads, raced) && random.IntN(2) == 0 {
					event.Raced, next = 1, append(next, raced)
				}
				l.note(event)
			case 2:
				l.note(Event{Kind: Cleared, Version: version})
				next = nil
			default:
				loads, next = append(loads, version), append(next, version)
			}
			states = append(states, next)
			for _, load := range loads {
				if got := l.Stands(load*markersPerVersion + 1); got != slices.Contains(next, load) {
					t.Fatalf("at version %d after %+v, the load of version %d stands: %v", version, l.events, load, got)
				}
			}
		}
	}
}

func sampleSegment() []byte {
	return must(encodeSegment(header{Marker: 7}, Record{Entries: []Entry{loadedEntry("/zone/a.csv", 1)}}, deltalog.Commit{}))
}

func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint64(slices.Clone(body), xxh3.Hash(body))
}

func TestAnyChangedByteIsNoticed(t *testing.T) {
	sample := sampleSegment()
	for i := range sample {
		changed := slices.Clone(sample)
		changed[i] ^= 1
		for _, data := range [][]byte{changed, sample[:i]} {
			if _, err := parsePart("", data); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	_, err := parsePart("", withChecksum([]byte(magic+"3\nanything")))
	if _, newer := errors.AsType[*NewerFormatError](err); !newer {
		t.Fatalf("got %v", err)
	}
}

func FuzzPart(f *testing.F) {
	sample := sampleSegment()
	f.Add(sample[:len(sample)-checksumSize])
	f.Fuzz(func(t *testing.T, body []byte) {
		p, err := parsePart("", withChecksum(body))
		if err != nil {
			return
		}
		l := Ledger{parts: []*part{p}}
		_, commitsErr := l.Commits()
		_, historyErr := l.History("/zone/a.csv")
		_, contentErr := findByKey(&l, loadedEntry("/zone/a.csv", 1).Hash.Key())
		for _, err := range []error{commitsErr, historyErr, contentErr, l.AllLoads(func(load Load) bool { return load.Name() != "" })} {
			if err != nil && !isDamage(err) {
				t.Fatalf("%v is not reported as damage", err)
			}
		}
	})
}
