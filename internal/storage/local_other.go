//go:build !linux

package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

func changeTime(fs.FileInfo) uint64 { return 0 }

func openForReading(path string) (*os.File, error) { return os.OpenFile(path, readFlags, 0) }

func openWithoutLinks(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func statEntry(directory *os.File, name string) (Object, fs.FileMode) {
	return convertStat(os.Lstat(filepath.Join(directory.Name(), name)))
}

func statPath(path string) (Object, fs.FileMode) { return convertStat(os.Stat(path)) }

func convertStat(info fs.FileInfo, err error) (Object, fs.FileMode) {
	if err != nil {
		return Object{Problem: err}, 0
	}
	return describe("", info), info.Mode().Type()
}

func writerActivity(*os.File) Activity { return Unseen }

func (*localFile) isOnSharedDevice() bool { return true }

// IsShared reports whether a directory can change without this machine's kernel sending an event.
func IsShared(string) bool { return true }

func startWriteBack(*os.File, int64, int64) {}

func waitForWriteBack(*os.File, int64) error { return nil }

func renameWithoutReplacing(string, string) error { return errors.ErrUnsupported }

func readAccessList(string) []byte { return nil }

func writeAccessList(*os.File, []byte) error { return errors.ErrUnsupported }
