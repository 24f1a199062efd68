package deltalog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/deltaload/deltaload/internal/storage"
)

// ErrOutsideTable means that the log names a file elsewhere, as that of a shallow clone does.
var ErrOutsideTable = errors.New("the file is outside the table's folder, as in a shallow clone; work on a deep clone instead")

var uriStart = regexp.MustCompile(`^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/]*))?/`)

// sameStore maps the schemes of Hadoop's drivers to the stores that they reach.
var sameStore = map[string]string{
	"s3a": "s3", "s3n": "s3", "gcs": "gs",
	"abfs": "azblob", "abfss": "azblob", "wasb": "azblob", "wasbs": "azblob", "az": "azblob",
}

// splitLocation separates an absolute URI into its store, "" if local, and the path within.
func splitLocation(uri string) (store, name string, absolute bool) {
	match := uriStart.FindStringSubmatch(uri)
	if match == nil {
		return "", uri, false
	}
	scheme, name := strings.ToLower(match[1]), uri[len(match[0])-1:]
	if (scheme == "" || scheme == "file") && (match[2] == "" || match[2] == "localhost") {
		return "", name, true
	}
	if canonical, ok := sameStore[scheme]; ok {
		scheme = canonical
	}
	bucket := match[2]
	if before, after, ok := strings.Cut(bucket, "@"); ok {
		// Azure has container@account; elsewhere, what comes first is a secret.
		if bucket = after; scheme == "azblob" {
			bucket = before
		}
	}
	return scheme + "://" + bucket, name, true
}

// locate returns the name of a file in the table's store. For a file elsewhere on
// the disk of a local table, it returns that path along with ErrOutsideTable.
func (t *Table) locate(logPath string) (name, localPath string, err error) {
	store, name, absolute := splitLocation(logPath)
	if name, err = url.PathUnescape(name); err != nil {
		return "", "", fmt.Errorf("a path in the log is damaged: %w", err)
	}
	if !absolute && filepath.IsLocal(name) {
		return path.Clean(name), "", nil
	}
	ownStore, root, _ := splitLocation(filepath.ToSlash(t.Store().Location()) + "/")
	if !absolute {
		store, name = ownStore, root+name
	}
	if name = path.Clean(name); store == ownStore {
		if store == "" {
			// The table's own location has its links resolved.
			if folder, err := storage.NewLocal(path.Dir(name)); err == nil && !strings.HasPrefix(name, root) {
				name = path.Join(filepath.ToSlash(folder.Location()), path.Base(name))
			}
			localPath = name
		}
		if inside, ok := strings.CutPrefix(name, root); ok {
			return inside, "", nil
		}
	}
	return "", localPath, fmt.Errorf("%q: %w", store+name, ErrOutsideTable)
}

// ObjectName returns the name in the table's store of a path in the log, or ErrOutsideTable.
func (t *Table) ObjectName(logPath string) (string, error) {
	name, _, err := t.locate(logPath)
	return name, err
}

// openData opens a file that the log names, also outside a local table.
func (t *Table) openData(ctx context.Context, logPath string) (storage.File, error) {
	name, localPath, err := t.locate(logPath)
	if err == nil {
		return t.Store().Open(ctx, name)
	}
	if localPath == "" {
		return nil, err
	}
	folder, err := storage.NewLocal(path.Dir(localPath))
	if err != nil {
		return nil, err
	}
	return folder.Open(ctx, path.Base(localPath))
}

// VectorObjectName is ObjectName for the file that holds a deletion vector. It
// returns "" if the vector is nil or inline.
func (t *Table) VectorObjectName(vector *DeletionVector) (string, error) {
	if vector == nil || vector.StorageType == "i" {
		return "", nil
	}
	logPath, err := vector.logPath()
	if err != nil {
		return "", err
	}
	return t.ObjectName(logPath)
}

func (v *DeletionVector) logPath() (string, error) {
	const uuidLength = 20
	split := len(v.PathOrInlineDV) - uuidLength
	switch {
	case v.StorageType == "p":
		return v.PathOrInlineDV, nil
	case v.StorageType != "u" || split < 0:
		return "", fmt.Errorf("the deletion vector %q of storage type %q is not valid", v.PathOrInlineDV, v.StorageType)
	}
	id, err := decodeZ85(v.PathOrInlineDV[split:])
	if err != nil {
		return "", err
	}
	return logPathOf(path.Join(v.PathOrInlineDV[:split], "deletion_vector_"+uuid.UUID(id).String()+".bin")), nil
}

// logPathOf is the reverse of ObjectName.
func logPathOf(name string) string { return (&url.URL{Path: name}).EscapedPath() }

func decodeZ85(text string) ([]byte, error) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	data := make([]byte, 0, len(text)/5*4)
	var word uint64
	for i := range len(text) {
		digit := strings.IndexByte(digits, text[i])
		if word = 85*word + uint64(digit); digit < 0 || word > math.MaxUint32 || len(text)%5 != 0 {
			return nil, errors.New("a deletion vector is not valid Z85 text")
		}
		if i%5 == 4 {
			data, word = binary.BigEndian.AppendUint32(data, uint32(word)), 0
		}
	}
	return data, nil
}
