package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// record is a line of a file.
type record struct {
	id, seq        int
	kind, part, op string
	value          string
	file           string
}

func (r record) key() string { return fmt.Sprint(r.id, r.kind) }

func (r record) String() string {
	return fmt.Sprint(r.id, "|", r.kind, "|", r.part, "|", r.seq, "|", r.op, "|", r.value, "|", r.file)
}

// run is what one copy or unload did. Runs are numbered in the order in which they first happened.
type run struct {
	number  int
	files   []string
	records []record
}

// model says what a table holds after some runs, in the plainest way.
type model struct {
	Recipe
	applied []run
}

func (m model) rows() (rows []string) {
	var records []record
	for _, r := range m.applied {
		records = slices.DeleteFunc(records, func(old record) bool {
			return m.Mode.Name == ModeOverwrite || slices.Contains(r.files, old.file) || m.Mode.Name == ModeReplacePartitions && r.touches(old.part)
		})
		records = append(records, r.records...)
	}
	if m.Mode.SequenceBy != "" {
		slices.SortStableFunc(records, func(a, b record) int { return a.seq - b.seq })
	}
	byKey := map[string][]record{}
	for _, r := range records {
		byKey[r.key()] = append(byKey[r.key()], r)
	}
	for _, changes := range byKey {
		switch last := changes[len(changes)-1]; {
		case m.Mode.Name == ModeSCD2:
			rows = append(rows, versionsOf(changes)...)
		case m.Mode.Name != ModeMerge:
			for _, r := range changes {
				rows = append(rows, r.String())
			}
		case last.op != "D":
			rows = append(rows, last.String())
		}
	}
	slices.Sort(rows)
	return rows
}

func versionsOf(changes []record) (rows []string) {
	var current *record
	for i, r := range changes {
		overtaken := i+1 < len(changes) && changes[i+1].seq == r.seq
		if overtaken || current != nil && r.op != "D" && r.value == current.value && r.part == current.part {
			continue
		}
		if current != nil {
			rows = append(rows, fmt.Sprint(current, "|", current.seq, "|", r.seq))
		}
		if current = &r; r.op == "D" {
			current = nil
		}
	}
	if current != nil {
		rows = append(rows, fmt.Sprint(current, "|", current.seq, "|"))
	}
	return rows
}

func (r run) touches(part string) bool {
	return slices.ContainsFunc(r.records, func(other record) bool { return other.part == part })
}

// overtaken reports whether replaying a run now would put it after a newer one that it does not commute with.
func (m model) overtaken(old run) bool {
	return m.Mode.dependsOnOrder() && slices.ContainsFunc(m.applied, func(newer run) bool {
		shares := slices.ContainsFunc(old.records, func(r record) bool { return newer.touches(r.part) })
		return newer.number > old.number && (m.Mode.Name != ModeReplacePartitions || shares)
	})
}

// trial puts a table and its model through the same random steps.
type trial struct {
	*fixture
	*rand.Rand
	model
	runs     []run
	pending  run
	names    []string
	versions map[int64][]run
}

func (t *trial) oneOf(choices ...string) string { return choices[t.IntN(len(choices))] }

func (t *trial) dropFiles() {
	for range 1 + t.IntN(3) {
		name := fmt.Sprintf("f%03d.csv", len(t.names))
		if old := t.IntN(2*len(t.names) + 1); t.OnChange == OnChangeReplace && old < len(t.names) && !slices.Contains(t.pending.files, t.names[old]) {
			name = t.names[old]
		} else {
			t.names = append(t.names, name)
		}
		// The unique comment keeps a corrected file from having the bytes of an earlier version.
		text := fmt.Sprintf("#%d\nid,kind,part,seq,op,value\n", t.Uint64())
		for range 1 + t.IntN(8) {
			r := record{
				id: t.IntN(6), kind: t.oneOf("x", "xy"), part: t.oneOf("p", "q", "r", ""), seq: t.IntN(12) - 2,
				op: t.oneOf("U", "U", "U", "D"), value: t.oneOf("1", "1", "1", "2", ""), file: name,
			}
			if t.Mode.Name == ModeSCD2 && t.IntN(8) > 0 {
				r.part = "p"
			}
			if t.Widen && len(t.runs) > 1 && t.IntN(20) == 0 {
				r.value = t.oneOf("2.5", "many")
			}
			text += fmt.Sprintf("%d,%s,%s,%d,%s,%s\n", r.id, r.kind, r.part, r.seq, r.op, r.value)
			t.pending.records = append(t.pending.records, r)
		}
		t.ok(os.WriteFile(filepath.Join(t.zone, name), []byte(text), 0o666))
		t.pending.files = append(t.pending.files, name)
	}
}

// anyLoader varies all that must not change the result.
func (t *trial) anyLoader(store *storagetest.Faulty, recipe Recipe) *Loader {
	recipe.Workers = 1 + t.IntN(3)
	l := t.loader(store, Options{Recipe: recipe, CommitFiles: 1 + t.IntN(4)})
	if t.IntN(3) == 0 {
		l.mergeMemory = 1000 << t.IntN(5)
	}
	return l
}

func (t *trial) crashing() *storagetest.Faulty {
	store := storagetest.NewFaulty(t.store)
	crash := storagetest.Nth(t.IntN(40))
	// An entry that may or may not have been written takes seconds to give up on.
	store.Fail(func(call storagetest.Call) bool { return crash(call) && !isLogCommit(call) }, storagetest.Crash)
	return store
}

func (t *trial) version() int64 {
	probe := newTable(t.store, "", Hooks{})
	t.ok(probe.sync(t.Context()))
	return probe.snapshot().Version()
}

func (t *trial) happen(r run) {
	r.number = len(t.runs)
	t.runs, t.applied, t.pending = append(t.runs, r), append(slices.Clip(t.applied), r), run{}
}

func (t *trial) load() {
	if t.dropFiles(); t.IntN(3) == 0 {
		before := t.version()
		_, _ = t.anyLoader(t.crashing(), t.Recipe).Copy(t.Context())
		if t.Mode.replaces() && t.version() > before {
			t.happen(t.pending)
		}
		t.dropFiles()
	}
	if report := must(t.anyLoader(storagetest.NewFaulty(t.store), t.Recipe).Copy(t.Context())); len(report.Attention) > 0 {
		t.Fatalf("%+v", report.Attention)
	}
	t.happen(t.pending)
	if before := t.version(); must(t.loader(t.store, Options{Recipe: t.Recipe}).Copy(t.Context())).FilesLoaded > 0 || t.version() != before {
		t.Fatal("a rerun changed the table")
	}
}

func (t *trial) replayLost() {
	if t.IntN(3) == 0 {
		_, _ = t.anyLoader(t.crashing(), Recipe{}).Replay(t.Context(), Period{})
	}
	must(t.anyLoader(storagetest.NewFaulty(t.store), Recipe{}).Replay(t.Context(), Period{}))
	for _, r := range t.runs {
		// Of a corrected or unloaded file, no earlier version comes back.
		isPast := func(name string) bool {
			return slices.ContainsFunc(t.runs[r.number+1:], func(later run) bool { return slices.Contains(later.files, name) })
		}
		r.files = slices.DeleteFunc(slices.Clone(r.files), isPast)
		r.records = slices.DeleteFunc(slices.Clone(r.records), func(record record) bool { return isPast(record.file) })
		if len(r.records) > 0 && !t.overtaken(r) && !slices.ContainsFunc(t.applied, func(other run) bool { return other.number == r.number }) {
			t.applied = append(slices.Clip(t.applied), r)
		}
	}
}

func (t *trial) step() string {
	switch choice := t.IntN(10); {
	case choice < 5 || len(t.versions) < 2:
		t.load()
		return "load"
	case choice < 7:
		earlier := slices.Sorted(maps.Keys(t.versions))
		version := earlier[t.IntN(len(earlier)-1)]
		t.restore(version)
		t.applied = t.versions[version]
		return fmt.Sprint("restore ", version)
	case choice == 7 && t.OnChange == OnChangeReplace:
		name := t.oneOf(t.names...)
		must(Unload(t.Context(), t.store.Location(), UnloadOptions{Selection: Selection{Include: []string{name}}}))
		t.happen(run{files: []string{name}})
		return "unload " + name
	}
	t.replayLost()
	return "replay"
}

// cells gives each row's values in the named columns, joined by bars, in order.
func (f *fixture) cells(names ...string) (rows []string) {
	f.Helper()
	for batch, err := range f.snapshot().Scan(f.Context()) {
		f.ok(err)
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, name := range names {
				if at := batch.Schema().FieldIndices(name); len(at) > 0 && batch.Column(at[0]).IsNull(row) {
					cells = append(cells, "")
				} else if len(at) > 0 {
					cells = append(cells, batch.Column(at[0]).ValueStr(row))
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	slices.Sort(rows)
	return rows
}

// DELTALOAD_SEEDS asks for more trials of each mode.
func TestModesAgreeWithTheModel(t *testing.T) {
	key := []string{"id", "kind"}
	seeds := must(strconv.Atoi(cmp.Or(os.Getenv("DELTALOAD_SEEDS"), "6")))
	for name, recipe := range map[string]Recipe{
		"replace":            {OnChange: OnChangeReplace},
		"overwrite":          {Mode: Mode{Name: ModeOverwrite}},
		"replace-partitions": {Mode: Mode{Name: ModeReplacePartitions}},
		"merge":              {Mode: Mode{Name: ModeMerge, Key: key, DeleteWhen: "op = 'D'"}},
		"sequenced":          {Mode: Mode{Name: ModeMerge, Key: key, DeleteWhen: "op = 'D'", SequenceBy: "seq"}},
		"scd2":               {Mode: Mode{Name: ModeSCD2, Key: key, DeleteWhen: "op = 'D'", SequenceBy: "seq"}},
	} {
		for seed := range seeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				recipe := recipe
				recipe.SourceColumn, recipe.Comment, recipe.Widen = "file", "#", seed%3 == 2
				if seed%2 == 1 || recipe.Mode.Name == ModeReplacePartitions {
					recipe.PartitionBy = []string{"part"}
				}
				runTrial(t, recipe, uint64(seed))
			})
		}
	}
}

func runTrial(t *testing.T, recipe Recipe, seed uint64) {
	trial := &trial{fixture: newFixture(t), Rand: rand.New(rand.NewPCG(seed, 6)), model: model{Recipe: recipe}, versions: map[int64][]run{}}
	var steps []string
	for range 14 {
		steps = append(steps, trial.step())
		got := trial.cells("id", "kind", "part", "seq", "op", "value", "file", "_valid_from", "_valid_to")
		if want := trial.model.rows(); !slices.Equal(got, want) {
			t.Fatalf("after %q the table holds\n%s\nand the model\n%s", steps, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		trial.versions[trial.version()] = trial.applied
	}
}
