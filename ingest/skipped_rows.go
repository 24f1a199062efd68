package ingest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/internal/storage"
)

// SkippedRow is a record that --on-error skip-row left out of the table.
type SkippedRow struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	Raw    string `json:"raw"`
	// RawBytes holds the record exactly, where it is not valid UTF-8 and so Raw cannot.
	RawBytes []byte `json:"raw_base64,omitempty"`
	// Version is that of the commit, and is not stored with the row.
	Version *int64 `json:"version,omitempty"`
}

// skippedRowWriter keeps a pass's skipped rows in an object, which the commit's record then names.
type skippedRowWriter struct {
	create func() (storage.Writer, error)
	delete func()
	name   string

	mutex      sync.Mutex
	object     storage.Writer
	compressor *zstd.Encoder
	encoder    *json.Encoder
}

func (l *Loader) newSkippedRowWriter(ctx context.Context) *skippedRowWriter {
	if l.options.DryRun {
		return &skippedRowWriter{}
	}
	name := "rejects/" + rand.Text() + ".jsonl.zst"
	object := l.ledger.Dir() + "/" + name
	return &skippedRowWriter{
		name:   name,
		create: func() (storage.Writer, error) { return l.store.Create(ctx, object, storage.Overwrite) },
		delete: func() { _ = l.store.Delete(context.WithoutCancel(ctx), object) },
	}
}

func (w *skippedRowWriter) write(file string, row decode.SkippedRow) (err error) {
	if w.create == nil {
		return nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.encoder == nil {
		if w.object, err = w.create(); err != nil {
			return err
		}
		if w.compressor, err = zstd.NewWriter(w.object, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)); err != nil {
			return err
		}
		w.encoder = json.NewEncoder(w.compressor)
	}
	kept := SkippedRow{File: file, Line: row.Line, Column: row.Column, Reason: row.Reason, Raw: strings.ToValidUTF8(row.Raw, "\uFFFD")}
	if kept.Raw != row.Raw {
		kept.RawBytes = []byte(row.Raw)
	}
	return w.encoder.Encode(kept)
}

// close returns the object's name within the ledger's folder, or "" if no row was skipped.
func (w *skippedRowWriter) close() (string, error) {
	if w.encoder == nil {
		return "", nil
	}
	if err := w.compressor.Close(); err != nil {
		return "", err
	}
	return w.name, w.object.Commit()
}

func (w *skippedRowWriter) abort() {
	if w.encoder != nil {
		w.object.Abort()
		w.delete()
	}
}

// SkippedRows visits the rows left out by the commits that stand, oldest commit first.
func SkippedRows(ctx context.Context, location, appID string, visit func(SkippedRow) error) error {
	t, err := openTable(ctx, location, appID)
	if err != nil {
		return err
	}
	commits, err := t.ledger.Commits()
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if commit.SkippedRows == "" || !t.ledger.Stands(commit.Marker) {
			continue
		}
		if err := t.readSkippedRows(ctx, commit.SkippedRows, commit.Version(), visit); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) readSkippedRows(ctx context.Context, name string, version int64, visit func(SkippedRow) error) error {
	file, err := t.store.Open(ctx, t.ledger.Dir()+"/"+name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer text.Close()
	for decoder := json.NewDecoder(text); ; {
		row := SkippedRow{Version: &version}
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}
