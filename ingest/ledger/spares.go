package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/internal/storage"
)

// Besides its place in a run, each entry has a second copy for repairs: its
// commit's segment, or a pack that stands in for many segments.
const packDir = "packs"

// spares is what the packs in a ledger's folder hold.
type spares struct {
	covered map[int64]bool // by marker
	// useless names the packs that are damaged, or belong to another ledger.
	useless map[string]bool
}

// visitPacks reads each pack. One that is damaged is nil.
func (l *Ledger) visitPacks(ctx context.Context, visit func(name string, pack *part) error) error {
	objects, err := l.store().List(ctx, storage.Query{Dir: l.Dir() + "/" + packDir})
	if err != nil && !errors.Is(err, storage.ErrNotExist) {
		return err
	}
	for _, object := range objects {
		name := strings.TrimPrefix(object.Name, l.Dir()+"/")
		if strings.HasPrefix(name, packDir+"/.") {
			continue
		}
		pack, err := l.readPart(ctx, name)
		if err == nil || isDamage(err) {
			err = visit(name, pack)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) readSpares(ctx context.Context) (spares, error) {
	s := spares{covered: map[int64]bool{}, useless: map[string]bool{}}
	// The packs of one writing count only together: a commit's entries are spread over all of them.
	found, markers := map[string]int{}, map[string][]int64{}
	return s, l.visitPacks(ctx, func(name string, pack *part) error {
		if pack == nil || pack.header.LedgerID != l.head.LedgerID {
			s.useless[name] = true
			return nil
		}
		set, _, _ := strings.Cut(name, "-")
		commits, err := commitsIn([]*part{pack})
		for _, commit := range commits {
			markers[set] = append(markers[set], commit.Marker)
		}
		if found[set]++; strings.HasSuffix(name, fmt.Sprint("-of-", found[set])) {
			for _, marker := range markers[set] {
				s.covered[marker] = true
			}
		}
		return err
	})
}

// Pack stores a second copy of some commits' entries.
func (l *Ledger) Pack(ctx context.Context, markers []int64) error {
	slices.Sort(markers)
	packs, err := rewrite(l.parts, header{LedgerID: l.head.LedgerID}, func(e *Entry) bool {
		_, wanted := slices.BinarySearch(markers, e.Marker)
		return wanted
	})
	set := rand.Text()
	for i := 0; i < len(packs) && err == nil; i++ {
		name := fmt.Sprintf("%s/%s/%s-%d-of-%d", l.Dir(), packDir, set, i+1, len(packs))
		err = storage.Put(ctx, l.store(), name, packs[i].unstored, storage.Overwrite)
	}
	return err
}

// Unspared returns the markers of the commits that have
// no sound second copy, and what is wrong with one.
func (l *Ledger) Unspared(ctx context.Context) (markers []int64, fault, err error) {
	commits, err := l.Commits()
	if err != nil {
		return nil, nil, err
	}
	spares, err := l.readSpares(ctx)
	if err != nil {
		return nil, nil, err
	}
	var mutex sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for _, commit := range commits {
		if spares.covered[commit.Marker] {
			continue
		}
		reads.Go(func() error {
			_, err := l.readSegment(ctx, commit.Marker)
			if !isDamage(err) {
				return errors.Join(err, ctx.Err())
			}
			mutex.Lock()
			defer mutex.Unlock()
			if markers = append(markers, commit.Marker); fault == nil {
				fault = err
			}
			return nil
		})
	}
	err = reads.Wait()
	return markers, fault, err
}

// Check gives a *RepairNeededError unless every entry can be read and no commit is missing.
func (l *Ledger) Check() error {
	commits, err := l.Commits()
	if err != nil {
		return err
	}
	for i, commit := range commits {
		if commit.Parent != 0 && (i == 0 || commits[i-1].Marker != commit.Parent) && l.LostBefore().IsZero() {
			return damaged(segmentName(commit.Parent), errors.New("its entries are missing from the chain"))
		}
	}
	return l.Histories(func([]Entry) bool { return true })
}
