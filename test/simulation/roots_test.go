package simulation

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

func (s *simulator) allocateRoot() string {
	return filepath.Join(s.directory, fmt.Sprint("source-", s.allocateSequence()))
}

func (s *simulator) switchToEmptyRoot() {
	s.root = s.allocateRoot()
	s.rootCount++
	requireNoError(os.Mkdir(s.root, 0o777))
	s.files, s.sentByName, s.lastAcceptedByName = map[string]*sourceFile{}, map[string][]*delivery{}, map[string]*delivery{}
}

// startDatedRoot makes the senders and the operator continue in an empty directory. The earlier one stays as it is.
func (s *simulator) startDatedRoot() {
	s.synchronize()
	name := s.getFixedName("")
	previous := s.files[name]
	s.switchToEmptyRoot()
	s.tracef("continue in the empty root %s", filepath.Base(s.root))
	if previous != nil && isOneIn(s.random, 3) {
		previous.delivery.isAmbiguous = true
		s.writeFile(name, s.encodeFile(name, previous.delivery, previous.recordCount), writeByRename)
		s.synchronize()
	}
}

// remountRoot makes the same files appear under another root: by another mount point, or as a copy of the whole tree.
func (s *simulator) remountRoot() {
	isCopy := s.isBucket || isOneIn(s.random, 2)
	needsSynchronizing := func(d *delivery) bool { return d.sharesRecords || d.mayBeRejected() }
	if isCopy || slices.ContainsFunc(s.deliveries, needsSynchronizing) {
		s.synchronize()
	}
	oldRoot, files := s.root, s.files
	s.switchToEmptyRoot()
	for name, file := range files {
		file.delivery.changed |= attributeName
		// An outdated copy is only a possible start of the loaded records, under any root.
		file.delivery.isAmbiguous = file.delivery.isAmbiguous || file.recordCount < file.delivery.loadedCount
		s.sentByName[name] = []*delivery{file.delivery}
	}
	if !isCopy {
		s.tracef("remount the root at %s", filepath.Base(s.root))
		requireNoError(os.Remove(s.root))
		requireNoError(os.Rename(oldRoot, s.root))
		s.files, s.isSynchronized = files, false
		return
	}
	s.tracef("copy the root to %s", filepath.Base(s.root))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := new(*files[name])
		file.delivery.changed |= attributeInode
		if s.isBucket {
			file.modTime = advanceClock()
			file.delivery.changed |= attributeModTime
		}
		s.storeFile(name, file, writeInPlace)
	}
	if !s.isBucket && isOneIn(s.random, 2) {
		s.tracef("remove the old root")
		requireNoError(os.RemoveAll(oldRoot))
	}
	s.synchronize()
}
