package storage

import (
	"path"
	"strings"
	"unicode/utf8"
)

// maxNameLength is the most bytes that common file systems allow in one segment of a path.
const maxNameLength = 255

// InsertNameSuffix inserts suffix before the first extension of name's last segment, as in "app-1.csv.gz".
// If that segment would be too long for a file system, it is shortened.
func InsertNameSuffix(name, suffix string) string {
	directory, base := path.Split(name)
	stem, extensions := shortenName(base, maxNameLength-len(suffix))
	return directory + stem + suffix + extensions
}

// shortenName splits base at its first dot, and shortens the parts to maxLength bytes in total. It removes the end of
// the stem first and then the start of the extensions, since the last extensions determine the format.
func shortenName(base string, maxLength int) (stem, extensions string) {
	stem, _, _ = strings.Cut(base, ".")
	extensions = base[len(stem):]
	if len(base) <= maxLength {
		return stem, extensions
	}
	// The first character stays, or the name would become hidden.
	_, firstLength := utf8.DecodeRuneInString(stem)
	stemLength := max(maxLength-len(extensions), firstLength)
	for stemLength > firstLength && !utf8.RuneStart(stem[stemLength]) {
		stemLength--
	}
	if excess := stemLength + len(extensions) - maxLength; excess > 0 {
		start := 1 + excess
		for start < len(extensions) && !utf8.RuneStart(extensions[start]) {
			start++
		}
		extensions = "." + extensions[start:]
	}
	return stem[:stemLength], extensions
}
