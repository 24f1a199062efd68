package ingest

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// readDistinctStrings returns the values of a STRING column.
func (t *table) readDistinctStrings(ctx context.Context, column string) (map[string]bool, error) {
	schema, err := t.snapshot().Metadata().Schema()
	if err != nil {
		return nil, err
	}
	index := columnIndex(schema.Fields(), column)
	if index < 0 || schema.Field(index).Type.ID() != arrow.STRING {
		return nil, &UsageError{fmt.Errorf("--from-column: the table has no STRING column %q", column)}
	}
	projection, values := arrow.NewSchema([]arrow.Field{schema.Field(index)}, nil), map[string]bool{}
	for add := range t.snapshot().Files() {
		for batch, err := range t.snapshot().ScanFile(ctx, add, projection) {
			if err != nil {
				return nil, err
			}
			texts := batch.Column(0).(*array.String)
			for row := range texts.Len() {
				if texts.IsValid(row) && !values[texts.Value(row)] {
					values[strings.Clone(texts.Value(row))] = true
				}
			}
		}
	}
	return values, nil
}

// nameMatches says which files the values of a column name.
type nameMatches struct {
	named map[string]bool
	// ambiguous holds, by file name, a value that may name the file or another.
	ambiguous map[string]string
	unmatched []string
}

// matchFileNames matches values such as Spark's _metadata.file_path and file_name with the names of files under root.
func matchFileNames(values map[string]bool, root string, names []string) nameMatches {
	isName, byBaseName := make(map[string]bool, len(names)), map[string][]string{}
	for _, name := range names {
		isName[name], byBaseName[path.Base(name)] = true, append(byBaseName[path.Base(name)], name)
	}
	// Engines differ in the scheme: s3a for s3, and file: before a local path.
	if _, location, isURL := strings.Cut(root, "://"); isURL {
		root = "/" + location
	}
	rootBase := "/" + path.Base(root) + "/"
	// isCertain is false if the value may name another file.
	findFiles := func(value string) (files []string, isCertain bool) {
		if _, name, isUnderRoot := strings.Cut(value, root); isUnderRoot && root != "/" {
			return slices.DeleteFunc([]string{name}, func(name string) bool { return !isName[name] }), true
		}
		if !strings.Contains(value, "/") {
			return byBaseName[value], len(byBaseName[value]) == 1
		}
		// The other loader had the source at another path, if the directory before the name is called like the root.
		for suffix, hasMore := value, true; hasMore; _, suffix, hasMore = strings.Cut(suffix, "/") {
			if isName[suffix] {
				return []string{suffix}, suffix == value || strings.HasSuffix("/"+value, rootBase+suffix)
			}
		}
		return nil, false
	}
	matches := nameMatches{named: map[string]bool{}, ambiguous: map[string]string{}}
	for _, value := range slices.Sorted(maps.Keys(values)) {
		files, isCertain := findFiles(value)
		if decoded, err := url.PathUnescape(value); len(files) == 0 && err == nil {
			files, isCertain = findFiles(decoded)
		}
		switch {
		case len(files) == 0:
			matches.unmatched = append(matches.unmatched, value)
		case isCertain:
			matches.named[files[0]] = true
		default:
			for _, name := range files {
				matches.ambiguous[name] = value
			}
		}
	}
	return matches
}
