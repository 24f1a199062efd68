package decode

import (
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// CompressionSuffixes are the file name suffixes that select a decompressor, in lower case.
var CompressionSuffixes = slices.Sorted(maps.Keys(compressions))

// IsCompressed reports whether name has a compression suffix.
func IsCompressed(name string) bool { return getCompression(name) != "" }

// TrimCompressionSuffix returns name without its compression suffix, if it has one.
func TrimCompressionSuffix(name string) string {
	if !IsCompressed(name) {
		return name
	}
	return name[:len(name)-len(path.Ext(name))]
}

// Decompress returns the content of a file, decompressed as its name says, and a function that releases the decompressor.
func Decompress(name string, stored io.Reader) (io.Reader, func(), error) {
	return decompress(stored, getCompression(name))
}

func getCompression(name string) string {
	return compressions[strings.ToLower(path.Ext(name))]
}
