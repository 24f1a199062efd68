package storage

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deltaload/deltaload/internal/storage/cloud"
)

const keysPerPage = 1000

func (b *bucket) List(ctx context.Context, query Query) ([]Object, error) {
	request := cloud.Query{Prefix: b.prefix, Recursive: query.Recursive, Limit: keysPerPage}
	if query.Dir != "" {
		key, err := b.key(strings.TrimSuffix(query.Dir, "/"))
		if err != nil {
			return nil, err
		}
		request.Prefix = key + "/"
	}
	// Some servers refuse a starting point outside the prefix.
	if after := b.prefix + query.After; query.After != "" && strings.HasPrefix(after, request.Prefix) {
		request.After = after
	}
	skipped := skippedDirs{skip: query.SkipDir, from: len(request.Prefix) - len(b.prefix), known: map[string]bool{}}
	after, seeks := b.prefix+query.After, true
	var objects []Object
	for {
		page, err := b.listPage(ctx, request)
		if err != nil {
			return nil, b.failure(ctx, "list", request.Prefix, err)
		}
		lastSkipped := ""
		for _, item := range page.Objects {
			seeks = seeks && item.Key >= request.After
			lastSkipped = ""
			if item.Key <= after || !strings.HasPrefix(item.Key, request.Prefix) || isPlaceholder(item) {
				continue
			}
			object := b.describe(item.Key, item)
			if lastSkipped = skipped.above(object.Name); lastSkipped == "" {
				_, object.Problem = b.key(object.Name)
				objects = append(objects, object)
			}
		}
		if request.Token = page.Token; page.Token == "" {
			break
		}
		// A skipped folder may be a whole table: jump over the rest of it.
		if beyond := b.prefix + lastSkipped + "/" + string(utf8.MaxRune); lastSkipped != "" && page.Ordered && seeks && beyond > after {
			after, request.After, request.Token = beyond, beyond, ""
		}
	}
	slices.SortFunc(objects, byName)
	return objects, nil
}

func (b *bucket) listPage(ctx context.Context, query cloud.Query) (page cloud.Page, err error) {
	err = b.retry(ctx, func() error {
		page, err = b.service.List(ctx, query)
		return err
	})
	return page, err
}

// isPlaceholder recognises the objects that consoles and Hadoop make to stand for folders.
func isPlaceholder(object cloud.Object) bool {
	return object.IsFolder || strings.HasSuffix(object.Key, "/") || object.Size == 0 && strings.HasSuffix(object.Key, "_$folder$")
}

// skippedDirs asks Query.SkipDir once about each folder, from the top down.
type skippedDirs struct {
	skip  func(string) bool
	from  int // where the part of a name below the listed folder starts
	known map[string]bool
}

// above returns the skipped folder that holds name, or "".
func (s skippedDirs) above(name string) string {
	for i := s.from; s.skip != nil && i < len(name); i++ {
		if name[i] != '/' {
			continue
		}
		skip, ok := s.known[name[:i]]
		if !ok {
			skip = s.skip(name[:i])
			s.known[name[:i]] = skip
		}
		if skip {
			return name[:i]
		}
	}
	return ""
}
