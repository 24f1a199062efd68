package storage

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

func changeTime(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return uint64(stat.Ctim.Nano())
	}
	return 0
}

func openForReading(path string) (*os.File, error) {
	return openDescriptor(path, func(flags int) (int, error) { return unix.Open(path, flags, 0) })
}

// openWithoutLinks fails if any part of path is a symbolic link, and on kernels before 5.6.
func openWithoutLinks(path string) (*os.File, error) {
	return openDescriptor(path, func(flags int) (int, error) {
		return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags | unix.O_LARGEFILE), Resolve: unix.RESOLVE_NO_SYMLINKS})
	})
}

// openDescriptor avoids os.Open, whose attempt to add a regular file to the
// poller costs more system calls than reading a small file does.
func openDescriptor(path string, open func(flags int) (int, error)) (*os.File, error) {
	flags := readFlags | unix.O_CLOEXEC
	for {
		fd, err := open(flags)
		switch {
		case err == nil:
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0) // failing only costs the poller's attempt
			return os.NewFile(uintptr(fd), path), nil
		case errors.Is(err, unix.EWOULDBLOCK) && flags&unix.O_NONBLOCK != 0:
			flags &^= unix.O_NONBLOCK // a file server holds a lease, and will give it up
		case !errors.Is(err, unix.EINTR):
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// statEntry describes a directory entry without resolving the directory's path again.
func statEntry(directory *os.File, name string) (Object, fs.FileMode) {
	return statAt(int(directory.Fd()), name, unix.AT_SYMLINK_NOFOLLOW)
}

// statPath describes the file at path, following symbolic links.
func statPath(path string) (Object, fs.FileMode) { return statAt(unix.AT_FDCWD, path, 0) }

func statAt(directoryFD int, name string, flags int) (Object, fs.FileMode) {
	var stat unix.Statx_t
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Statx(directoryFD, name, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat)
	}
	if err != nil {
		return Object{Problem: &fs.PathError{Op: "stat", Path: name, Err: err}}, 0
	}
	kind := fs.ModeIrregular
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		kind = 0
	case unix.S_IFDIR:
		kind = fs.ModeDir
	case unix.S_IFLNK:
		kind = fs.ModeSymlink
	}
	toTime := func(t unix.StatxTimestamp) time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }
	object := Object{Size: int64(stat.Size), ModTime: toTime(stat.Mtime), Revision: uint64(toTime(stat.Ctime).UnixNano())}
	// File systems reuse inode numbers, so only the birth time makes one unique.
	if stat.Mask&unix.STATX_BTIME != 0 {
		object.FileID = xxh3.HashSeed(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), stat.Ino), uint64(toTime(stat.Btime).UnixNano())) | 1
	}
	return object, kind
}

// writerActivity asks for a read lease, which the kernel refuses while the
// file is open for writing.
func writerActivity(file *os.File) Activity {
	fd := file.Fd()
	_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		// Released at once, as a lease stalls any writer that arrives.
		_, _ = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
	}
	switch {
	case err == nil:
		return Closed
	case errors.Is(err, unix.EAGAIN):
		return BeingWritten
	}
	return Unseen
}

// isOnSharedDevice is isShared for an open file. The files of a store are nearly all on one device, which is asked once.
func (f *localFile) isOnSharedDevice() bool {
	device := uint64(f.stat.Sys().(*syscall.Stat_t).Dev) //nolint:unconvert // the type differs between architectures
	if device != 0 && f.store.unsharedDevice.Load() == device {
		return false
	}
	if isShared(int(f.file.Fd())) {
		return true
	}
	f.store.unsharedDevice.Store(device)
	return false
}

// IsShared reports whether a directory can change without this machine's kernel sending an event.
func IsShared(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return true
	}
	defer folder.Close()
	return isShared(int(folder.Fd()))
}

// isShared reports file systems with writers that this kernel does not know
// of. Some of them refuse leases for reasons of their own.
func isShared(fd int) bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil {
		return true
	}
	const lustre, gpfs = 0x0bd00bd0, 0x47504653
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC,
		unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.V9FS_MAGIC, unix.AFS_FS_MAGIC,
		unix.OCFS2_SUPER_MAGIC, lustre, gpfs:
		return true
	}
	return false
}

// startWriteBack does not wait, and so leaves any failure for the sync to report.
func startWriteBack(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}

// waitForWriteBack waits until the first size bytes of file have been written. A write error is reported only once,
// so the sync would not repeat it.
func waitForWriteBack(file *os.File, size int64) error {
	err := unix.SyncFileRange(int(file.Fd()), 0, size, unix.SYNC_FILE_RANGE_WAIT_BEFORE)
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return &fs.PathError{Op: "write", Path: file.Name(), Err: err}
	}
	return nil
}

// renameWithoutReplacing returns errors.ErrUnsupported where the file system has no such rename. Unlike a hard link,
// it is allowed for a file that another user owns.
func renameWithoutReplacing(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EINVAL):
		return errors.ErrUnsupported
	}
	return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
}

const accessListAttribute = "system.posix_acl_access"

// readAccessList returns the POSIX access control list of path, or nil if it has none.
func readAccessList(path string) []byte {
	size, err := unix.Getxattr(path, accessListAttribute, nil)
	if err != nil || size == 0 {
		return nil
	}
	accessList := make([]byte, size)
	if size, err = unix.Getxattr(path, accessListAttribute, accessList); err != nil {
		return accessList // all zeros, which writeAccessList refuses
	}
	return accessList[:size]
}

func writeAccessList(file *os.File, accessList []byte) error {
	return unix.Fsetxattr(int(file.Fd()), accessListAttribute, accessList, 0)
}
