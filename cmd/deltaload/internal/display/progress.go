package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	redrawInterval = 100 * time.Millisecond
	barWidth       = 24
	eraseLine      = "\r\x1b[K"
)

// Progress draws a bar, if its writer is a terminal, and keeps other lines clear of it.
type Progress struct {
	out      io.Writer
	terminal bool

	mutex sync.Mutex
	drawn bool
}

// NewProgress returns a bar that is not yet drawn.
func NewProgress(w io.Writer) *Progress {
	file, isFile := w.(*os.File)
	return &Progress{out: w, terminal: isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Line writes a line in place of the bar, which comes back below it.
func (p *Progress) Line(format string, args ...any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.erase()
	Line(p.out, format, args...)
}

func (p *Progress) erase() {
	if p.drawn {
		fmt.Fprint(p.out, eraseLine)
		p.drawn = false
	}
}

// Follow redraws the bar from read until stop is called, which erases it.
func (p *Progress) Follow(read func() (done, total int64)) (stop func()) {
	if !p.terminal {
		return func() {}
	}
	start, ticker, stopped := time.Now(), time.NewTicker(redrawInterval), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				done, total := read()
				p.draw(done, total, time.Since(start))
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		drawing.Wait()
		p.erase()
	}
}

func (p *Progress) draw(done, total int64, elapsed time.Duration) {
	if total <= 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	done = min(max(done, 0), total)
	filled := int(barWidth * done / total)
	fmt.Fprintf(p.out, "%s[%s%s] %3d%%  %s of %s  %s/s", eraseLine, strings.Repeat("=", filled), strings.Repeat(" ", barWidth-filled),
		100*done/total, humanize.Bytes(uint64(done)), humanize.Bytes(uint64(total)), humanize.Bytes(uint64(float64(done)/elapsed.Seconds())))
	p.drawn = true
}
