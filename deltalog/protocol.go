package deltalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The protocol versions from which features are listed by name.
const (
	readerWithFeatures = 3
	writerWithFeatures = 7
)

var defaultProtocol = Protocol{MinReaderVersion: 1, MinWriterVersion: 2}

// featureNames returns the features that the protocol lists or that its versions imply.
func (p Protocol) featureNames() []string {
	if p.MinWriterVersion >= writerWithFeatures {
		return p.WriterFeatures
	}
	var names []string
	for _, f := range features {
		if f.writer <= p.MinWriterVersion && f.reader <= p.MinReaderVersion {
			names = append(names, f.name)
		}
	}
	return names
}

func (p Protocol) has(name string) bool {
	f, _ := findFeature(name)
	return slices.ContainsFunc(p.featureNames(), func(listed string) bool { return listed == name || listed == f.preview })
}

func (p Protocol) checkWritable() error {
	if p.MinWriterVersion > writerWithFeatures || p.MinReaderVersion > readerWithFeatures {
		return &UnsupportedError{fmt.Sprintf("reader version %d with writer version %d", p.MinReaderVersion, p.MinWriterVersion), true}
	}
	for _, name := range slices.Concat(p.WriterFeatures, p.ReaderFeatures) {
		if f, known := findFeature(name); !known || f.support == noWrites {
			return &UnsupportedError{name, true}
		}
	}
	return nil
}

// with returns the least protocol that has all of p and the named feature.
func (p Protocol) with(name string) Protocol {
	if p.has(name) {
		return p
	}
	f, known := findFeature(name)
	if f.requires != "" {
		p = p.with(f.requires)
	}
	if !known || f.writer == writerWithFeatures || p.MinWriterVersion >= writerWithFeatures {
		p.WriterFeatures, p.MinWriterVersion = append(slices.Clone(p.featureNames()), name), writerWithFeatures
	}
	p.MinReaderVersion, p.MinWriterVersion = max(p.MinReaderVersion, f.reader), max(p.MinWriterVersion, f.writer)
	return p.withLists()
}

// withLists returns p with a list of features exactly where its versions call for one.
func (p Protocol) withLists() Protocol {
	readers, writers := append([]string{}, p.ReaderFeatures...), append([]string{}, p.WriterFeatures...)
	p.ReaderFeatures, p.WriterFeatures = nil, nil
	if p.MinWriterVersion >= writerWithFeatures {
		p.WriterFeatures = writers
	}
	if p.MinReaderVersion >= readerWithFeatures {
		for _, name := range writers {
			if f, _ := findFeature(name); f.reader > 0 && !slices.Contains(readers, name) {
				readers = append(readers, name)
			}
		}
		p.ReaderFeatures = readers
	}
	return p
}

// merged returns a protocol with all that either has, so never a downgrade.
func (p Protocol) merged(other Protocol) Protocol {
	for _, name := range other.featureNames() {
		p = p.with(name)
	}
	if other.MinWriterVersion >= writerWithFeatures || other.MinReaderVersion >= readerWithFeatures {
		p.WriterFeatures, p.MinWriterVersion = p.featureNames(), max(p.MinWriterVersion, writerWithFeatures)
	}
	p.MinReaderVersion, p.MinWriterVersion = max(p.MinReaderVersion, other.MinReaderVersion), max(p.MinWriterVersion, other.MinWriterVersion)
	return p.withLists()
}

// upgradedFor returns the protocol that a change of metadata needs. The
// properties that only ask for a protocol are taken out of next, as in Spark.
func (p Protocol) upgradedFor(previous, next *Metadata) (Protocol, error) {
	var asked Protocol
	for key, version := range map[string]*int32{"delta.minReaderVersion": &asked.MinReaderVersion, "delta.minWriterVersion": &asked.MinWriterVersion} {
		if text, ok := next.Configuration[key]; ok {
			number, err := strconv.ParseInt(text, 10, 32)
			if err != nil {
				return p, fmt.Errorf("table property %s: %q is not a whole number", key, text)
			}
			*version = int32(number)
			delete(next.Configuration, key)
		}
	}
	for key, value := range next.Configuration {
		if name, ok := strings.CutPrefix(key, featurePrefix); ok {
			if !strings.EqualFold(value, "supported") && !strings.EqualFold(value, "enabled") {
				return p, fmt.Errorf("table property %s: the value must be \"supported\"", key)
			}
			asked.MinWriterVersion, asked.WriterFeatures = writerWithFeatures, append(asked.WriterFeatures, name)
			delete(next.Configuration, key)
		}
	}
	slices.Sort(asked.WriterFeatures)
	// Features that need a list come first, so that the older ones are then
	// listed singly instead of through a version that implies others.
	p = p.merged(asked)
	for _, f := range slices.Backward(features) {
		// A property that lay dormant without its feature is left so.
		if f.usedBy(next) && !f.usedBy(previous) {
			p = p.with(f.name)
		}
	}
	return p, nil
}

func (p Protocol) equal(other Protocol) bool {
	return p.MinReaderVersion == other.MinReaderVersion && p.MinWriterVersion == other.MinWriterVersion &&
		slices.Equal(p.ReaderFeatures, other.ReaderFeatures) && slices.Equal(p.WriterFeatures, other.WriterFeatures)
}
