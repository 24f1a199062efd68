package simulation

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// batchActions are those of a sender that gives each delivery a new name, and of the scripts that reorganize its files.
var batchActions = []action{
	(*simulator).sendBatch, (*simulator).sendBatch, (*simulator).appendToBatch, (*simulator).resendBatch, (*simulator).copyBatchAsNew,
	(*simulator).moveBatch, (*simulator).moveBatch, (*simulator).moveBatchUnderWatch, (*simulator).convertBatch, (*simulator).convertBatch,
	(*simulator).expireBatch,
}

func (s *simulator) allocateBatchName() string {
	return fmt.Sprintf("batches/orders-%d.%s", s.allocateSequence(), s.format)
}

// pickBatch returns the name of one of the batches, or "". It first synchronizes if a further change would make that
// file identical to a copy that is a new delivery.
func (s *simulator) pickBatch() string {
	names := s.listNames(func(name string, _ *sourceFile) bool { return strings.HasPrefix(name, "batches/") })
	if len(names) == 0 {
		return ""
	}
	name := pickOne(s.random, names...)
	if d := s.files[name].delivery; d.sharesRecords || d.wasCleanedUp || len(s.listNamesOfDelivery(d)) > 1 {
		s.synchronize()
	}
	if s.files[name] == nil {
		return ""
	}
	return name
}

func (s *simulator) sendBatch() {
	name := s.allocateBatchName() + pickOne(s.random, "", "", "", ".gz", ".zst")
	s.sendDelivery(name, s.addRecords(s.createDelivery(name)), s.pickWriteMethod())
}

func (s *simulator) appendToBatch() {
	name := s.pickBatch()
	if name == "" {
		return
	}
	d := s.files[name].delivery
	s.writeDelivery(name, s.addRecords(d), writeInPlace)
}

// resendBatch sends a batch again under the name that it was loaded from, even if it has been moved or cleaned up since.
func (s *simulator) resendBatch() {
	var names []string
	for name := range s.sentByName {
		if strings.HasPrefix(name, "batches/") && s.lastAcceptedByName[name] != nil {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		slices.Sort(names)
		name := pickOne(s.random, names...)
		s.resendDelivery(name, s.lastAcceptedByName[name])
	}
}

// copyBatchAsNew delivers the records of a batch a second time, under a new name.
func (s *simulator) copyBatchAsNew() {
	s.synchronize()
	original := s.pickBatch()
	if original == "" {
		return
	}
	name, file := s.allocateBatchName(), s.files[original]
	hasOtherOrigins := file.delivery.sharesRecords || file.delivery.wasConverted || file.delivery.mayBeRejected()
	d := s.repeatDelivery(name, file.delivery, file.recordCount)
	s.sendDelivery(name, d, s.pickWriteMethod())
	// Once any file with these records is gone, the copy could be the result of a move.
	if d.isAmbiguous = hasOtherOrigins || isOneIn(s.random, 2); !d.isAmbiguous {
		s.runScheduledLoad()
	}
}

// pickMove returns a batch that is the only file of its delivery and a new name for it, or two empty names.
func (s *simulator) pickMove() (from, to string) {
	if from = s.pickBatch(); from == "" || len(s.listNamesOfDelivery(s.files[from].delivery)) > 1 {
		return "", ""
	}
	base := path.Base(from)
	if isOneIn(s.random, 4) {
		base = "loaded_" + base
	}
	if to = path.Join("batches", pickOne(s.random, "", "processed", "2027/01"), base); to == from {
		return "", ""
	}
	return from, to
}

func (s *simulator) moveBatch() {
	from, to := s.pickMove()
	if from == "" {
		return
	}
	d := s.files[from].delivery
	isAcrossDevices, keepsModTime := isOneIn(s.random, 3), d.sharesRecords || isOneIn(s.random, 2)
	// Content that is delivered under several names is a new delivery under any further one, unless an attribute identifies it.
	if d.sharesRecords && s.isBucket {
		return
	}
	d.changed |= attributeName
	d.hasReturned = d.hasReturned || s.lastAcceptedByName[to] != nil && (s.isBucket || isAcrossDevices)
	if isAcrossDevices {
		s.copyFile(from, to, keepsModTime)
		s.removeFile(from)
	} else {
		s.renameFile(from, to)
	}
}

// moveBatchUnderWatch lets a watch list the bucket between the copy and the deletion of a move.
func (s *simulator) moveBatchUnderWatch() {
	if !s.isBucket || s.cleanup != cleanupNone {
		return
	}
	s.synchronize()
	from, to := s.pickMove()
	if from == "" || s.files[from].delivery.sharesRecords {
		return
	}
	d := s.files[from].delivery
	d.changed |= attributeName
	d.hasReturned = d.hasReturned || s.lastAcceptedByName[to] != nil
	s.runWatch(func() {
		s.copyFile(from, to, false)
		time.Sleep(watchPollInterval + time.Second)
		s.removeFile(from)
	})
}

// convertBatch compresses, decompresses or recompresses a batch.
func (s *simulator) convertBatch() {
	from := s.pickBatch()
	if from == "" {
		return
	}
	to := trimCompressionSuffix(from) + pickOne(s.random, "", ".gz", ".zst")
	if file := s.files[from]; to == from {
		s.writeFile(from, s.encodeFile(from, file.delivery, file.recordCount), s.pickWriteMethod())
	} else if s.files[to] == nil {
		s.convertCompression(from, to, isOneIn(s.random, 3))
	}
}

func (s *simulator) expireBatch() {
	s.removeFile(s.pickBatch())
}
