package ledger

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

func TestEveryFieldOfAnEntryIsStored(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 500 {
		value, _ := quick.Value(reflect.TypeFor[Entry](), random)
		expected := value.Interface().(Entry)
		expected.NameStart = random.Intn(len(expected.Path) + 1)
		if expected.SourceTableID == "" {
			expected.SourceVersion = 0
		}
		var actual Entry
		c := newCursor(expected.appendTo(nil))
		c.readEntry(&actual, formatVersion)
		if c.failed || c.more() || actual != expected {
			t.Fatalf("read %+v, expected %+v", actual, expected)
		}
	}
}

// The texts are those that the release with format 1 stored.
func TestFormat1DetailsGiveReasons(t *testing.T) {
	for _, test := range []struct {
		entry    Entry
		expected Reason
	}{
		{Entry{Kind: Unloaded, Detail: "replaced by an overwrite"}, ReasonOverwritten},
		{Entry{Kind: Unloaded, Detail: "replaced by a corrected file"}, ReasonCorrected},
		{Entry{Kind: Unloaded, Detail: "its rows were taken out"}, ReasonRequested},
		{Entry{Kind: Skipped, Detail: "was moved from a.csv", SameAs: "/s/a.csv"}, ReasonMoved},
		{Entry{Kind: Skipped, Detail: "has the same bytes as a.csv", SameAs: "/s/a.csv"}, ReasonDuplicate},
		{Entry{Kind: Skipped, Detail: "has changed since it was loaded, and --on-change is skip"}, ReasonChanged},
		{Entry{Kind: Skipped, Detail: "has the bytes of an earlier load"}, ReasonUnchanged},
		{Entry{Kind: Skipped, Detail: "has the bytes of an earlier load", Path: "/new/a.csv", NameStart: 5, SameAs: "/old/a.csv"}, ReasonSameFile},
		{Entry{Kind: Rejected, Detail: "replaced by an overwrite"}, ReasonNone},
	} {
		if actual := deriveFormat1Reason(&test.entry); actual != test.expected {
			t.Errorf("%+v has the reason %d, expected %d", test.entry, actual, test.expected)
		}
	}
}
