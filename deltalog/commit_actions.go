package deltalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"
)

const rowTrackingDomain = "delta.rowTracking"

// A draft is a private copy of a commit, being completed for one version.
type draft struct {
	Commit
	base *Snapshot
	info CommitInfo
	// protocol and metadata are the table's after the commit.
	protocol Protocol
	metadata *Metadata
}

// encode renders a commit as the entry that follows the snapshot.
func (s *Snapshot) encode(commit Commit, now time.Time) ([]byte, error) {
	commit.Adds, commit.Domains = slices.Clone(commit.Adds), slices.Clone(commit.Domains)
	d := draft{Commit: commit, base: s, protocol: s.protocol.withLists(), metadata: s.metadata}
	d.describe(now)
	for _, step := range []func() error{d.chooseProtocol, d.checkFiles, d.trackRows} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	d.stamp(now)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, action := range d.actions(now) {
		if err := encoder.Encode(action); err != nil {
			return nil, err
		}
	}
	// Within the text of another value, the quotes would be escaped.
	const member = `"` + sealKey + `":"`
	fillSeal(xxh3.New(), out.Bytes(), bytes.Index(out.Bytes(), []byte(member+blankSeal))+len(member))
	return out.Bytes(), nil
}

func (d *draft) describe(now time.Time) {
	parameters := map[string]string{}
	maps.Copy(parameters, d.Parameters)
	d.info = CommitInfo{"engineInfo": "deltaload"}
	maps.Copy(d.info, d.Info)
	maps.Copy(d.info, CommitInfo{
		"timestamp": now.UnixMilli(), "operation": d.Operation, "operationParameters": parameters,
		"isBlindAppend": d.BlindAppend && len(d.Removes) == 0, "isolationLevel": "Serializable",
		"txnId": uuid.NewString(), // tells this entry from every other
		sealKey: blankSeal,
	})
	if d.base.version >= 0 {
		d.info["readVersion"] = d.base.version
	}
	if len(d.Metrics) > 0 {
		d.info["operationMetrics"] = d.Metrics
	}
}

func (d *draft) chooseProtocol() error {
	if d.base.version < 0 {
		if d.Metadata == nil {
			return errors.New("the first commit of a table needs its metadata")
		}
		d.protocol = defaultProtocol
	}
	if d.Protocol != nil {
		d.protocol = d.protocol.merged(*d.Protocol)
	}
	if d.Metadata != nil {
		d.metadata = d.Metadata.clone()
		var err error
		if _, err = d.metadata.PhysicalSchema(); err != nil {
			return err
		}
		if d.protocol, err = d.protocol.upgradedFor(d.base.metadata, d.metadata); err != nil {
			return err
		}
	}
	if len(d.Domains) > 0 {
		d.protocol = d.protocol.with(featureDomains)
	}
	if slices.ContainsFunc(d.Adds, func(add Add) bool { return add.DeletionVector != nil }) {
		d.protocol = d.protocol.with(featureDeletionVectors)
	}
	return d.protocol.checkWritable()
}

func (d *draft) checkFiles() error {
	if err := d.base.CheckRemovable(); err != nil && slices.ContainsFunc(d.Removes, func(remove Remove) bool { return remove.DataChange }) {
		return err
	}
	seen := make(map[fileID]bool, len(d.Adds)+len(d.Removes))
	for i := range d.Removes {
		seen[d.Removes[i].id()] = true
	}
	for i := range d.Adds {
		add := &d.Adds[i]
		if seen[add.id()] {
			return fmt.Errorf("the commit names the file %q twice", add.Path)
		}
		seen[add.id()], add.PartitionValues = true, neverNil(add.PartitionValues)
	}
	return nil
}

// trackRows gives new files their row ids, which depend on the version attempted.
func (d *draft) trackRows() error {
	if !d.protocol.has(featureRowTracking) || d.metadata.enabled("delta.rowTrackingSuspended") {
		return nil
	}
	if d.base.NumFiles() > 0 && !d.base.protocol.has(featureRowTracking) && d.metadata.enabled(propRowTracking) {
		return errors.New("row tracking cannot be turned on for a table that already has data files")
	}
	state := struct {
		Mark int64 `json:"rowIdHighWaterMark"`
	}{-1}
	if domain, ok := d.base.Domain(rowTrackingDomain); ok {
		if err := json.Unmarshal([]byte(domain.Configuration), &state); err != nil {
			return &CorruptLogError{"domain " + rowTrackingDomain, err}
		}
	}
	mark := state.Mark
	for i := range d.Adds {
		add := &d.Adds[i]
		if live, ok := d.base.File(add.Path); ok && add.BaseRowID == nil {
			add.BaseRowID, add.DefaultRowCommitVersion = live.BaseRowID, live.DefaultRowCommitVersion
		}
		if add.BaseRowID == nil {
			rows, ok := add.NumRecords()
			if !ok {
				return fmt.Errorf("the table tracks rows, but the file %q has no row count", add.Path)
			}
			add.BaseRowID = new(mark + 1)
			mark += rows
		}
		if add.DefaultRowCommitVersion == nil {
			add.DefaultRowCommitVersion = new(d.base.version + 1)
		}
	}
	if mark > state.Mark {
		d.Domains = append(d.Domains, DomainMetadata{Domain: rowTrackingDomain, Configuration: fmt.Sprintf(`{"rowIdHighWaterMark":%d}`, mark)})
	}
	if _, given := d.info["tags"]; !given {
		copiesRows := len(d.Removes) > 0 && len(d.Adds) > 0 && d.Operation != operationRestore
		d.info["tags"] = map[string]string{"delta.rowTracking.preserved": strconv.FormatBool(!copiesRows)}
	}
	return nil
}

// stamp sets the in-commit timestamp, and the properties that say since when there is one.
func (d *draft) stamp(now time.Time) {
	stamped := stampsCommits(d.protocol, d.metadata)
	millis := max(now.UnixMilli(), d.base.timestamp.UnixMilli()+1)
	if stamped {
		d.info["inCommitTimestamp"] = millis
	}
	if d.Metadata == nil {
		return
	}
	for key, value := range map[string]int64{propTimestampsVersion: d.base.version + 1, propTimestampsSince: millis} {
		delete(d.metadata.Configuration, key)
		if !stamped || d.base.version < 0 {
			continue
		}
		if !d.base.stampsCommits() {
			d.metadata.Configuration[key] = strconv.FormatInt(value, 10)
		} else if kept, ok := d.base.metadata.Configuration[key]; ok {
			d.metadata.Configuration[key] = kept
		}
	}
}

func (d *draft) actions(now time.Time) []Action {
	actions := []Action{{CommitInfo: &d.info}}
	if !d.protocol.equal(d.base.protocol.withLists()) {
		actions = append(actions, Action{Protocol: &d.protocol})
	}
	if d.Metadata != nil {
		actions = append(actions, Action{Metadata: d.metadata})
	}
	for _, txn := range d.Txns {
		// Under a retention setting, Spark drops a marker without a time at once.
		if txn.LastUpdated == nil {
			txn.LastUpdated = new(now.UnixMilli())
		}
		actions = append(actions, Action{Txn: &txn})
	}
	for i := range d.Domains {
		actions = append(actions, Action{DomainMetadata: &d.Domains[i]})
	}
	for i := range d.Removes {
		actions = append(actions, Action{Remove: &d.Removes[i]})
	}
	for i := range d.Adds {
		actions = append(actions, Action{Add: &d.Adds[i]})
	}
	return actions
}
