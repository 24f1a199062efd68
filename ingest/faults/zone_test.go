package faults

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/internal/storage"
)

// file is one of the zone.
type file struct {
	content
	changed int // in which step
	// A file that is both moved and edited between two looks cannot be told from a new one, so none is.
	moved, edited bool
}

// draft is a piece before it has its ids.
type draft struct {
	rows           []row
	bad, newColumn bool
}

func (w *world) extended(c content, d draft) content {
	p := &piece{number: w.rowCount, bad: d.bad}
	wide := strings.Contains(c.text, ",extra\n")
	for _, r := range d.rows {
		w.rowCount++
		r.id = w.rowCount
		line := r.line()
		if wide {
			line = strings.Replace(line, "\n", ",x\n", 1)
		}
		p.rows, c.text = append(p.rows, r), c.text+line
	}
	if d.bad {
		c.text += badLine
	}
	c.pieces = append(slices.Clip(c.pieces), p)
	p.first, p.end = c.pieces[0], int64(len(c.text))
	w.contents[xxh3.HashString128(c.text).Bytes()] = c
	return c
}

func (w *world) drop(name string, d draft) {
	start := content{text: header}
	if d.newColumn {
		start.text = strings.Replace(header, "\n", ",extra\n", 1)
	}
	w.files[name] = &file{content: w.extended(start, d), changed: w.step}
	w.write(name, w.files[name].text)
}

// edit gives a file more rows, or without any just a new time.
func (w *world) edit(name string, d draft) {
	f := w.files[name]
	if f == nil || f.moved {
		return
	}
	if f.changed, f.edited = w.step, true; len(d.rows) > 0 {
		f.content = w.extended(f.content, d)
	}
	w.write(name, f.text)
}

func (w *world) move(from, to string) {
	f := w.files[from]
	if f == nil || f.edited || from == to {
		return
	}
	must0(os.MkdirAll(filepath.Dir(filepath.Join(w.zone, to)), 0o777))
	must0(moving(from, to)(context.Background(), w.site))
	delete(w.files, from)
	w.files[to], f.changed, f.moved = f, w.step, true
}

// forgetCleared drops the files that have been archived, and returns them.
func (w *world) forgetCleared() (cleared []*file) {
	for name, f := range w.files {
		if _, err := os.Stat(filepath.Join(w.zone, name)); err != nil {
			cleared = append(cleared, f)
			delete(w.files, name)
		}
	}
	return cleared
}

// archivedPieces returns those that a file in the archive holds.
func (w *world) archivedPieces() (pieces []*piece) {
	ctx := context.Background()
	for _, object := range must(w.archived.List(ctx, storage.Query{Recursive: true})) {
		pieces = append(pieces, w.contents[xxh3.Hash128(must(storage.Get(ctx, w.archived, object.Name))).Bytes()].pieces...)
	}
	return pieces
}
