package ingest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// partialChange is one JSON record. values has no entry for a column that it lacks, and nil for null.
type partialChange struct {
	id, sequence int
	deletes      bool
	values       map[string]*int
}

var optionalTestColumns = []string{"a", "b", "part"}

func generatePartialChange(random *rand.Rand) partialChange {
	change := partialChange{id: random.IntN(4), sequence: random.IntN(14), deletes: random.IntN(7) == 0, values: map[string]*int{}}
	for _, name := range optionalTestColumns {
		switch choice := random.IntN(8); {
		case choice == 0:
			change.values[name] = nil
		case choice < 5:
			change.values[name] = new(random.IntN(3))
		}
	}
	return change
}

func (c partialChange) formatJSON() string {
	record := map[string]any{"id": c.id, "seq": strconv.Itoa(c.sequence), "gone": c.deletes}
	for name, value := range c.values {
		record[name] = value
	}
	return string(must(json.Marshal(record))) + "\n"
}

// applyTo returns the change with the values that it lacks taken from the key's previous state.
func (c partialChange) applyTo(previous partialChange) partialChange {
	values := map[string]*int{}
	if !c.deletes {
		maps.Copy(values, previous.values)
		maps.Copy(values, c.values)
	}
	c.values = values
	return c
}

// formatValues returns a, b, part and the generated column total, as fixture.cells does.
func (c partialChange) formatValues() string {
	var cells []string
	for _, name := range optionalTestColumns {
		cells = append(cells, "")
		if value := c.values[name]; value != nil {
			cells[len(cells)-1] = strconv.Itoa(*value)
		}
	}
	if a, b := c.values["a"], c.values["b"]; a != nil && b != nil {
		return strings.Join(cells, "|") + "|" + strconv.Itoa(*a+*b)
	}
	return strings.Join(cells, "|") + "|"
}

// satisfiesRules is "a NOT NULL" and "b IS NULL OR a <> b".
func (c partialChange) satisfiesRules() bool {
	a, b := c.values["a"], c.values["b"]
	return c.deletes || a != nil && (b == nil || *a != *b)
}

func compareSequences(a, b partialChange) int { return a.sequence - b.sequence }

// computeMergedRows applies the files one at a time, and the changes of each one at a time.
func computeMergedRows(files [][]partialChange, sequenced, constrained bool) (rows []string) {
	states := map[int]partialChange{}
	for _, changes := range files {
		if sequenced {
			changes = slices.SortedStableFunc(slices.Values(changes), compareSequences)
		}
		for _, change := range changes {
			next := change.applyTo(states[change.id])
			if (!sequenced || change.sequence >= states[change.id].sequence) && (!constrained || next.satisfiesRules()) {
				states[change.id] = next
			}
		}
	}
	for _, state := range states {
		if !state.deletes {
			rows = append(rows, fmt.Sprint(state.id, "|", state.sequence, "|", state.formatValues()))
		}
	}
	return rows
}

// computeHistoryRows applies all changes in the order of their sequences.
func computeHistoryRows(files [][]partialChange) (rows []string) {
	byKey := map[int][]partialChange{}
	for _, change := range slices.SortedStableFunc(slices.Values(slices.Concat(files...)), compareSequences) {
		byKey[change.id] = append(byKey[change.id], change)
	}
	for _, changes := range byKey {
		var state partialChange
		current := partialChange{deletes: true}
		endVersion := func(end string) {
			if !current.deletes {
				rows = append(rows, fmt.Sprint(current.id, "|", current.sequence, "|", current.formatValues(), "|", current.sequence, "|", end))
			}
		}
		for i, change := range changes {
			state = change.applyTo(state)
			isTied := i+1 < len(changes) && changes[i+1].sequence == change.sequence
			if !isTied && (state.deletes || current.deletes || state.formatValues() != current.formatValues()) {
				endVersion(strconv.Itoa(state.sequence))
				current = state
			}
		}
		endVersion("")
	}
	return rows
}

func TestPartialChangesAgreeWithTheModel(t *testing.T) {
	seedCount := 8
	if text := os.Getenv("DELTALOAD_SEEDS"); text != "" {
		seedCount = must(strconv.Atoi(text))
	}
	for name, mode := range map[string]Mode{
		"merge": {Name: ModeMerge}, "sequenced": {Name: ModeMerge, SequenceBy: "seq"}, "scd2": {Name: ModeSCD2, SequenceBy: "seq"},
	} {
		mode.Key, mode.DeleteWhen = []string{"id"}, "gone"
		for seed := range seedCount {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				runPartialTrial(t, mode, seed)
			})
		}
	}
}

func runPartialTrial(t *testing.T, mode Mode, seed int) {
	f, random := newFixture(t), rand.New(rand.NewPCG(uint64(seed), 13))
	options := Options{Recipe: Recipe{Mode: mode, Schema: "a BIGINT, b BIGINT, part BIGINT"}}
	options.Generate, options.OnError = []string{"total = a + b"}, "skip-row"
	if seed%2 == 1 {
		options.PartitionBy = []string{"part"}
	}
	constrained := seed%4 >= 2 && mode.Name == ModeMerge
	if constrained {
		options.Schema, options.Checks = "a BIGINT NOT NULL, b BIGINT, part BIGINT", []string{"differ: b IS NULL OR a <> b"}
	}
	var files [][]partialChange
	for range 7 {
		for range 1 + random.IntN(3) {
			// The first change is always valid, so that there is a table, and it makes each file's content unique.
			changes := []partialChange{{id: 100 + len(files), values: map[string]*int{"a": new(0)}}}
			text := changes[0].formatJSON()
			for range 1 + random.IntN(6) {
				changes = append(changes, generatePartialChange(random))
				text += changes[len(changes)-1].formatJSON()
			}
			f.ok(os.WriteFile(filepath.Join(f.zone, fmt.Sprintf("%03d.jsonl", len(files))), []byte(text), 0o666))
			files = append(files, changes)
		}
		options.CommitFiles, options.Workers = 1+random.IntN(3), 1+random.IntN(3)
		l := f.loader(f.store, options)
		if random.IntN(3) == 0 {
			l.mergeMemory = 4000 << random.IntN(4)
		}
		if report := must(l.Copy(t.Context())); len(report.Attention) > 0 {
			t.Fatalf("%+v", report.Attention)
		}
		expected := computeMergedRows(files, mode.SequenceBy != "", constrained)
		if mode.Name == ModeSCD2 {
			expected = computeHistoryRows(files)
		}
		slices.Sort(expected)
		if actual := f.cells("id", "seq", "a", "b", "part", "total", "_valid_from", "_valid_to"); !slices.Equal(actual, expected) {
			t.Fatalf("after %d files the table has\n%s\nexpected\n%s", len(files), strings.Join(actual, "\n"), strings.Join(expected, "\n"))
		}
	}
}
