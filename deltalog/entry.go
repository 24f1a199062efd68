package deltalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/internal/storage"
)

// Entry is one commit in the log.
type Entry struct {
	Version int64
	// Timestamp is the in-commit timestamp, or else the time of the entry's file.
	Timestamp time.Time
	// Actions leaves out the kinds that Action has no field for.
	Actions []Action

	source anchor
	// witness is set while a table's first entry is being committed.
	witness string
	// changeFiles are the log paths of the commit's change data.
	changeFiles []string
}

// An anchor identifies the content of a file of the log, so that a table that
// was dropped and made again is not taken for the same one.
type anchor struct {
	object storage.Object // only the name is known for a file that we wrote and have not read back
	digest xxh3.Uint128
}

// Info returns the entry's commitInfo, or nil. Its numbers are json.Numbers.
func (e *Entry) Info() CommitInfo {
	for _, action := range e.Actions {
		if action.CommitInfo != nil {
			return *action.CommitInfo
		}
	}
	return nil
}

// Operation returns the name of what the commit did, such as "WRITE", or "".
func (e *Entry) Operation() string {
	operation, _ := e.Info()["operation"].(string)
	return operation
}

// asInteger reads a number that engines write either bare or as a string.
func asInteger(value any) (int64, bool) {
	number, err := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	return number, err == nil
}

func (t *Table) readFile(ctx context.Context, name string) ([]byte, anchor, error) {
	file, err := t.store.Open(ctx, name)
	if err != nil {
		return nil, anchor{}, err
	}
	defer file.Close()
	object := file.Info()
	object.Name = name
	data := make([]byte, object.Size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, anchor{}, fmt.Errorf("read %s: %w", name, err)
	}
	return data, anchor{object, xxh3.Hash128(data)}, nil
}

func (t *Table) readEntryFile(ctx context.Context, name string, version int64) (*Entry, error) {
	data, source, err := t.readFile(ctx, name)
	if err != nil {
		return nil, err
	}
	return parseEntry(data, version, source)
}

func parseEntry(data []byte, version int64, source anchor) (*Entry, error) {
	content, err := parseJSONActions(data)
	if err != nil {
		return nil, &CorruptLogError{source.object.Name, err}
	}
	entry := &Entry{Version: version, Timestamp: source.object.ModTime.Truncate(time.Millisecond).UTC(), Actions: content.actions, source: source}
	entry.changeFiles = content.changeFiles
	// A compaction may repeat the commitInfo of an entry.
	if seal, sealed := entry.Info()[sealKey].(string); sealed && source.object.Name == entryName(version) {
		if err := checkSeal(data, seal); err != nil {
			return nil, &CorruptLogError{source.object.Name, fmt.Errorf("%w, or if it was edited on purpose, take out its %s", err, sealKey)}
		}
	}
	if millis, ok := asInteger(entry.Info()["inCommitTimestamp"]); ok {
		entry.Timestamp = time.UnixMilli(millis).UTC()
	}
	return entry, nil
}

// A record is a line or row of any log file: an action, or a checkpoint's pointer to more of them.
type record struct {
	Action
	Sidecar *sidecar `json:"sidecar"`
}

type sidecar struct {
	Path             string             `json:"path"`
	SizeInBytes      int64              `json:"sizeInBytes"`
	ModificationTime int64              `json:"modificationTime"`
	Tags             map[string]*string `json:"tags"`
}

// logContent is what one file of the log holds.
type logContent struct {
	actions     []Action
	sidecars    []string
	changeFiles []string
	source      anchor
}

func (c *logContent) add(r record) error {
	switch {
	case r.Add != nil && r.Add.Path == "", r.Remove != nil && r.Remove.Path == "", r.Sidecar != nil && r.Sidecar.Path == "":
		return errors.New("a file action has no path")
	case r.Protocol != nil && r.Protocol.MinReaderVersion < 1:
		return errors.New("the protocol has no reader version")
	case r.Sidecar != nil:
		c.sidecars = append(c.sidecars, r.Sidecar.Path)
	case r.Action != Action{}:
		c.actions = append(c.actions, r.Action)
	}
	return nil
}

func parseJSONActions(data []byte) (logContent, error) {
	var content logContent
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for count := 1; ; count++ {
		var r struct {
			record
			ChangeFile *struct{ Path string } `json:"cdc"`
		}
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			if count == 1 {
				return content, errors.New("the file is empty")
			}
			return content, nil
		}
		if err == nil {
			err = content.add(r.record)
		}
		if r.ChangeFile != nil {
			content.changeFiles = append(content.changeFiles, r.ChangeFile.Path)
		}
		if err != nil {
			return content, fmt.Errorf("action %d: %w", count, err)
		}
	}
}
