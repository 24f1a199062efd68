package simulation

import (
	"fmt"
	"path"
	"strconv"
	"time"
)

// logActions are those of an application that appends to a log, and of logrotate.
var logActions = []action{(*simulator).appendToLog, (*simulator).appendToLog, (*simulator).rotateLog}

func (s *simulator) getLogName() string {
	if s.rotation.extension {
		return "logs/app." + s.format
	}
	return "logs/app.log"
}

// getRotatedName returns the name of the log with a suffix such as ".1" or "-20270108".
func (s *simulator) getRotatedName(suffix string) string {
	name := "app.log" + suffix
	if s.rotation.extension {
		name = "app" + suffix + "." + s.format
	}
	if s.rotation.oldDir {
		return path.Join("logs/old", name)
	}
	return path.Join("logs", name)
}

func (s *simulator) getNumberedName(number int) string {
	return s.getRotatedName("." + strconv.Itoa(number))
}

// appendToLog creates the log if rotation or cleanup has removed it.
func (s *simulator) appendToLog() {
	name := s.getLogName()
	if file := s.files[name]; file != nil {
		s.writeDelivery(name, s.addRecords(file.delivery), writeInPlace)
	} else {
		s.writeDelivery(name, s.addRecords(s.createDelivery(name)), writeInPlace)
	}
}

// writeEmptyLog creates or truncates the log. A CSV log may get its header at once.
func (s *simulator) writeEmptyLog() {
	name := s.getLogName()
	file := s.encodeFile(name, s.createDelivery(name), 0)
	if isOneIn(s.random, 2) {
		file.data = nil
	}
	s.writeFile(name, file, writeInPlace)
}

func (s *simulator) rotateLog() {
	if s.files[s.getLogName()] == nil {
		return
	}
	rotatedName := s.shiftRotatedLogs()
	if s.files[s.getLogName()] == nil {
		return // a load during the compression has cleaned it up
	}
	s.moveLogContent(s.getLogName(), rotatedName)
	if s.rotation.compress && !s.rotation.delayCompress {
		s.convertCompression(rotatedName, rotatedName+".gz", false)
	}
}

// shiftRotatedLogs compresses, renumbers and expires the earlier logs, and returns the name for the next one.
func (s *simulator) shiftRotatedLogs() string {
	if s.rotation.compress && s.rotation.delayCompress && len(s.rotatedLogs) > 0 {
		previous := s.rotatedLogs[len(s.rotatedLogs)-1]
		s.convertCompression(previous, previous+".gz", false)
	}
	expire := func(name string) {
		s.removeFile(name)
		s.removeFile(name + ".gz")
	}
	if s.rotation.dateExt {
		if index := len(s.rotatedLogs) - s.rotation.rotate; index >= 0 {
			expire(s.rotatedLogs[index])
		}
		date := time.Date(2027, time.January, s.allocateSequence(), 0, 0, 0, 0, time.UTC)
		layout := "20060102"
		if s.rotation.rotate%2 == 0 {
			layout = time.DateOnly
		}
		s.rotatedLogs = append(s.rotatedLogs, s.getRotatedName(fmt.Sprint("-", date.Format(layout))))
		return s.rotatedLogs[len(s.rotatedLogs)-1]
	}
	expire(s.getNumberedName(s.rotation.rotate))
	for number := s.rotation.rotate - 1; number > 0; number-- {
		for _, suffix := range []string{"", ".gz"} {
			s.renameFile(s.getNumberedName(number)+suffix, s.getNumberedName(number+1)+suffix)
		}
	}
	s.rotatedLogs = []string{s.getNumberedName(1)}
	return s.rotatedLogs[0]
}

// moveLogContent gives the records of the log name to rotatedName, by the configured method.
func (s *simulator) moveLogContent(name, rotatedName string) {
	d := s.files[name].delivery
	markRelocated := func() {
		if s.rotation.oldDir {
			d.changed |= attributeName
		}
	}
	markRelocated()
	switch s.rotation.method {
	case "create", "nocreate":
		s.renameFile(name, rotatedName)
		if s.rotation.method == "create" {
			s.writeEmptyLog()
		}
		// The application writes to its open descriptor until it is told to reopen the log.
		if isOneIn(s.random, 4) {
			s.writeDelivery(rotatedName, s.addRecords(d), writeInPlace)
		}
	case "copy":
		s.copyFile(name, rotatedName, false)
		// Without growth, the newest rotated name gets the content that it has just lost.
		d.isAmbiguous, d.hasReturned, d.copiedCount = true, d.hasReturned || d.copiedCount == len(d.recordIDs), len(d.recordIDs)
	case "copytruncate":
		s.copyFile(name, rotatedName, false)
		if isOneIn(s.random, 4) {
			d.isAmbiguous = true
			s.runScheduledLoad()
		}
		if s.files[name] != nil {
			s.writeEmptyLog()
		}
	case "renamecopy":
		s.renameFile(name, name+".tmp")
		s.writeEmptyLog()
		if isOneIn(s.random, 4) {
			s.runScheduledLoad()
		}
		markRelocated()
		s.copyFile(name+".tmp", rotatedName, false)
		s.removeFile(name + ".tmp")
	}
}
