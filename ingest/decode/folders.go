package decode

import (
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// folder is a key=value folder in a source's name. It gives the value of the
// column for the records that do not have one of that name.
type folder struct {
	key   string
	value []byte // nil for null
}

var paddedCount = regexp.MustCompile(`^0{1,2}(\d{1,2})$`)

func foldersOf(name string) (folders []folder) {
	if !strings.Contains(name, "=") {
		return nil
	}
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil && utf8.ValidString(plain) {
			return plain
		}
		return strings.ToValidUTF8(text, "\ufffd")
	}
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		key, value, ok := strings.Cut(part, "=")
		if !ok || key == "" {
			continue
		}
		f := folder{key: unescape(key)}
		if value != "" && value != "__HIVE_DEFAULT_PARTITION__" {
			f.value = []byte(unescape(value))
		}
		folders = append(withoutFolder(folders, f.key), f)
	}
	return folders
}

func withoutFolder(folders []folder, name string) []folder {
	return slices.DeleteFunc(folders, func(f folder) bool { return column.Key(f.key) == column.Key(name) })
}

func (w *worker) setFolders() {
	for _, b := range w.builders.Children {
		b.SetDefault(nil)
		b.InPath = false
	}
	for _, f := range w.in.folders {
		if i := w.builders.Find(f.key); i >= 0 {
			b := w.builders.Children[i]
			// After month=12 has made the column a number, month=01 is one too.
			if arrow.IsInteger(b.Type.ID()) && !b.Inferred && f.value != nil {
				f.value = paddedCount.ReplaceAll(f.value, []byte("$1"))
			}
			b.SetDefault(f.value)
			b.InPath = true
		}
	}
}

// surveyFolders makes columns of the folders, after the file's own.
func (w *worker) surveyFolders() {
	for i, f := range w.in.folders {
		field := w.root.Child(f.key)
		if w.newKeys != column.Add || field != nil && !field.Inferred {
			continue
		}
		surveyor, found := w.survey()
		e := found.Member(f.key, column.Position{Source: w.in.index, Offset: math.MaxInt64/2 + int64(i)})
		if e.Keep(); f.value != nil {
			surveyor.Value(e, f.value, column.Quoted, 0)
		}
		w.widen = w.widen || field == nil
	}
}
