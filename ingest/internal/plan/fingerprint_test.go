package plan

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/ingest/ledger"
)

func generateLines(random *rand.Rand, count int) (content []byte) {
	for range count {
		content = fmt.Appendf(content, "%d,%s\n", random.Uint64(), bytes.Repeat([]byte("x"), random.IntN(300)))
	}
	return content
}

func readFingerprint(t *testing.T, name string, stored []byte, offsets ...int64) *Fingerprint {
	t.Helper()
	fingerprint, err := ReadFingerprint(t.Context(), name, iotest.HalfReader(bytes.NewReader(stored)), offsets)
	if err != nil {
		t.Fatal(err)
	}
	return fingerprint
}

func compress(t *testing.T, content []byte) []byte {
	t.Helper()
	var stored bytes.Buffer
	writer := gzip.NewWriter(&stored)
	if _, err := writer.Write(content); err != nil || writer.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	return stored.Bytes()
}

func TestFingerprintRelations(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		head := append([]byte("id,text\n"), generateLines(random, 1+random.IntN(3)*random.IntN(40))...)
		loaded := slices.Concat(head, generateLines(random, 1+random.IntN(40)))
		content := readFingerprint(t, "a.csv", loaded).DescribeContent(true, 2)
		if content.Hash != xxh3.Hash128(loaded).Bytes() || content.Size != int64(len(loaded)) {
			t.Fatalf("the content of %d bytes is %+v", len(loaded), content)
		}
		entry := &ledger.Entry{Path: "/a.csv", Size: content.Size, Hash: content.Hash, Content: content}
		for _, test := range []struct {
			content  []byte
			expected Relation
		}{
			{loaded, Equal},
			{slices.Concat(loaded, generateLines(random, 1+random.IntN(100))), Extends},
			{head, Truncated},
			{loaded[:len("id,text\n")+3], Incomplete},
			{[]byte("id,text\n"), Unrelated},
			{nil, Unrelated},
			{append([]byte("id,text\n"), generateLines(random, random.IntN(80))...), Unrelated},
		} {
			for name, stored := range map[string][]byte{"b.csv": test.content, "b.csv.gz": compress(t, test.content)} {
				fingerprint := readFingerprint(t, name, stored, content.Size)
				if actual := fingerprint.Compare(entry); actual != test.expected {
					t.Fatalf("%s with %d bytes has the relation %d to %d bytes, expected %d", name, len(test.content), actual, len(loaded), test.expected)
				}
				if fingerprint.StartsWith(entry) && !slices.Contains(fingerprint.listSearchKeys(), content.SearchKey) {
					t.Fatalf("%s with %d bytes does not find its prefix of %d bytes", name, len(test.content), len(loaded))
				}
			}
		}
	}
}

func TestCorruptCompressionHasNoContent(t *testing.T) {
	stored := compress(t, generateLines(rand.New(rand.NewPCG(1, 2)), 100))
	stored = stored[:len(stored)/2]
	fingerprint := readFingerprint(t, "a.csv.gz", stored)
	if fingerprint.Content != nil || fingerprint.Stored.Hash != xxh3.Hash128(stored).Bytes() {
		t.Errorf("the fingerprint is %+v", fingerprint)
	}
}
