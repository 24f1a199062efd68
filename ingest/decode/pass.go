package decode

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	// passCost is what starting a pass is reckoned to cost, in bytes of text.
	passCost = 256 << 10
	// freeWaste is the work that abandoned passes may cost a run of any size.
	freeWaste = 4 << 20
)

// pass is one attempt to decode all files that are not rejected, with one plan.
type pass struct {
	*plan
	*run
	lessons int // the run's, at the start
	work    atomic.Int64
	// stale says that the pass has to be redone, and so writes no more.
	stale atomic.Bool
	// stopped says that it does not even look for further misfits.
	stopped atomic.Bool
	// large is held while a worker has an unusually long record.
	large chan struct{}

	// mu guards what follows, and what workers change of the run, its files and their readings.
	mu       sync.Mutex
	readings []*reading
	claimed  int
	fetched  int
	shared   []*reading
	families families

	sinkOnce sync.Once
	sink     Sink
	sinkErr  error
}

func (r *run) newPass(plan *plan) *pass {
	p := &pass{plan: plan, run: r, lessons: r.lessons, large: make(chan struct{}, 1), families: make(families, len(plan.root.Children)+1)}
	for _, f := range r.files {
		if f.err == nil {
			f.last = &reading{file: f, pass: p, line: 1}
			p.readings = append(p.readings, f.last)
		}
	}
	return p
}

func (p *pass) decode(ctx context.Context) error {
	workers := min(int64(p.Workers), 1+p.size/int64(2*p.chunkSize))
	group, groupCtx := errgroup.WithContext(ctx)
	for range workers {
		// Readers get the outer context, since one worker may open what another reads.
		group.Go(func() error { return newWorker(p).work(ctx, groupCtx) })
	}
	err := group.Wait()
	for _, in := range p.readings[p.claimed:max(p.fetched, p.claimed)] {
		in.open(ctx)
		_ = in.close(ctx, false) // the next pass meets the failure again
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// claim returns a file of the worker's own or, if none is left, a share of another's.
func (p *pass) claim(ctx context.Context) *reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped.Load() {
		return nil
	}
	if p.claimed < len(p.readings) {
		in := p.readings[p.claimed]
		p.claimed, in.users = p.claimed+1, 1
		// A pass without columns is sure to be abandoned after its first file.
		for p.fetched = max(p.fetched, p.claimed); p.schema != nil && p.fetched < min(p.claimed+p.Prefetch, len(p.readings)); p.fetched++ {
			go p.readings[p.fetched].open(ctx)
		}
		if textSize(in.Source) > int64(8*p.chunkSize) {
			p.shared = append(p.shared, in)
		}
		return in
	}
	var best *reading
	for _, in := range p.shared {
		if in.users > 0 && !in.done.Load() && (best == nil || in.users < best.users) {
			best = in
		}
	}
	if best != nil {
		best.users++
	}
	return best
}

// spoil marks the pass as stale. It ends at once while starting again is cheap.
// Otherwise it goes on, so that the next pass is likely to be the last.
func (p *pass) spoil() {
	if p.stale.Store(true); p.wasted+p.work.Load() < max(freeWaste, p.size/16) {
		p.stopped.Store(true)
	}
}

// writable reports whether rows are worth handing to a sink.
func (p *pass) writable() bool { return !p.stale.Load() && p.schema != nil && p.unwritable == nil }

func (p *pass) openSink() (Sink, error) {
	p.sinkOnce.Do(func() {
		sink, err := p.target.NewSink(p.schema)
		if p.sinkErr = err; err == nil {
			p.sink = sink
		}
	})
	return p.sink, p.sinkErr
}
