package ingest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/deltaload/deltaload/internal/storage"
)

// getLinkRejection returns the reason to reject object if it is a symbolic link that leaves the source, or "".
func getLinkRejection(object storage.Object) string {
	if _, isExternal := errors.AsType[*storage.ExternalLinkError](object.Problem); !isExternal {
		return ""
	}
	return "is a symbolic link that leaves the source; remove it, or give --follow-links to load its target"
}

// mayHideFiles reports whether object is a listing entry that can stand for the files of a directory that was not read.
func (z *zone) mayHideFiles(object storage.Object) bool {
	if object.Problem == nil {
		return false
	}
	if link, isExternal := errors.AsType[*storage.ExternalLinkError](object.Problem); isExternal {
		return link.IsDir && z.reaches(object.Name)
	}
	return object.Link == "" && !errors.Is(object.Problem, storage.ErrNotRegular)
}

// ignoresObject passes over pipes and the like, and second names for one file, which would double its rows.
func (l *Loader) ignoresObject(object storage.Object, linked map[string]string) string {
	if errors.Is(object.Problem, storage.ErrNotRegular) {
		return object.Problem.Error()
	}
	if object.Link == "" {
		return ""
	}
	if errors.Is(object.Problem, storage.ErrNotExist) && pointsWithin(object.Link, l.zone.prefix) {
		return "a link to a file that has left the zone"
	}
	target := filepath.ToSlash(object.Link)
	if strings.HasPrefix(target, l.tablePrefix) {
		return "a link into the table"
	}
	if name, inZone := strings.CutPrefix(target, l.zone.prefix); inZone && name != object.Name && l.zone.picks(name) && l.ignores(name) == "" {
		return "a link to " + name
	}
	if other, seen := linked[target]; seen {
		return "a link to the same file as " + other
	}
	linked[target] = object.Name
	return ""
}

func pointsWithin(link, prefix string) bool {
	target, err := os.Readlink(link)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	return err == nil && strings.HasPrefix(filepath.ToSlash(target), prefix)
}
