package plan

import (
	"testing"

	"github.com/deltaload/deltaload/ingest/ledger"
)

func setSameLineage(g *Generation) { g.Lineage = 1 }
func setResent(g *Generation)      { g.IsResent = true }
func setInLiveLog(g *Generation)   { g.IsInLiveLog = true }

// TestDecideAmongCopies covers the files whose records have been seen under several paths.
func TestDecideAmongCopies(t *testing.T) {
	var (
		defaults       = Policy{}
		loadDuplicates = Policy{Duplicates: LoadDuplicates}
		skipDuplicates = Policy{Duplicates: SkipDuplicates}
		loadsAsNew     = Decision{Load, ledger.ReasonNone, NoMatch}
		isAmbiguous    = Decision{Reject, ledger.ReasonAmbiguous, 0}
	)
	one := func(name string, relation Relation, presence Presence, edits ...func(*Generation)) []Generation {
		return []Generation{makeGeneration(name, relation, presence, edits...)}
	}
	// fork returns a generation at a.csv that the file extends, and a longer one at b.csv.
	fork := func(presence Presence, relation Relation, edits ...func(*Generation)) []Generation {
		return append(one("a.csv", Extends, presence, setSameLineage), makeGeneration("b.csv", relation, Present, append(edits, setLonger)...))
	}
	for _, test := range []struct {
		name, fileName string
		generations    []Generation
		policy         Policy
		expected       Decision
	}{
		{"grew as its copy did", "a.csv", fork(Present, Equal, setSameLineage), defaults, Decision{Skip, ledger.ReasonSameFile, 1}},
		{"grew more than its copy", "a.csv", fork(Present, Extends, setSameLineage), defaults, Decision{Resume, ledger.ReasonSameFile, 1}},
		{"grew less than its copy", "a.csv", fork(Present, Truncated, setSameLineage), defaults, Decision{Reject, ledger.ReasonAmbiguous, 1}},
		{"grew less, loading duplicates", "a.csv", fork(Present, Truncated, setSameLineage), loadDuplicates, Decision{Resume, ledger.ReasonUnchanged, 0}},
		{"grew as another delivery did", "a.csv", fork(Present, Equal), defaults, Decision{Resume, ledger.ReasonUnchanged, 0}},
		{"resent after it moved and grew", "a.csv", fork(Moved, Equal, setSameLineage), skipDuplicates, Decision{Skip, ledger.ReasonDuplicate, 1}},

		{"rotated copy in another directory", "old/a.csv.1", one("a.csv", Equal, Present), defaults, isAmbiguous},
		{"extends another copy of a live log", "a-2.csv", one("a-1.csv", Extends, Present, setInLiveLog), defaults, isAmbiguous},
		{"extends an earlier export", "a-2.csv", one("a-1.csv", Extends, Present), defaults, loadsAsNew},
		{"shorter copy of a cleaned-up log", "a.csv.1", one("a.csv", Truncated, CleanedUp), defaults, isAmbiguous},
		{"renumbered before the extension", "a.2.csv", one("a.1.csv", Equal, Lost), defaults, Decision{Skip, ledger.ReasonMoved, 0}},
		{"equals a numbered part that is in place", "a.2.csv", one("a.1.csv", Equal, Present), defaults, loadsAsNew},
		{"compressed during cleanup and renumbered", "a.2.csv.gz", one("a.1.csv", Equal, CleanedUp), defaults, isAmbiguous},

		{"resent, then loading duplicates", "a.csv", one("a.csv", Equal, Present, setResent, setSameFileID), loadDuplicates, loadsAsNew},
		{"resent and renamed", "b.csv", one("a.csv", Equal, Lost, setResent, setSameFileID), defaults, isAmbiguous},
		{"resent and compressed after a move", "a.csv.gz", one("a.csv", Equal, Moved), defaults, isAmbiguous},
		{
			"moved back", "a.csv", append(one("a.csv", Equal, Moved), makeGeneration("b.csv", Equal, Lost, setSameFileID)),
			defaults, Decision{Skip, ledger.ReasonMoved, 1},
		},
		{
			"renamed twice", "c.csv", append(one("b.csv", Equal, Lost, setSameFileID), makeGeneration("a.csv", Equal, Moved, setSameFileID)),
			defaults, Decision{Skip, ledger.ReasonMoved, 0},
		},
		{
			"has a longer match by a later rule", "a.csv", append(one("b.csv", Extends, Lost), makeGeneration("a.csv", Equal, Present, setOtherRoot, setLonger)),
			skipDuplicates, Decision{Skip, ledger.ReasonDuplicate, 1},
		},
		{
			"equals an older one and starts the latest", "a.csv", append(one("a.csv", Equal, Lost, setOlder), makeGeneration("a.csv", Truncated, Present, setLonger)),
			skipDuplicates, Decision{Skip, ledger.ReasonUnchanged, 0},
		},
	} {
		if actual := Decide(makeFile(test.fileName), test.generations, test.policy); actual != test.expected {
			t.Errorf("%s: the decision is %+v, expected %+v", test.name, actual, test.expected)
		}
	}
}
