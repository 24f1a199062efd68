package simulation

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// delivery is a sequence of records that a sender intends to be in the table once, however many files carry it.
// Two deliveries may have the same records; the table must then hold those twice.
type delivery struct {
	number    int
	recordIDs []int
	// store is the value of the key=value directory that the delivery was sent to, or "".
	store string
	// loadedCount is the length of the longest file of the delivery that a run has accepted.
	loadedCount int
	// copiedCount is the number of records in logrotate's last copy of it.
	copiedCount int
	// sharesRecords is set if another delivery starts with the same record.
	sharesRecords bool
	hasFixedName  bool
	wasCleanedUp  bool
	// hasReturned is set if it has reappeared under a name that it had left, where it could be a new delivery with equal records.
	hasReturned bool
	// wasConverted is set if one of its files has been compressed or decompressed.
	wasConverted bool

	// isAmbiguous is set by a sender whose action has a second plausible reading.
	isAmbiguous bool
	// changed holds the attributes that its files have changed. A run that accepts all of them resets it, and isAmbiguous.
	changed attributes
}

// attributes is a set of the properties other than content by which an observer can recognize a file.
type attributes int

const (
	// attributeName is the directory and the base name, without rotation and compression suffixes.
	attributeName attributes = 1 << iota
	attributeInode
	attributeModTime
	allAttributes = attributeName | attributeInode | attributeModTime
)

// mayBeRejected reports whether an observer can be in doubt about the delivery. It never affects the expected rows.
func (d *delivery) mayBeRejected() bool {
	return d.isAmbiguous || d.wasCleanedUp || d.hasReturned || d.changed == allAttributes && d.loadedCount > 0
}

func (d *delivery) getLoadedIDs() []int { return d.recordIDs[:d.loadedCount] }

// isLoadedPrefixOf reports whether recordIDs starts with all the loaded records of d, which may be nil.
func (d *delivery) isLoadedPrefixOf(recordIDs []int) bool {
	return d != nil && d.loadedCount > 0 && d.loadedCount <= len(recordIDs) && slices.Equal(d.getLoadedIDs(), recordIDs[:d.loadedCount])
}

// createDelivery returns a delivery without records for the file name.
func (s *simulator) createDelivery(name string) *delivery {
	d := &delivery{number: len(s.deliveries) + 1, hasFixedName: path.Base(name) == s.getFixedName("")}
	if store, hasStore := strings.CutPrefix(path.Dir(name), "store="); hasStore {
		d.store = store
	}
	s.deliveries = append(s.deliveries, d)
	return d
}

// repeatDelivery returns a new delivery for the file name that starts with the first recordCount records of original.
func (s *simulator) repeatDelivery(name string, original *delivery, recordCount int) *delivery {
	d := s.createDelivery(name)
	d.recordIDs = slices.Clone(original.recordIDs[:recordCount])
	d.sharesRecords, original.sharesRecords = true, true
	return d
}

// addRecords appends one to four records that no other delivery has, and returns d.
func (s *simulator) addRecords(d *delivery) *delivery {
	for range 1 + s.random.IntN(4) {
		s.lastRecordID++
		d.recordIDs = append(d.recordIDs, s.lastRecordID)
	}
	return d
}

// keyCount is the number of distinct merge keys. A record's key is its ID modulo keyCount.
const keyCount = 7

func (s *simulator) encodeRecords(recordIDs []int) []byte {
	var text []byte
	recordFormat := `{"id":%d,"key":%d,"padding":"%s"}` + "\n"
	if s.format == "csv" {
		text, recordFormat = []byte("id,key,padding\n"), "%d,%d,%s\n"
	}
	for _, id := range recordIDs {
		text = fmt.Appendf(text, recordFormat, id, id%keyCount, strings.Repeat("x", s.paddingSize))
	}
	return text
}

var gzipWriters = sync.Pool{New: func() any { return requireValue(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}

// zstdEncoder is first used by initializeSharedCodecs, outside of any synctest bubble.
var zstdEncoder = requireValue(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)))

var zstdMutex sync.Mutex

// compress encodes text as the suffix of name requires. A gzip header holds timestamp, so equal texts give different bytes.
func compress(name string, text []byte, timestamp time.Time) []byte {
	switch path.Ext(name) {
	case ".gz":
		var buffer bytes.Buffer
		writer := gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(writer)
		writer.Reset(&buffer)
		writer.ModTime = timestamp
		requireValue(writer.Write(text))
		requireNoError(writer.Close())
		return buffer.Bytes()
	case ".zst":
		// Waiting on the encoder's own channel could look like a deadlock to synctest.
		zstdMutex.Lock()
		defer zstdMutex.Unlock()
		return zstdEncoder.EncodeAll(text, nil)
	}
	return text
}

func trimCompressionSuffix(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
}

func isCompressed(name string) bool { return trimCompressionSuffix(name) != name }
