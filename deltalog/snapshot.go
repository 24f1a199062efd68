package deltalog

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// Snapshot is the state of a table at one version. Update and Commit change it
// in place, so it is for one goroutine at a time. The actions that it hands out
// must not be modified.
type Snapshot struct {
	table     *Table
	version   int64
	timestamp time.Time
	anchor    anchor
	// checkpointed is the version of the newest checkpoint known, or 0.
	checkpointed int64
	// synced is the newest version that is known to be durable.
	synced int64

	protocol Protocol
	metadata *Metadata
	txns     map[string]Txn
	domains  map[string]DomainMetadata
	files    fileSet
}

// Empty returns the state before the table exists, from which version 0 is committed.
func (t *Table) Empty() *Snapshot {
	return &Snapshot{
		table: t, version: -1, synced: -1,
		txns: map[string]Txn{}, domains: map[string]DomainMetadata{},
		files: fileSet{position: map[string]int{}},
	}
}

// Table returns the table that this is a state of.
func (s *Snapshot) Table() *Table { return s.table }

// Version is -1 if the table does not exist.
func (s *Snapshot) Version() int64 { return s.version }

// Protocol is zero if the table does not exist.
func (s *Snapshot) Protocol() Protocol { return s.protocol }

// Metadata is nil if the table does not exist.
func (s *Snapshot) Metadata() *Metadata { return s.metadata }

// Txn returns an application's marker, even one that is due to expire.
func (s *Snapshot) Txn(appID string) (Txn, bool) {
	txn, ok := s.txns[appID]
	return txn, ok
}

// Txns returns all markers by application id.
func (s *Snapshot) Txns() map[string]Txn { return maps.Clone(s.txns) }

// Domain returns a domain's metadata, unless it has been removed.
func (s *Snapshot) Domain(name string) (DomainMetadata, bool) {
	domain, ok := s.domains[name]
	return domain, ok
}

// Files yields the live data files in the order in which they were added.
func (s *Snapshot) Files() iter.Seq[*Add] {
	return func(yield func(*Add) bool) {
		for _, add := range s.files.live {
			if add != nil && !yield(add) {
				return
			}
		}
	}
}

// NumFiles counts the live data files.
func (s *Snapshot) NumFiles() int { return len(s.files.position) }

// File finds a live data file by its path as the log spells it.
func (s *Snapshot) File(path string) (*Add, bool) {
	add := s.files.find(pathKey(path))
	return add, add != nil
}

// Clone returns a copy that can move on, or be used by another goroutine, on its own.
func (s *Snapshot) Clone() *Snapshot {
	clone := *s
	clone.txns, clone.domains = maps.Clone(s.txns), maps.Clone(s.domains)
	clone.files = fileSet{live: slices.Clone(s.files.live), position: maps.Clone(s.files.position)}
	return &clone
}

// Rows counts the table's rows, if every file has statistics.
func (s *Snapshot) Rows() (int64, bool) {
	var total int64
	for add := range s.Files() {
		rows, ok := add.NumRecords()
		if !ok {
			return 0, false
		}
		if total += rows; add.DeletionVector != nil {
			total -= add.DeletionVector.Cardinality
		}
	}
	return total, true
}

func (s *Snapshot) advance(entry *Entry) {
	s.apply(entry.Actions)
	s.version, s.timestamp, s.anchor = entry.Version, entry.Timestamp, entry.source
}

// apply takes in the actions of one file, whose order has no meaning.
func (s *Snapshot) apply(actions []Action) {
	for _, action := range actions {
		if action.Remove != nil {
			s.files.remove(action.Remove)
		}
	}
	for _, action := range actions {
		if action.Add != nil {
			s.files.add(action.Add)
		}
		if action.Protocol != nil {
			s.protocol = *action.Protocol
		}
		if action.Metadata != nil {
			s.metadata = action.Metadata
		}
		if action.Txn != nil {
			s.txns[action.Txn.AppID] = *action.Txn
		}
		if domain := action.DomainMetadata; domain != nil && domain.Removed {
			delete(s.domains, domain.Domain)
		} else if domain != nil {
			s.domains[domain.Domain] = *domain
		}
	}
}
