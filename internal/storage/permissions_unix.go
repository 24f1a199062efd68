//go:build unix

package storage

import (
	"io/fs"
	"os"
	"syscall"
)

const hasPOSIXPermissions = true

// processUmask is read during initialization, because reading it changes it for a moment.
var processUmask = func() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}()

// copyOwner gives file the owner of original if this process may, and reports whether file has that owner.
func copyOwner(file *os.File, original fs.FileInfo) bool {
	owner := int(original.Sys().(*syscall.Stat_t).Uid)
	return owner == os.Geteuid() || os.Geteuid() == 0 && file.Chown(owner, -1) == nil
}

// copyPermissions gives the private file the group and access list of original, and mode. Where that is not
// possible it narrows mode, so that nobody gains access.
func copyPermissions(file *os.File, originalPath string, original fs.FileInfo, mode fs.FileMode) {
	hasSameGroup := file.Chown(-1, int(original.Sys().(*syscall.Stat_t).Gid)) == nil
	if accessList := readAccessList(originalPath); accessList != nil && (!hasSameGroup || writeAccessList(file, accessList) != nil) {
		// With an access list, the group bits are an upper bound and not the group's permissions.
		mode &^= 0o077
	}
	if !hasSameGroup {
		// Users move between the classes "group" and "other", so each keeps only what both had.
		common := mode >> 3 & mode & 0o007
		mode = mode&^0o077 | common<<3 | common
	}
	_ = file.Chmod(mode) // the file stays private where the file system refuses
}
