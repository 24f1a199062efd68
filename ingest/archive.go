package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

func (l *Loader) openArchive(ctx context.Context) error {
	if l.options.ArchiveTo == "" || l.archive != nil {
		return nil
	}
	archive, err := storage.Open(ctx, l.options.ArchiveTo)
	if err != nil {
		return err
	}
	if prefix := folderPrefix(archive.Location()); strings.HasPrefix(l.zone.prefix, prefix) || strings.HasPrefix(prefix, l.tablePrefix) {
		return &UsageError{errors.New("--archive-to can neither hold the source nor lie inside the table")}
	}
	l.archive = archive
	return nil
}

// inArchive reports whether a file or folder of the zone lies in this loader's
// archive or in one that the ledger knows. Loading it would double its rows.
func (l *Loader) inArchive(name string) bool {
	holds := func(archive string) bool {
		prefix := folderPrefix(archive)
		return prefix != l.zone.prefix && l.zone.isWithin(name, prefix)
	}
	return l.archive != nil && holds(l.archive.Location()) || l.ledger != nil && slices.ContainsFunc(l.ledger.Archives(), holds)
}

// copyToArchive never overwrites: if other bytes hold the name, the copy's name gets its hash.
func (l *Loader) copyToArchive(ctx context.Context, object storage.Object, hash ledger.Hash) error {
	archiveName := object.Name
	if storage.Remote(l.archive) {
		archiveName = escapeInvalidUTF8(archiveName)
	}
	for _, name := range []string{archiveName, nameWithHash(archiveName, hash)} {
		// Looking first also protects against stores that ignore put-if-absent.
		held, err := hashObject(ctx, l.archive, name)
		if errors.Is(err, storage.ErrNotExist) {
			if err = l.copyObject(ctx, object.Name, name, hash); !errors.Is(err, storage.ErrExist) {
				return err
			}
			held, err = hashObject(ctx, l.archive, name)
		}
		if err != nil {
			return err
		} else if held == hash {
			return storage.Sync(l.archive, name)
		}
	}
	return fmt.Errorf("%s in the archive holds other bytes", nameWithHash(archiveName, hash))
}

// copyObject returns storage.ErrChanged, and stores nothing, unless the source file from has expectedHash.
func (l *Loader) copyObject(ctx context.Context, from, to string, expectedHash ledger.Hash) error {
	file, err := l.zone.store.Open(ctx, from)
	if err != nil {
		return err
	}
	defer file.Close()
	writer, err := storage.CreateCopy(ctx, l.archive, to, l.zone.store, file.Info())
	if err != nil {
		return err
	}
	defer writer.Abort()
	actualHash, err := hashContent(io.TeeReader(file, writer))
	if err != nil {
		return err
	}
	if actualHash != expectedHash {
		return storage.ErrChanged
	}
	// The permissions were read by name, so they are this file's only if it has not been replaced.
	if err := file.Verify(); err != nil {
		return err
	}
	return writer.Commit()
}

func hashObject(ctx context.Context, store storage.Store, name string) (ledger.Hash, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return ledger.Hash{}, err
	}
	defer file.Close()
	return hashContent(file)
}

func hashContent(content io.Reader) (ledger.Hash, error) {
	hasher := xxh3.New()
	_, err := io.Copy(hasher, content)
	return hasher.Sum128().Bytes(), err
}

// escapeInvalidUTF8 replaces each byte of name that is not valid UTF-8, which a bucket's keys must be, with %XX.
func escapeInvalidUTF8(name string) string {
	var escaped strings.Builder
	for len(name) > 0 {
		character, size := utf8.DecodeRuneInString(name)
		if character == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "%%%02X", name[0])
		} else {
			escaped.WriteString(name[:size])
		}
		name = name[size:]
	}
	return escaped.String()
}

// nameWithHash puts the hash before the extensions, which tell the format: a~0123456789abcdef.csv.gz.
func nameWithHash(name string, hash ledger.Hash) string {
	return storage.InsertNameSuffix(name, fmt.Sprintf("~%x", hash[:8]))
}

// listArchivedNames returns what nameBeforeArchiving can return for the archived copies of the source file name.
// It differs from name if the name had to be escaped or shortened.
func listArchivedNames(name string) (names []string) {
	for _, archiveName := range slices.Compact([]string{name, escapeInvalidUTF8(name)}) {
		names = append(names, archiveName, nameBeforeArchiving(nameWithHash(archiveName, ledger.Hash{})))
	}
	return slices.Compact(names)
}

var hashInName = regexp.MustCompile(`~[0-9a-f]{16}((?:\.[^/]*)?)$`)

func nameBeforeArchiving(name string) string {
	if !strings.Contains(name, "~") {
		return name
	}
	return hashInName.ReplaceAllString(name, "$1")
}
