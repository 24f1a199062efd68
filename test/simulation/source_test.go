package simulation

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// sourceFile is a file that holds the first recordCount records of a delivery.
type sourceFile struct {
	delivery    *delivery
	recordCount int
	// isIncomplete is set if the file ends inside a record or a compressed stream, or is still open for writing.
	isIncomplete bool
	data         []byte
	modTime      time.Time
}

func (f *sourceFile) String() string {
	text := fmt.Sprintf("delivery %d %v", f.delivery.number, f.delivery.recordIDs[:f.recordCount])
	if f.isIncomplete {
		text += ", incomplete"
	}
	return text
}

type writeMethod string

const (
	writeInPlace  writeMethod = "in place"
	writeByRename writeMethod = "by rename"
)

func (s *simulator) pickWriteMethod() writeMethod {
	return pickOne(s.random, writeInPlace, writeByRename)
}

func (s *simulator) getPath(name string) string { return filepath.Join(s.root, name) }

// listNames returns the sorted names of the files for which isSelected is true.
func (s *simulator) listNames(isSelected func(name string, file *sourceFile) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.files)), func(name string) bool { return !isSelected(name, s.files[name]) })
}

func (s *simulator) listNamesOfDelivery(d *delivery) []string {
	return s.listNames(func(_ string, file *sourceFile) bool { return file.delivery == d })
}

// advanceClock returns a time that no other file has.
func advanceClock() time.Time {
	time.Sleep(time.Second)
	return time.Now()
}

// encodeFile returns the file that has name and the first recordCount records of d, modified now.
func (s *simulator) encodeFile(name string, d *delivery, recordCount int) *sourceFile {
	now := advanceClock()
	return &sourceFile{delivery: d, recordCount: recordCount, modTime: now, data: compress(name, s.encodeRecords(d.recordIDs[:recordCount]), now)}
}

// writeDelivery writes all records of d to name.
func (s *simulator) writeDelivery(name string, d *delivery, method writeMethod) {
	s.writeFile(name, s.encodeFile(name, d, len(d.recordIDs)), method)
}

func (s *simulator) writeFile(name string, file *sourceFile, method writeMethod) {
	s.tracef("write %s %s: %v", name, method, file)
	file.delivery.changed |= attributeModTime
	if previous := s.files[name]; s.isBucket || method == writeByRename || previous == nil || previous.delivery != file.delivery {
		file.delivery.changed |= attributeInode
	}
	s.storeFile(name, file, method)
}

func (s *simulator) storeFile(name string, file *sourceFile, method writeMethod) {
	path, writtenPath := s.getPath(name), s.getPath(name)
	if method == writeByRename {
		writtenPath += ".part"
	}
	requireNoError(os.MkdirAll(filepath.Dir(path), 0o777))
	requireNoError(os.WriteFile(writtenPath, file.data, 0o666))
	requireNoError(os.Chtimes(writtenPath, file.modTime, file.modTime))
	if method == writeByRename {
		requireNoError(os.Rename(writtenPath, path))
	}
	s.files[name], s.isSynchronized = file, false
}

// copyFile copies a file, and converts it to the compression that the name to has. A bucket cannot keep the modification time.
func (s *simulator) copyFile(from, to string, keepsModTime bool) {
	original := s.files[from]
	file := new(*original)
	if filepath.Ext(from) != filepath.Ext(to) && (isCompressed(from) || isCompressed(to)) {
		file = s.encodeFile(to, original.delivery, original.recordCount)
	}
	file.modTime = original.modTime
	file.delivery.changed |= attributeInode
	if keepsModTime = keepsModTime && !s.isBucket; !keepsModTime {
		file.modTime = advanceClock()
		file.delivery.changed |= attributeModTime
	}
	s.tracef("copy %s to %s, keeping its modification time: %t", from, to, keepsModTime)
	s.storeFile(to, file, writeByRename)
}

// renameFile does nothing if from does not exist. In a bucket it copies and deletes.
func (s *simulator) renameFile(from, to string) {
	switch {
	case s.files[from] == nil:
	case s.isBucket:
		s.copyFile(from, to, false)
		s.removeFile(from)
	default:
		s.tracef("rename %s to %s", from, to)
		requireNoError(os.MkdirAll(filepath.Dir(s.getPath(to)), 0o777))
		requireNoError(os.Rename(s.getPath(from), s.getPath(to)))
		s.files[to], s.isSynchronized = s.files[from], false
		delete(s.files, from)
	}
}

// removeFile does nothing if name does not exist.
func (s *simulator) removeFile(name string) {
	if s.files[name] != nil {
		s.tracef("remove %s", name)
		requireNoError(os.Remove(s.getPath(name)))
		delete(s.files, name)
		s.isSynchronized = false
	}
}

// convertCompression does what gzip and gunzip do: it writes to, and then removes from. A load may run in between.
func (s *simulator) convertCompression(from, to string, keepsOriginal bool) {
	if s.files[from] == nil {
		return
	}
	s.files[from].delivery.wasConverted = true
	if original := s.files[from]; isCompressed(to) && original.recordCount > 0 && !s.isBucket && isOneIn(s.random, 8) {
		s.runWithOpenFile(to, s.encodeFile(to, original.delivery, original.recordCount))
		s.writeFile(to, s.encodeFile(to, original.delivery, original.recordCount), writeInPlace)
	} else {
		s.copyFile(from, to, !isOneIn(s.random, 4))
	}
	if isOneIn(s.random, 4) {
		s.runScheduledLoad()
	}
	if !keepsOriginal {
		s.removeFile(from)
	}
}

// runWithOpenFile writes a part of file to name, and runs a load before the writer has closed it.
func (s *simulator) runWithOpenFile(name string, file *sourceFile) {
	file.data, file.isIncomplete = file.data[:1+s.random.IntN(len(file.data))], true
	s.writeFile(name, file, writeInPlace)
	writer := requireValue(os.OpenFile(s.getPath(name), os.O_WRONLY, 0))
	defer writer.Close()
	s.runCopy(s.getOptions())
}
