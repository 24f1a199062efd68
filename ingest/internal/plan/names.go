package plan

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/deltaload/deltaload/ingest/decode"
)

func differOnlyInCompression(a, b string) bool {
	return a != b && decode.TrimCompressionSuffix(a) == decode.TrimCompressionSuffix(b)
}

// differOnlyInNumbers reports whether two names are of one series, as snapshot-9.csv and snapshot-10.csv are.
func differOnlyInNumbers(a, b string) bool {
	isDigit := func(r rune) bool { return '0' <= r && r <= '9' }
	return slices.Equal(strings.FieldsFunc(a, isDigit), strings.FieldsFunc(b, isDigit))
}

func differInCompression(a, b string) bool { return decode.IsCompressed(a) != decode.IsCompressed(b) }

// ListCompressionVariants returns the paths that a file has after it is compressed or decompressed.
func ListCompressionVariants(filePath string) []string {
	plain := decode.TrimCompressionSuffix(filePath)
	variants := []string{plain}
	for _, suffix := range decode.CompressionSuffixes {
		variants = append(variants, plain+suffix)
	}
	return slices.DeleteFunc(variants, func(variant string) bool { return variant == filePath })
}

// listRotationOrigins returns the paths that filePath is a rotated form of. Rotation adds a number or a
// time, after or before the extension, and perhaps compression: app.log.1, app-2027-01-08.jsonl.gz.
func listRotationOrigins(filePath string) (origins []string) {
	plain := decode.TrimCompressionSuffix(filePath)
	baseStart := strings.LastIndexByte(plain, '/') + 1
	for _, extension := range slices.Compact([]string{"", path.Ext(plain)}) {
		stem, hasDigit := strings.TrimSuffix(plain, extension), false
		for end := len(stem) - 1; end > baseStart && strings.IndexByte("0123456789.-_:TZ", stem[end]) >= 0; end-- {
			hasDigit = hasDigit || '0' <= stem[end] && stem[end] <= '9'
			if hasDigit && strings.IndexByte(".-_", stem[end]) >= 0 {
				origins = append(origins, stem[:end]+extension)
			}
		}
	}
	return origins
}

func isRotatedForm(rotated, origin string) bool {
	return slices.Contains(listRotationOrigins(rotated), decode.TrimCompressionSuffix(origin))
}

// listCommonLogs returns the paths of the logs that two files with different names may both be rotated copies of.
func listCommonLogs(a, b Location) []string {
	if decode.TrimCompressionSuffix(a.Path) == decode.TrimCompressionSuffix(b.Path) {
		return nil
	}
	otherLogs := listPossibleLogs(b)
	return slices.DeleteFunc(listPossibleLogs(a), func(logPath string) bool { return !slices.Contains(otherLogs, logPath) })
}

// FindRelatedNames returns those of names whose base name is a rotated or compressed form of another's, or the reverse.
func FindRelatedNames(names []string) map[string]bool {
	byBase := make(map[string][]string, len(names))
	for _, name := range names {
		base := path.Base(decode.TrimCompressionSuffix(name))
		byBase[base] = append(byBase[base], name)
	}
	isRelatedBase := map[string]bool{}
	for base, namesWithBase := range byBase {
		for _, origin := range listRotationOrigins(base) {
			if byBase[origin] != nil {
				isRelatedBase[base], isRelatedBase[origin] = true, true
			}
		}
		if slices.ContainsFunc(namesWithBase, func(name string) bool { return path.Ext(name) != path.Ext(namesWithBase[0]) }) {
			isRelatedBase[base] = true
		}
	}
	related := map[string]bool{}
	for base := range isRelatedBase {
		for _, name := range byBase[base] {
			related[name] = true
		}
	}
	return related
}

// moveToParent returns the path that a file would have one directory higher.
func moveToParent(filePath string) string {
	directory, base := path.Split(filePath)
	parent, _ := path.Split(strings.TrimSuffix(directory, "/"))
	return parent + base
}

// listPossibleLogs returns the paths of the logs that a file may be a rotated copy of: in its own directory, and in the
// parent directory if that is within the source root.
func listPossibleLogs(location Location) []string {
	origins := listRotationOrigins(location.Path)
	if strings.Contains(location.Name(), "/") {
		for _, origin := range origins {
			origins = append(origins, moveToParent(origin))
		}
	}
	return origins
}

// maxCounterDigits bounds a rotation counter. A longer number is a date, which rotation does not change.
const maxCounterDigits = 3

// splitCounter splits a path such as app.log.1 or app.1.csv.gz around its counter, and drops the compression suffix.
func splitCounter(filePath string) (prefix string, counter int, suffix string, hasCounter bool) {
	plain := decode.TrimCompressionSuffix(filePath)
	for _, suffix := range []string{"", path.Ext(plain)} {
		stem := strings.TrimSuffix(plain, suffix)
		digits := strings.TrimPrefix(path.Ext(stem), ".")
		if digits != "" && len(digits) <= maxCounterDigits && strings.Trim(digits, "0123456789") == "" {
			counter, _ = strconv.Atoi(digits) // it has only digits
			return strings.TrimSuffix(stem, digits), counter, suffix, true
		}
	}
	return "", 0, "", false
}

// isRenumbered reports whether filePath is oldPath with a higher counter, as app.2.csv.gz is for app.1.csv.
func isRenumbered(filePath, oldPath string) bool {
	prefix, counter, suffix, hasCounter := splitCounter(filePath)
	oldPrefix, oldCounter, oldSuffix, _ := splitCounter(oldPath)
	return hasCounter && prefix == oldPrefix && suffix == oldSuffix && counter > oldCounter
}

// listNewestRotations returns the paths that the newest rotated log has, if filePath is an older one of a numbered series.
func listNewestRotations(filePath string) []string {
	prefix, counter, suffix, hasCounter := splitCounter(filePath)
	if !hasCounter || counter <= 1 {
		return nil
	}
	newest := prefix + "1" + suffix
	return slices.Compact([]string{newest, newest + strings.TrimPrefix(filePath, decode.TrimCompressionSuffix(filePath))})
}

// areNumberedRotations reports whether two paths differ only in a counter after the extension, as app.log.1 and app.log.2.gz do.
func areNumberedRotations(a, b string) bool {
	prefix, _, suffix, hasCounter := splitCounter(a)
	otherPrefix, _, otherSuffix, _ := splitCounter(b)
	return hasCounter && prefix == otherPrefix && suffix == "" && otherSuffix == "" && !differOnlyInCompression(a, b)
}

// havePartitionConflict reports whether the key=value directories of two files give their rows different values.
// Directories that one has in its name and the other in its root are the same directories, seen from another root.
func havePartitionConflict(a, b Location) bool {
	return !slices.Equal(listPartitionDirectories(a.Name()), listPartitionDirectories(b.Name())) &&
		!slices.Equal(listPartitionDirectories(a.Path), listPartitionDirectories(b.Path))
}

func listPartitionDirectories(filePath string) []string {
	if !strings.Contains(filePath, "=") {
		return nil
	}
	return slices.DeleteFunc(strings.Split(path.Dir(filePath), "/"), func(directory string) bool { return strings.IndexByte(directory, '=') <= 0 })
}
