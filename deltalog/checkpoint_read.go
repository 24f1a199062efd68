package deltalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// loadCheckpoint fills an empty snapshot from a checkpoint and its sidecars.
func (s *Snapshot) loadCheckpoint(ctx context.Context, start checkpoint) error {
	if len(start.parts) == 0 {
		return nil
	}
	sidecars, err := s.applyCheckpointFiles(ctx, start.parts)
	if err != nil {
		return err
	}
	if s.metadata == nil || s.protocol.MinReaderVersion == 0 {
		return &CorruptLogError{start.parts[0], errIncomplete}
	}
	if _, err := s.applyCheckpointFiles(ctx, sidecars); err != nil {
		return err
	}
	s.version, s.checkpointed = start.version, start.version
	return nil
}

func (s *Snapshot) applyCheckpointFiles(ctx context.Context, names []string) (sidecars []string, err error) {
	for content, err := range prefetch(ctx, names, s.table.readCheckpointFile) {
		if err != nil {
			return nil, err
		}
		if s.anchor == (anchor{}) {
			s.anchor, s.timestamp = content.source, content.source.object.ModTime
		}
		s.files.reserve(len(content.actions))
		s.apply(content.actions)
		sidecars = append(sidecars, content.sidecarNames()...)
	}
	return sidecars, nil
}

func (c *logContent) sidecarNames() (names []string) {
	for _, uri := range c.sidecars {
		// However its path is spelled, a sidecar lies in the table's own folder.
		names = append(names, sidecarDirectory+"/"+path.Base(pathKey(uri)))
	}
	return names
}

var errStopped = errors.New("no more is wanted")

// streamRemoves visits a checkpoint's tombstones, holding one row group at a
// time. It gives errStopped if visit returns false.
func (t *Table) streamRemoves(ctx context.Context, start checkpoint, visit func(*Remove) bool) error {
	names := slices.Clone(start.parts)
	for i := 0; i < len(names); i++ {
		err := t.streamFile(ctx, names[i], func(content logContent) bool {
			if i < len(start.parts) {
				names = append(names, content.sidecarNames()...)
			}
			return !slices.ContainsFunc(content.actions, func(a Action) bool { return a.Remove != nil && !visit(a.Remove) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) streamFile(ctx context.Context, name string, visit func(logContent) bool) error {
	if strings.HasSuffix(name, ".json") {
		content, err := t.readCheckpointFile(ctx, name)
		if err == nil && !visit(content) {
			return errStopped
		}
		return err
	}
	stored, err := t.store.Open(ctx, name)
	if err != nil {
		return gapIfMissing(name, err)
	}
	defer stored.Close()
	file, err := openCheckpoint(stored, stored.Info().Size)
	if err != nil {
		return &CorruptLogError{name, err}
	}
	for _, group := range file.RowGroups() {
		content, err := newColumnReader(file, group, "add").content(file.Root())
		if err != nil {
			return cmp.Or(ctx.Err(), error(&CorruptLogError{name, err}))
		}
		if !visit(content) {
			return errStopped
		}
	}
	return nil
}

func (t *Table) readCheckpointFile(ctx context.Context, name string) (logContent, error) {
	// Nearly every column is needed, so one read of the whole file is the cheapest.
	data, source, err := t.readFile(ctx, name)
	if err != nil {
		return logContent{}, gapIfMissing(name, err)
	}
	parse := parseParquetActions
	if strings.HasSuffix(name, ".json") {
		parse = parseJSONActions
	}
	content, err := parse(data)
	if err != nil {
		return content, &CorruptLogError{name, err}
	}
	content.source = source
	return content, nil
}

// catchMalformed reports a panic as an error: the Parquet library panics on some malformed files.
func catchMalformed(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("malformed Parquet: %v", cause)
	}
}

func openCheckpoint(content io.ReaderAt, size int64) (_ *parquet.File, err error) {
	defer catchMalformed(&err)
	return parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
}

func (r columnReader) content(root *parquet.Column) (content logContent, err error) {
	defer catchMalformed(&err)
	records, err := r.records(root)
	content.actions = make([]Action, 0, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		err = content.add(records[i])
	}
	return content, err
}

// parseParquetActions leaves out the tombstones, which a snapshot does not hold.
func parseParquetActions(data []byte) (content logContent, err error) {
	file, err := openCheckpoint(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return content, err
	}
	if seal, sealed := file.Lookup(sealKey); sealed {
		if err := checkSeal(data, seal); err != nil {
			return content, err
		}
	}
	readGroup := func(_ context.Context, group parquet.RowGroup) (logContent, error) {
		return newColumnReader(file, group, "remove").content(file.Root())
	}
	var groups [][]Action
	for part, err := range prefetch(context.Background(), file.RowGroups(), readGroup) {
		if err != nil {
			return content, err
		}
		groups, content.sidecars = append(groups, part.actions), append(content.sidecars, part.sidecars...)
	}
	if len(groups) == 1 {
		content.actions = groups[0]
	} else {
		content.actions = slices.Concat(groups...)
	}
	return content, nil
}
