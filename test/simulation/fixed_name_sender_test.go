package simulation

import (
	"slices"
)

// fixedNameActions are those of a sender that uses the same few names for every delivery.
var fixedNameActions = []action{
	(*simulator).sendUniqueContent, (*simulator).sendUniqueContent, (*simulator).sendExtendedFile,
	(*simulator).sendRepeatedContent, (*simulator).sendRepeatedContent, (*simulator).resendFixedName, (*simulator).sendToTwoStores,
}

func (s *simulator) getFixedName(directory string) string {
	return directory + "sales." + s.format + s.fixedSuffix
}

func (s *simulator) pickFixedName() string {
	if !s.isMerged && isOneIn(s.random, 6) {
		return s.getFixedName(pickOne(s.random, "store=1/", "store=2/"))
	}
	return s.getFixedName("")
}

// sendDelivery writes a new delivery to name.
func (s *simulator) sendDelivery(name string, d *delivery, method writeMethod) {
	s.sentByName[name] = append(s.sentByName[name], d)
	s.transferFile(name, d, method)
}

func (s *simulator) sendUniqueContent() {
	name := s.pickFixedName()
	s.sendDelivery(name, s.addRecords(s.createDelivery(name)), s.pickWriteMethod())
}

// sendExtendedFile sends the last delivery again with more records, as a cumulative export does.
func (s *simulator) sendExtendedFile() {
	name := s.pickFixedName()
	sent := s.sentByName[name]
	if len(sent) == 0 {
		return
	}
	d := sent[len(sent)-1]
	if d.sharesRecords || d.isAmbiguous {
		s.synchronize()
	}
	if s.files[name] != nil && s.files[name].delivery != d || d.sharesRecords && s.lastAcceptedByName[name] != d {
		return
	}
	s.transferFile(name, s.addRecords(d), s.pickWriteMethod())
}

// sendRepeatedContent sends a new delivery that starts with some or all records of an earlier one.
func (s *simulator) sendRepeatedContent() {
	name := s.pickFixedName()
	s.synchronize()
	originals := slices.DeleteFunc(slices.Clone(s.deliveries), func(d *delivery) bool { return d.loadedCount == 0 || !d.hasFixedName })
	if len(originals) == 0 {
		return
	}
	original := pickOne(s.random, originals[max(0, len(originals)-3):]...)
	d := s.repeatDelivery(name, original, pickOne(s.random, original.loadedCount, original.loadedCount, 1+s.random.IntN(original.loadedCount)))
	if isOneIn(s.random, 3) {
		s.addRecords(d)
	}
	last := s.lastAcceptedByName[name]
	if s.isIdenticalToContinuation(name, d) {
		return
	}
	d.isAmbiguous = true
	s.sendDelivery(name, d, s.pickDistinguishableMethod(d))
	// With an archive, a repeat of the last file is skipped and archived as a re-send, unless the operator knows better.
	if s.cleanup == cleanupArchive && last != nil && slices.Equal(last.getLoadedIDs(), d.recordIDs) {
		s.answerRejection(name)
	}
}

// isIdenticalToContinuation reports whether writing d to name would give the same file as a re-send of, or an
// append to, another delivery that is current under that name.
func (s *simulator) isIdenticalToContinuation(name string, d *delivery) bool {
	if file := s.files[name]; file != nil && file.delivery != d && file.delivery.isLoadedPrefixOf(d.recordIDs) {
		return true
	}
	last := s.lastAcceptedByName[name]
	return last != d && last.isLoadedPrefixOf(d.recordIDs) && (!last.wasCleanedUp || d.loadedCount > 0)
}

// pickDistinguishableMethod avoids writing in place where that gives the same file as an append to an earlier delivery.
func (s *simulator) pickDistinguishableMethod(d *delivery) writeMethod {
	isExtended := func(other *delivery) bool {
		return other != d && other.isLoadedPrefixOf(d.recordIDs) && other.loadedCount < len(d.recordIDs)
	}
	if slices.ContainsFunc(s.deliveries, isExtended) {
		return writeByRename
	}
	return s.pickWriteMethod()
}

func (s *simulator) resendFixedName() {
	name := s.pickFixedName()
	if sent := s.sentByName[name]; len(sent) > 0 {
		s.resendDelivery(name, pickOne(s.random, sent[len(sent)-1], pickOne(s.random, sent...)))
	}
}

// resendDelivery writes d again to a name that it was sent under.
func (s *simulator) resendDelivery(name string, d *delivery) {
	if file := s.files[name]; file == nil || file.delivery != d || d.sharesRecords {
		s.synchronize()
		if s.isIdenticalToContinuation(name, d) || d.sharesRecords && d.loadedCount < len(d.recordIDs) {
			return
		}
		d.isAmbiguous, d.hasReturned = true, d.hasReturned || s.files[name] == nil && !d.hasFixedName
	}
	if s.lastAcceptedByName[name] != d && d.loadedCount > 0 {
		d.isAmbiguous = true
	}
	s.transferFile(name, d, s.pickDistinguishableMethod(d))
}

// sendToTwoStores sends files with equal bytes, base names and modification times to two key=value directories.
func (s *simulator) sendToTwoStores() {
	if s.isMerged {
		return
	}
	firstName, secondName := s.getFixedName("store=1/"), s.getFixedName("store=2/")
	first := s.addRecords(s.createDelivery(firstName))
	second := s.repeatDelivery(secondName, first, len(first.recordIDs))
	file := s.encodeFile(firstName, first, len(first.recordIDs))
	secondFile := new(*file)
	secondFile.delivery = second
	s.sentByName[firstName], s.sentByName[secondName] = append(s.sentByName[firstName], first), append(s.sentByName[secondName], second)
	s.writeFile(firstName, file, s.pickWriteMethod())
	if isOneIn(s.random, 2) {
		s.runScheduledLoad()
	}
	if isOneIn(s.random, 2) {
		s.removeFile(firstName)
	}
	s.writeFile(secondName, secondFile, s.pickWriteMethod())
}

// transferFile writes d to name. Some transfers are interrupted, with a load before the retry.
func (s *simulator) transferFile(name string, d *delivery, method writeMethod) {
	// The start of an older or repeated delivery is also the start of a possible new one.
	isPartRecognizable := !d.sharesRecords && (d.loadedCount == 0 || s.lastAcceptedByName[name] == d)
	if isPartRecognizable && isOneIn(s.random, 5) {
		s.interruptTransfer(name, d, method)
	}
	s.writeDelivery(name, d, method)
}

func (s *simulator) interruptTransfer(name string, d *delivery, method writeMethod) {
	file := s.encodeFile(name, d, 1+s.random.IntN(len(d.recordIDs)))
	isResend := file.recordCount <= d.loadedCount
	switch kind := s.random.IntN(3); {
	case kind == 0 && !s.isBucket:
		s.runWithOpenFile(name, file)
		return
	// Elsewhere, a CSV file that ends inside a record is valid.
	case kind == 1 && (s.format != "csv" || isCompressed(name) || isResend && file.recordCount > 1):
		file.data, file.isIncomplete = file.data[:len(file.data)-3], true
	case file.recordCount < d.loadedCount:
		d.isAmbiguous = true
	}
	s.writeFile(name, file, method)
	s.runScheduledLoad()
}
