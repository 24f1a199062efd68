package deltalog

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

// Delta's log has no checksums, yet one changed byte can hide a marker, so that files
// load again, or a data file, so that vacuum deletes it. Our entries and checkpoints
// therefore hold a seal under this key: a digest of all their other bytes.
const sealKey = "deltaloadChecksum"

// blankSeal stands in until the rest has been written. It is as long as a seal.
const blankSeal = "deltaload-sealed"

var errBrokenSeal = errors.New("it has changed since deltaload wrote it; put it back from a backup")

// fillSeal writes the seal at an offset of a file's last bytes. before has taken in all earlier ones.
func fillSeal(before *xxh3.Hasher, last []byte, at int) {
	copy(last[at:], sealOf(before, last, at))
}

func sealOf(before *xxh3.Hasher, last []byte, at int) string {
	_, _ = before.Write(last[:at])
	_, _ = before.Write(last[at+len(blankSeal):])
	return fmt.Sprintf("%016x", before.Sum64())
}

// checkSeal checks a file against the seal that it holds.
func checkSeal(data []byte, seal string) error {
	at := bytes.LastIndex(data, []byte(seal))
	if len(seal) != len(blankSeal) || at < 0 || sealOf(xxh3.New(), data, at) != seal {
		return errBrokenSeal
	}
	return nil
}

// sealingWriter passes a checkpoint on, but for its end, where the seal is.
type sealingWriter struct {
	out    io.Writer
	digest *xxh3.Hasher
	// last is set once the end has begun.
	last *bytes.Buffer
}

func (w *sealingWriter) Write(data []byte) (int, error) {
	if w.last != nil {
		return w.last.Write(data)
	}
	_, _ = w.digest.Write(data)
	return w.out.Write(data)
}

// finish takes what end writes, and seals it.
func (w *sealingWriter) finish(end func() error) error {
	w.last = &bytes.Buffer{}
	if err := end(); err != nil {
		return err
	}
	last := w.last.Bytes()
	fillSeal(w.digest, last, bytes.LastIndex(last, []byte(blankSeal)))
	_, err := w.out.Write(last)
	return err
}
