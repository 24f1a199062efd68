//go:build !unix

package storage

import (
	"io/fs"
	"os"
)

// Without POSIX permissions, a new file inherits its access rules from its directory.
const (
	hasPOSIXPermissions             = false
	processUmask        fs.FileMode = 0
)

func copyOwner(*os.File, fs.FileInfo) bool { return false }

func copyPermissions(*os.File, string, fs.FileInfo, fs.FileMode) {}
