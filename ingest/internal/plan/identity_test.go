package plan

import (
	"testing"

	"github.com/deltaload/deltaload/ingest/ledger"
)

const root = "/source/"

func makeLocation(name string) Location { return Location{root + name, len(root)} }

func makeFile(name string) File { return File{Location: makeLocation(name), ModTime: 200, FileID: 20} }

// makeGeneration returns the latest generation of a path, with other metadata than makeFile gives.
func makeGeneration(name string, relation Relation, presence Presence, edits ...func(*Generation)) Generation {
	g := Generation{
		Location: makeLocation(name), LoadPath: root + name, ModTime: 100, FileID: 10, Size: 50,
		Relation: relation, Presence: presence, IsLatest: true, HasRecords: true, HasRowsInTable: true,
	}
	for _, edit := range edits {
		edit(&g)
	}
	return g
}

func setOlder(g *Generation)      { g.IsLatest = false }
func setSameFileID(g *Generation) { g.FileID = 20 }
func setSameTime(g *Generation)   { g.ModTime = 200 }
func setNoFileID(g *Generation)   { g.FileID = 0 }
func setNoRecords(g *Generation)  { g.HasRecords, g.HasRowsInTable = false, false }
func setUnloaded(g *Generation)   { g.IsUnloaded, g.HasRowsInTable = true, false }
func setLonger(g *Generation)     { g.Size, g.Hash = 80, ledger.Hash{1} }
func setRotated(g *Generation)    { g.WasRotated = true }
func setOtherRoot(g *Generation)  { g.Location = Location{"/other/" + g.Name(), len("/other/")} }

func TestDecide(t *testing.T) {
	var (
		loadDuplicates = Policy{Duplicates: LoadDuplicates}
		skipDuplicates = Policy{Duplicates: SkipDuplicates}
		state          = Policy{Semantics: State}
		ordered        = Policy{Semantics: OrderedChanges}
		correctable    = Policy{Semantics: Correctable}
		defaults       = Policy{}

		loadsAsNew     = Decision{Load, ledger.ReasonNone, NoMatch}
		loadsAsChanged = Decision{Load, ledger.ReasonChanged, 0}
		isUnchanged    = Decision{Skip, ledger.ReasonUnchanged, 0}
		resumes        = Decision{Resume, ledger.ReasonUnchanged, 0}
		isAmbiguous    = Decision{Reject, ledger.ReasonAmbiguous, 0}
		isMoved        = Decision{Skip, ledger.ReasonMoved, 0}
		resumesMoved   = Decision{Resume, ledger.ReasonMoved, 0}
		isSameFile     = Decision{Skip, ledger.ReasonSameFile, 0}
	)
	file, other := makeFile("a.csv"), makeFile("b.csv")
	link, archived, deferrable, rejected := other, makeFile("done/a.csv"), other, other
	link.LinkTarget, archived.ArchivedName, deferrable.MayBeDeferred, rejected.WasAmbiguous = root+"a.csv", "a.csv", true, true
	one := func(relation Relation, presence Presence, edits ...func(*Generation)) []Generation {
		return []Generation{makeGeneration("a.csv", relation, presence, edits...)}
	}
	older := func(relation Relation, edits ...func(*Generation)) []Generation {
		return append(one(relation, Lost, append(edits, setOlder)...), makeGeneration("a.csv", Unrelated, Present))
	}
	for _, test := range []struct {
		name        string
		file        File
		generations []Generation
		policy      Policy
		expected    Decision
	}{
		{"unknown", file, nil, defaults, loadsAsNew},

		{"equals the latest", file, one(Equal, Present), defaults, isUnchanged},
		{"equals the latest, whatever the option", file, one(Equal, Present), loadDuplicates, isUnchanged},
		{"equals an unloaded one", file, one(Equal, Present, setUnloaded), defaults, isUnchanged},
		{"resent after cleanup", file, one(Equal, CleanedUp), defaults, Decision{Skip, ledger.ReasonResent, 0}},
		{"resent, loading duplicates", file, one(Equal, CleanedUp), loadDuplicates, loadsAsNew},
		{"resent, skipping duplicates", file, one(Equal, CleanedUp), skipDuplicates, isUnchanged},
		{"resent state that the table has", file, one(Equal, CleanedUp), Policy{Semantics: State, ReplacesAllRows: true}, isUnchanged},
		{"resent state of a partition, which may have been replaced", file, one(Equal, CleanedUp), state, Decision{Skip, ledger.ReasonResent, 0}},
		{"left by an interrupted cleanup", file, one(Equal, CleanedUp, setSameFileID), loadDuplicates, isUnchanged},
		{"left by one where files have no ID", file, one(Equal, CleanedUp, setNoFileID, setSameTime), defaults, isUnchanged},

		{"extends the latest", file, one(Extends, Present), defaults, resumes},
		{"extends an older one with its file ID", file, older(Extends, setSameFileID), defaults, resumes},
		{"grew before its cleanup", file, one(Extends, CleanedUp, setSameFileID), defaults, resumes},
		{"extends an unloaded one", file, one(Extends, Present, setUnloaded), defaults, loadsAsNew},
		{"extends a header", file, one(Extends, Present, setNoRecords), defaults, loadsAsNew},
		{"extends a state", file, one(Extends, Present), state, loadsAsChanged},
		{"extends a correctable file", file, one(Extends, Present), correctable, resumes},
		{
			"came back longer from another path", file,
			append(one(Extends, Present), makeGeneration("b.csv", Equal, Lost, setSameFileID, setLonger)), defaults, Decision{Skip, ledger.ReasonMoved, 1},
		},

		{"renamed", other, one(Equal, Lost, setSameFileID), defaults, isMoved},
		{"renamed after it grew", other, one(Extends, Lost, setSameFileID), defaults, resumesMoved},
		{"moved with its time", other, one(Equal, Lost, setSameTime), defaults, isMoved},
		{"hard link", other, one(Equal, Present, setSameFileID), defaults, isSameFile},
		{"symbolic link", link, one(Equal, Present), defaults, isSameFile},
		{"compressed beside it", makeFile("a.csv.gz"), one(Equal, Present), defaults, isSameFile},
		{"rotated by number", makeFile("a.csv.1"), one(Extends, Lost), defaults, resumesMoved},
		{"rotated by date and compressed", makeFile("a-2027-01-08.csv.gz"), one(Extends, Lost), defaults, resumesMoved},
		{"rotated again", makeFile("a.csv.2.gz"), []Generation{makeGeneration("a.csv.1", Equal, Lost)}, defaults, isMoved},
		{"in a second mount", file, one(Equal, Present, setOtherRoot, setSameTime), defaults, isSameFile},
		{"in a moved archive", archived, one(Equal, CleanedUp), defaults, isSameFile},
		{"moved state that grew", other, one(Extends, Lost, setSameFileID), state, loadsAsNew},
		{"renamed state without records", other, one(Equal, Lost, setSameFileID, setNoRecords), state, isMoved},
		{"renamed without records", other, one(Equal, Lost, setSameFileID, setNoRecords), defaults, loadsAsNew},
		{"in another partition directory", makeFile("day=2/a.csv"), []Generation{makeGeneration("day=1/a.csv", Equal, Lost, setSameFileID)}, skipDuplicates, loadsAsNew},

		{"equals an older one", file, older(Equal), defaults, isAmbiguous},
		{"extends an older one", file, older(Extends), defaults, isAmbiguous},
		{"extends an older one, skipping duplicates", file, older(Extends), skipDuplicates, resumes},
		{"extends an older one, loading duplicates", file, older(Extends), loadDuplicates, Decision{Load, ledger.ReasonChanged, 1}},
		{"extends a cleaned-up one", file, one(Extends, CleanedUp), defaults, isAmbiguous},
		{"extends one that has been rotated away", file, one(Extends, Moved), defaults, isAmbiguous},
		{"truncated", file, one(Truncated, Present), defaults, isAmbiguous},
		{"truncated, skipping duplicates", file, one(Truncated, Present), skipDuplicates, Decision{Skip, ledger.ReasonTruncated, 0}},
		{"shares a first record with one that has been rotated away", file, one(Truncated, Moved, setRotated), defaults, loadsAsNew},
		{"truncated after the original was moved", file, one(Truncated, Moved), defaults, isAmbiguous},
		{"ends within its first record, skipping duplicates", file, one(Incomplete, Present), skipDuplicates, isAmbiguous},
		{"short file with a rotated name", makeFile("a-2.csv"), one(Incomplete, Present), defaults, loadsAsNew},
		{"older state", file, older(Equal), state, Decision{Load, ledger.ReasonChanged, 1}},
		{"older changes", file, older(Equal), ordered, Decision{Load, ledger.ReasonChanged, 1}},
		{"changes before an append", file, one(EqualsEarlier, Present), ordered, loadsAsChanged},
		{"truncated changes", file, one(Truncated, Present), ordered, isAmbiguous},
		{"shortened correction", file, one(EqualsEarlier, Present), correctable, loadsAsChanged},
		{"older content, skipping changes", file, older(Equal), Policy{SkipChanged: true}, Decision{Skip, ledger.ReasonChanged, 0}},

		{"next of a series", makeFile("s-2.csv"), []Generation{makeGeneration("s-1.csv", Equal, Lost)}, defaults, isAmbiguous},
		{"next of a series of changes", makeFile("s-2.csv"), []Generation{makeGeneration("s-1.csv", Extends, Lost)}, Policy{IsIdempotent: true}, loadsAsNew},
		{"changes that may have been moved", other, one(Equal, Lost), Policy{IsIdempotent: true}, isAmbiguous},
		{"equals a lost one", other, one(Equal, Lost), defaults, isAmbiguous},
		{"extends a lost one, skipping duplicates", other, one(Extends, Lost), skipDuplicates, resumesMoved},
		{"equals a lost one, loading duplicates", other, one(Equal, Lost), loadDuplicates, loadsAsNew},
		{"has content that loaded under several paths", other, append(one(Equal, Lost), makeGeneration("c.csv", Equal, Lost)), defaults, loadsAsNew},
		{"equals a cleaned-up one of another name", other, one(Equal, CleanedUp, setSameTime), defaults, loadsAsNew},
		{"compressed form of a cleaned-up one", makeFile("a.csv.gz"), one(Extends, CleanedUp), defaults, isAmbiguous},

		{"rotated form of a cleaned-up one", makeFile("a.csv.1.gz"), one(Equal, CleanedUp), defaults, isAmbiguous},
		{"copy, in another root, of one that has grown", file, one(Extends, Appended, setOtherRoot), defaults, isAmbiguous},
		{"has its name in another root", file, one(Equal, Present, setOtherRoot), defaults, isAmbiguous},
		{"only starts like that one", file, one(Extends, Present, setOtherRoot, setSameTime), defaults, loadsAsNew},
		{"rotated name of one in place", makeFile("a.csv.1"), one(Equal, Present), defaults, isAmbiguous},
		{"copy of a log that has yet to be truncated", makeFile("a.csv.1"), one(Extends, Appended), defaults, isAmbiguous},
		{"dated export that extends an unchanged one", makeFile("a-2027.csv"), one(Extends, Present), defaults, loadsAsNew},
		{"still ambiguous after the other's cleanup", rejected, one(Equal, CleanedUp), defaults, isAmbiguous},

		{"changed", file, one(Unrelated, Present), defaults, loadsAsChanged},
		{"changed, skipping changes", file, one(Unrelated, Present), Policy{SkipChanged: true}, Decision{Skip, ledger.ReasonChanged, 0}},

		{"copy", other, one(Equal, Present, setSameTime), defaults, loadsAsNew},
		{"copy, skipping duplicates", other, one(Equal, Present), skipDuplicates, Decision{Skip, ledger.ReasonDuplicate, 0}},
		{"copy in a watch", deferrable, one(Equal, Present), defaults, Decision{Defer, ledger.ReasonDuplicate, 0}},
		{"copy in a watch, loading duplicates", deferrable, one(Equal, Present), loadDuplicates, loadsAsNew},
	} {
		if actual := Decide(test.file, test.generations, test.policy); actual != test.expected {
			t.Errorf("%s: the decision is %+v, expected %+v", test.name, actual, test.expected)
		}
	}
}
