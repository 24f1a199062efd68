package ingest

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// orderCheckPlanner sets batch.checkOrder in the batches of another planner.
type orderCheckPlanner struct {
	planner
	checkOrder func(earlier, later *item) error
}

func (p orderCheckPlanner) plan(ctx context.Context) (*batch, error) {
	b, err := p.planner.plan(ctx)
	if err == nil {
		b.checkOrder = p.checkOrder
	}
	return b, err
}

func mergeWithOrderCheck(f *fixture, contents map[string]string, checkOrder func(earlier, later *item) error) error {
	for name, content := range contents {
		f.ok(os.WriteFile(filepath.Join(f.zone, name), []byte(content), 0o666))
	}
	l := f.loader(f.store, Options{Recipe: Recipe{Mode: Mode{Name: ModeMerge, Key: []string{"id"}}}})
	f.ok(l.openZone(f.Context()))
	files := must(l.discover(f.Context(), "", scout{}))
	return l.run(f.Context(), orderCheckPlanner{&zonePlanner{Loader: l, files: files}, checkOrder}, &Report{})
}

func TestCheckOrderReceivesConsecutiveFilesOfAKey(t *testing.T) {
	for _, lastFile := range []string{"id,v\n1,d\n4,d\n", "id\n1\n4\n"} {
		contents := map[string]string{"a.csv": "id,v\n1,a\n1,a\n2,a\n", "b.csv": "id,v\n3,b\n", "c.csv": "id,v\n1,c\n", "d.csv": lastFile}
		pairs := map[string]bool{}
		f := newFixture(t)
		f.ok(mergeWithOrderCheck(f, contents, func(earlier, later *item) error {
			pairs[earlier.result.Name+" "+later.result.Name] = true
			return nil
		}))
		actual, expected := slices.Sorted(maps.Keys(pairs)), []string{"a.csv c.csv", "c.csv d.csv"}
		if !slices.Equal(actual, expected) {
			t.Errorf("checkOrder received %q, expected %q", actual, expected)
		}
	}
}

func TestCheckOrderErrorPreventsTheCommit(t *testing.T) {
	f, expected := newFixture(t), &UsageError{errors.New("ambiguous order")}
	err := mergeWithOrderCheck(f, map[string]string{"a.csv": "id\n1\n", "b.csv": "id\n2\n1\n"}, func(_, _ *item) error { return expected })
	if actual, _ := errors.AsType[*UsageError](err); actual != expected {
		t.Errorf("the load returned %v, expected %v", err, expected)
	}
	f.wantRows()
}
