package storage_test

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// startCopy starts a copy of the object name in a new store, and returns that store's directory.
func startCopy(t *testing.T, source storage.Store, name string) (storage.Writer, string) {
	t.Helper()
	original, err := source.Stat(t.Context(), name)
	check(t, err)
	destination := storagetest.NewFaulty(open(t, filepath.Join(t.TempDir(), "archive")))
	writer, err := storage.CreateCopy(t.Context(), destination, name, storagetest.NewFaulty(source), original)
	check(t, err)
	t.Cleanup(writer.Abort)
	return writer, destination.Location()
}

func assertPermissions(t *testing.T, path string, expected fs.FileMode) fs.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	if info.Mode().Perm() != expected {
		t.Errorf("%s has the permissions %o, expected %o", path, info.Mode().Perm(), expected)
	}
	return info
}

func TestCopyKeepsPermissionsAndTime(t *testing.T) {
	for _, mode := range []fs.FileMode{0o600, 0o440, 0o666} {
		source, modTime := open(t, t.TempDir()), time.Unix(1e9, 123456789)
		put(t, source, "private/deep/a", "text")
		modes := map[string]fs.FileMode{"private/deep/a": mode, "private/deep": 0o500, "private": 0o700, ".": 0o700}
		for name, mode := range modes {
			check(t, os.Chmod(filepath.Join(source.Location(), name), mode))
		}
		t.Cleanup(func() { check(t, os.Chmod(filepath.Join(source.Location(), "private/deep"), 0o700)) })
		check(t, os.Chtimes(filepath.Join(source.Location(), "private/deep/a"), modTime, modTime))

		writer, archive := startCopy(t, source, "private/deep/a")
		temporaryPaths, err := filepath.Glob(archive + "/private/deep/" + storage.TemporaryPrefix + "*")
		check(t, err)
		assertPermissions(t, temporaryPaths[0], mode)
		_, err = writer.Write([]byte("text"))
		check(t, err)
		check(t, writer.Commit())
		if info := assertPermissions(t, archive+"/private/deep/a", mode); !info.ModTime().Equal(modTime) {
			t.Errorf("the copy has the time %s, expected %s", info.ModTime(), modTime)
		}
		for _, directory := range []string{"private/deep", "private", "."} {
			assertPermissions(t, filepath.Join(archive, directory), 0o700)
		}
	}
}

func TestCopyKeepsTheGroupOrDropsItsPermissions(t *testing.T) {
	const otherID = 12345
	source := open(t, t.TempDir())
	put(t, source, "a", "text")
	path := filepath.Join(source.Location(), "a")
	if os.Chown(path, otherID, otherID) != nil {
		t.Skip("changing the owner needs root")
	}
	check(t, os.Chmod(path, 0o664))
	writer, archive := startCopy(t, source, "a")
	check(t, writer.Commit())
	if stat := assertPermissions(t, archive+"/a", 0o664).Sys().(*syscall.Stat_t); stat.Uid != otherID || stat.Gid != otherID {
		t.Errorf("the copy belongs to %d:%d, expected %d:%[3]d", stat.Uid, stat.Gid, otherID)
	}

	dropCapabilities(t)
	writer, archive = startCopy(t, source, "a")
	check(t, writer.Commit())
	assertPermissions(t, archive+"/a", 0o644)
}

// dropCapabilities makes the test's thread obey permissions, which root ignores, until the test ends.
func dropCapabilities(t *testing.T) {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	check(t, unix.Capget(&header, &held[0]))
	reduced := held
	reduced[0].Effective = 0
	check(t, unix.Capset(&header, &reduced[0]))
	t.Cleanup(func() { check(t, unix.Capset(&header, &held[0])) })
}

// The mode of such a file shows group access that its group does not have.
func TestCopyKeepsTheAccessList(t *testing.T) {
	const attribute, version, noID = "system.posix_acl_access", 2, 1<<32 - 1
	const owner, namedUser, group, mask, other = 0x01, 0x02, 0x04, 0x10, 0x20
	expected, err := binary.Append(binary.LittleEndian.AppendUint32(nil, version), binary.LittleEndian, []struct {
		Tag, Permissions uint16
		ID               uint32
	}{{owner, 6, noID}, {namedUser, 4, 12345}, {group, 0, noID}, {mask, 4, noID}, {other, 0, noID}})
	check(t, err)
	source := open(t, t.TempDir())
	put(t, source, "a", "text")
	if unix.Setxattr(filepath.Join(source.Location(), "a"), attribute, expected, 0) != nil {
		t.Skip("this file system has no access lists")
	}
	writer, archive := startCopy(t, source, "a")
	check(t, writer.Commit())
	actual := make([]byte, len(expected))
	if _, err := unix.Getxattr(archive+"/a", attribute, actual); !slices.Equal(actual, expected) {
		t.Errorf("the copy has the access list %v (%v), expected %v", actual, err, expected)
	}
}
