package deltalog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

// hookedStore passes the publishing of each object through a function.
type hookedStore struct {
	storage.Store
	onCommit func(commit func() error) error
}

type hookedWriter struct {
	storage.Writer
	store *hookedStore
}

func (s *hookedStore) Create(ctx context.Context, name string, mode storage.WriteMode) (storage.Writer, error) {
	w, err := s.Store.Create(ctx, name, mode)
	return hookedWriter{w, s}, err
}

func (w hookedWriter) Commit() error { return w.store.onCommit(w.Writer.Commit) }

func TestCommitSettlesErrors(t *testing.T) {
	lost := errors.New("connection reset")
	for name, c := range map[string]struct {
		firstPut  func(commit func() error, rival *Snapshot) error
		wantErr   error
		wantFiles string
	}{
		"answer lost":     {func(commit func() error, _ *Snapshot) error { return errors.Join(commit(), lost) }, nil, "ours"},
		"met its own try": {func(commit func() error, _ *Snapshot) error { return errors.Join(commit(), storage.ErrExist) }, nil, "ours"},
		"request lost":    {func(func() error, *Snapshot) error { return lost }, nil, "ours"},
		"disk full":       {func(func() error, *Snapshot) error { return syscall.ENOSPC }, syscall.ENOSPC, ""},
		"beaten":          {func(_ func() error, rival *Snapshot) error { appendEach(t, rival, "theirs"); return lost }, ErrConflict, "theirs"},
	} {
		rival := startLog(t, "id INT")
		ctx, cancel := context.WithCancel(t.Context())
		store := &hookedStore{Store: rival.table.store}
		store.onCommit = func(commit func() error) error {
			cancel()
			store.onCommit = func(commit func() error) error { return commit() }
			return c.firstPut(commit, rival)
		}
		s := sure(New(store).Snapshot(ctx))
		err := s.Commit(ctx, appending("ours"))
		failsWith(t, err, c.wantErr)
		same(t, name, livePaths(reopen(t, rival)), c.wantFiles)
		same(t, name+": advanced", s.Version() == 1, err == nil)
		if _, unknown := errors.AsType[*UnknownOutcomeError](err); unknown {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCommitAdmitsAnUnknownOutcome(t *testing.T) {
	store := &hookedStore{startLog(t, "id INT").table.store, func(func() error) error { return errors.New("timeout") }}
	err := sure(New(store).Snapshot(t.Context())).Commit(t.Context(), appending("a"))
	same(t, "version", failsAs[*UnknownOutcomeError](t, err).Version, 1)
}

func TestRacingWritersGetDistinctRowIDsAndTimes(t *testing.T) {
	s := startLog(t, "id INT", propRowTracking+"=true", propTimestamps+"=true")
	var writers sync.WaitGroup
	for w := range 4 {
		own := reopen(t, s)
		writers.Go(func() {
			for i := 0; i < 5; {
				err := own.Commit(t.Context(), appending(fmt.Sprint(w, "-", i)))
				if err == nil {
					i++
				} else if errors.Is(err, ErrConflict) {
					_, err = own.Update(t.Context())
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	previous := s.timestamp
	for i, entry := range sure(s.Update(t.Context())).Entries {
		add := entry.Actions[len(entry.Actions)-1].Add
		same(t, "row ids", [2]int64{*add.BaseRowID, *add.DefaultRowCommitVersion}, [2]int64{int64(i) * 10, entry.Version})
		same(t, "time rises", entry.Timestamp.After(previous), true)
		previous = entry.Timestamp
	}
	domain, _ := s.Domain(rowTrackingDomain)
	same(t, "mark", domain.Configuration, `{"rowIdHighWaterMark":199}`)
}

func TestProtocolFollowsMetadata(t *testing.T) {
	for _, c := range []struct{ ddl, property, want string }{
		{"id INT", "a=b", "{1 2 [] []}"},
		{"id INT", "delta.constraints.c=id > 0", "{1 3 [] []}"},
		{"id INT", propChangeDataFeed + "=true", "{1 4 [] []}"},
		{"id INT", propColumnMapping + "=name", "{2 5 [] []}"},
		{"id INT", "delta.minWriterVersion=4", "{1 4 [] []}"},
		{"id INT", "delta.feature.deletionVectors=supported", "{3 7 [deletionVectors] [appendOnly invariants deletionVectors]}"},
		{"id INT", propRowTracking + "=true", "{1 7 [] [appendOnly invariants domainMetadata rowTracking]}"},
		{"at ARRAY<TIMESTAMP_NTZ>", propColumnMapping + "=id", "{3 7 [timestampNtz columnMapping] [appendOnly invariants timestampNtz columnMapping]}"},
	} {
		same(t, c.property, fmt.Sprint(reopen(t, startLog(t, c.ddl, c.property)).Protocol()), c.want)
	}
	s := startLog(t, "id INT", propColumnMapping+"=name")
	succeed(t, s.Commit(t.Context(), Commit{Metadata: sure(s.Metadata().Evolve(sure(ParseDDL("at TIMESTAMP_NTZ"))))}))
	same(t, "upgraded", fmt.Sprint(s.Protocol()),
		"{3 7 [columnMapping timestampNtz] [appendOnly invariants checkConstraints changeDataFeed generatedColumns columnMapping timestampNtz]}")
}

func TestUnsupportedFeaturesAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		reader, writer string
		readable       bool
	}{{"", "icebergCompatV2", true}, {"", "collations", true}, {`"catalogManaged"`, "catalogManaged", false}} {
		s := startLog(t, "id INT")
		writeEntry(t, s, 1, fmt.Sprintf(`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[%s],"writerFeatures":[%q]}}`, c.reader, c.writer))
		s = reopen(t, s)
		same(t, "readable", s.CheckReadable() == nil, c.readable)
		for _, err := range []error{s.CheckWritable(), s.Commit(t.Context(), appending("a")), s.Checkpoint(t.Context())} {
			same(t, "feature", failsAs[*UnsupportedError](t, err).Feature, c.writer)
		}
	}
	s := startLog(t, "id INT", "delta.feature.variantType=supported", "delta.feature.identityColumns=supported")
	succeed(t, s.CheckWritable())
	used := s.Metadata().clone()
	used.SchemaString = `{"type":"struct","fields":[{"name":"v","type":"variant"}]}`
	succeed(t, s.Commit(t.Context(), Commit{Metadata: used}))
	same(t, "in use", failsAs[*UnsupportedError](t, s.CheckWritable()).Feature, "variantType")
}

func TestAppendOnlyAllowsOnlyRearranging(t *testing.T) {
	s := startLog(t, "id INT", propAppendOnly+"=true")
	appendEach(t, s, "a")
	failsWith(t, s.Commit(t.Context(), Commit{Removes: []Remove{{Path: "a", DataChange: true}}}), ErrAppendOnly)
	succeed(t, s.Commit(t.Context(), Commit{Removes: []Remove{{Path: "a"}}}))
}
