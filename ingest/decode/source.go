package decode

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the largest zstd window, which is what `zstd --long` uses.
const maxWindow = 128 << 20

// rawReader remembers a source's own failure, to tell it from damage to the content.
type rawReader struct {
	Reader
	mu  sync.Mutex
	err error
	eof bool
	at  int64 // how far Read has come
}

func (r *rawReader) Read(p []byte) (int, error) {
	if r.eof {
		return 0, io.EOF
	}
	n, err := r.Reader.Read(p)
	r.at += int64(n)
	r.eof = err == io.EOF //nolint:errorlint // a wrapped EOF is a failure
	return n, r.note(err)
}

func (r *rawReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.Reader.ReadAt(p, offset)
	return n, r.note(err)
}

var drainBuffers = sync.Pool{New: func() any { return new([defaultChunkSize]byte) }}

// drain reads what is left, so that the caller's hash is complete.
func (r *rawReader) drain(ctx context.Context) { r.skipTo(ctx, math.MaxInt64) }

func (r *rawReader) skipTo(ctx context.Context, offset int64) {
	if r.eof {
		return
	}
	buffer := drainBuffers.Get().(*[defaultChunkSize]byte)
	defer drainBuffers.Put(buffer)
	for err := error(nil); err == nil && r.at < offset && ctx.Err() == nil; {
		_, err = r.Read(buffer[:min(offset-r.at, defaultChunkSize)]) // r keeps the error
	}
}

func (r *rawReader) note(err error) error {
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.err == nil {
			r.err = err
		}
	}
	return err
}

type gunzipper struct {
	input *bufio.Reader
	gzip.Reader
}

var gunzippers = sync.Pool{New: func() any { return &gunzipper{input: bufio.NewReaderSize(nil, 64<<10)} }}

// decompress returns the content of raw, and a function that frees the decompressor.
func decompress(raw io.Reader, compression string) (io.Reader, func(), error) {
	switch compression {
	case "gzip":
		g := gunzippers.Get().(*gunzipper)
		g.input.Reset(raw)
		err := g.Reset(g.input)
		if errors.Is(err, io.EOF) {
			return bytes.NewReader(nil), func() {}, nil
		}
		return g, func() { gunzippers.Put(g) }, err
	case "zstd":
		z, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(true))
		if err != nil {
			return nil, func() {}, err
		}
		return z, z.Close, nil
	}
	return raw, func() {}, nil
}

// disguises are the first bytes of files that are not what their names say.
var disguises = []struct{ start, kind, remedy string }{
	{"PK\x03\x04", "a ZIP archive or an Excel workbook", "unpack it, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"},
	{"\x1f\x8b", "compressed with gzip", "add .gz to its name"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "add .zst to its name"},
	{"PAR1\x15", "Parquet", "name it .parquet, or load with --format parquet"},
	{"%PDF-", "a PDF document", "export the data as CSV or JSON"},
	{"<!doctype html", "a web page", "download or export the data again"},
	{"<html", "a web page", "download or export the data again"},
	{"<?xml", "XML", "export the data as CSV or JSON"},
}

var startsAsJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"[^"]*"\s*:`)

// checkKind rejects a file whose head shows it to be of another format.
func checkKind(head []byte, format string, stated bool) *fault {
	head = bytes.TrimLeft(head[:min(len(head), 256)], "\ufeff \r\n")
	for _, d := range disguises {
		if start := head[:min(len(head), len(d.start))]; string(start) == d.start || d.start[0] == '<' && bytes.EqualFold(start, []byte(d.start)) {
			return fatalAt(wholeFile, Rejection{Cause: "is " + d.kind + ", not " + strings.ToUpper(format), Remedy: d.remedy})
		}
	}
	if format == "csv" && !stated && startsAsJSON.Match(head) {
		return fatalAt(wholeFile, Rejection{Cause: "looks like JSON rather than CSV", Remedy: "name it .json, or say which with --format"})
	}
	return nil
}
