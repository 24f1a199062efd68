package plan

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// RootOpener returns the store that holds a location and the location's name in it, or a nil store if that cannot be reached.
type RootOpener func(context.Context, Location) (store storage.Store, name string, err error)

// probe is what a generation's path holds now.
type probe struct {
	presence Presence
	fileID   uint64
	err      error
}

// getRecordedPresence returns the presence of a candidate if the ledger alone decides it.
func (r *Resolver) getRecordedPresence(c *candidate) (presence Presence, isKnown bool) {
	switch {
	case c.head.IsMoved():
		return Moved, true
	case c.head.IsCleanedUp: // cleanup is recorded before it happens
		return CleanedUp, !c.IsLatest
	case c.head.IsFormat1 && r.Format1CleanupTime != 0 && c.ModTime < r.Format1CleanupTime:
		return CleanedUp, true
	case !c.IsLatest:
		return Lost, true
	case c.head.isPending && c.head.From > 0:
		return Appended, true
	}
	return Present, c.head.isPending
}

// probePath examines the path of a candidate. current is the input of this batch that has the path, or nil.
func (r *Resolver) probePath(ctx context.Context, c *candidate, current *Input) *probe {
	if c.head.IsCleanedUp {
		return r.probeCleanedUpPath(ctx, c)
	}
	if current != nil {
		return &probe{presence: toPresence(current.Fingerprint.Compare(&c.content.Entry)), fileID: current.FileID}
	}
	p := &probe{}
	store, name, err := r.openRoot(ctx, c.Location)
	if err == nil && store != nil {
		err = p.examine(ctx, store, name, c)
	}
	switch {
	case errors.Is(err, storage.ErrNotExist), errors.Is(err, storage.ErrNotRegular), errors.Is(err, syscall.ENOTDIR):
		p.presence = Lost
	case errors.Is(err, fs.ErrPermission) && !strings.HasPrefix(c.Path, r.Root):
		p.presence = Present
	default:
		p.err = err
	}
	return p
}

// probeCleanedUpPath examines whether the file of a candidate is still waiting for the cleanup that the ledger has recorded.
func (r *Resolver) probeCleanedUpPath(ctx context.Context, c *candidate) *probe {
	store, name, err := r.openRoot(ctx, c.Location)
	if err == nil && store != nil {
		if object, err := store.Stat(ctx, name); err == nil && c.hasRevision(object) {
			return &probe{presence: Present, fileID: object.FileID}
		}
	}
	return &probe{presence: CleanedUp, fileID: c.FileID}
}

func (c *candidate) hasRevision(object storage.Object) bool {
	return object.Size == c.head.Size && object.ModTime.UnixNano() == c.head.ModTime && object.Revision == c.head.Revision
}

// isInLiveLog reports whether an input and a candidate have rotated forms of one name, and the file with that name starts
// with the candidate's content. Both are then likely to be copies of a log that rotation does not truncate.
func (r *Resolver) isInLiveLog(ctx context.Context, input *Input, c *candidate) (bool, error) {
	for _, logPath := range listCommonLogs(input.Location, c.Location) {
		key := liveLogKey{logPath, c.Hash}
		if r.liveLogs[key] == nil {
			log := &candidate{Location: Location{logPath, input.NameStart}, head: &Observation{}, content: c.content}
			r.liveLogs[key] = r.probePath(ctx, log, nil)
		}
		if p := r.liveLogs[key]; p.err != nil || p.presence != Lost {
			return p.err == nil, p.err
		}
	}
	return false, nil
}

// liveLogKey identifies the comparison of the file at path with the content that has hash.
type liveLogKey struct {
	path string
	hash ledger.Hash
}

func (p *probe) examine(ctx context.Context, store storage.Store, name string, c *candidate) error {
	object, err := store.Stat(ctx, name)
	if err != nil {
		return err
	}
	p.fileID = object.FileID
	if c.hasRevision(object) {
		return nil
	}
	file, err := store.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	// A writer may still be appending, so only the bytes that decide are read.
	limit := c.content.Content.Size + 1
	if decode.IsCompressed(name) {
		limit = object.Size
	}
	fingerprint, err := ReadFingerprint(ctx, name, io.LimitReader(file, limit), []int64{c.content.Content.Size})
	if err == nil {
		p.presence = toPresence(fingerprint.Compare(&c.content.Entry))
	}
	return err
}

func toPresence(relation Relation) Presence {
	switch relation {
	case Equal:
		return Present
	case Extends:
		return Appended
	}
	return Lost
}
