package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/deltalog/expr"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// The values of Mode.Name.
const (
	ModeAppend            = "append"
	ModeOverwrite         = "overwrite"
	ModeReplacePartitions = "replace-partitions"
	ModeMerge             = "merge"
	ModeSCD2              = "scd2"
)

// Mode says what a load does to the rows that the table has. The zero value appends.
type Mode struct {
	Name string `json:"name,omitzero"`
	// OverwriteSchema makes an overwrite take its columns from the files.
	OverwriteSchema bool `json:"overwriteSchema,omitzero"`
	// ReplaceWhere limits an overwrite to the rows for which this condition is true.
	ReplaceWhere string   `json:"replaceWhere,omitzero"`
	Key          []string `json:"key,omitzero"`
	// SequenceBy names the column that orders the changes of a key.
	SequenceBy string `json:"sequenceBy,omitzero"`
	// DeleteWhen is the condition under which a row deletes its key.
	DeleteWhen string `json:"deleteWhen,omitzero"`
}

func (m Mode) appends() bool { return m.Name == "" || m.Name == ModeAppend }

func (m Mode) merges() bool { return m.Name == ModeMerge || m.Name == ModeSCD2 }

// replaces reports whether a run's files together stand for all that they replace, and so load all or none.
func (m Mode) replaces() bool { return m.Name == ModeOverwrite || m.Name == ModeReplacePartitions }

// replacesAllRows reports whether the mode is an overwrite without ReplaceWhere.
func (m Mode) replacesAllRows() bool { return m.Name == ModeOverwrite && m.ReplaceWhere == "" }

// dependsOnOrder reports whether the table differs with the order in which files load.
func (m Mode) dependsOnOrder() bool { return m.replaces() || m.merges() && m.SequenceBy == "" }

// identifying names the columns that every change needs a value in.
func (m Mode) identifying() []string {
	if m.SequenceBy == "" {
		return m.Key
	}
	return append(slices.Clip(m.Key), m.SequenceBy)
}

func (r Recipe) validateMode() error {
	m := r.Mode
	err := cmp.Or(
		oneOf("--mode", m.Name, ModeAppend, ModeOverwrite, ModeReplacePartitions, ModeMerge, ModeSCD2),
		oneOf("--on-change", r.OnChange, OnChangeAppend, OnChangeReplace, OnChangeSkip))
	switch {
	case err != nil:
		return err
	case m.merges() && len(m.Key) == 0:
		return fmt.Errorf("--mode %s needs --key, to say which columns identify a row", m.Name)
	case m.Name == ModeSCD2 && m.SequenceBy == "":
		return errors.New("--mode scd2 needs --sequence-by, to say when each version starts")
	case !m.merges() && (len(m.identifying()) > 0 || m.DeleteWhen != ""):
		return errors.New("--key, --sequence-by and --delete-when need --mode merge or scd2")
	case m.OverwriteSchema && m.Name != ModeOverwrite:
		return errors.New("--overwrite-schema needs --mode overwrite")
	case m.ReplaceWhere != "" && m.Name != ModeOverwrite:
		return errors.New("--replace-where needs --mode overwrite")
	case m.ReplaceWhere != "" && m.OverwriteSchema:
		return errors.New("--replace-where cannot go with --overwrite-schema, since the rows that remain keep their columns")
	case r.OnChange == OnChangeReplace && !m.appends():
		return fmt.Errorf("--on-change replace is for appends; with --mode %s a changed file is applied again anyway", m.Name)
	case r.OnChange == OnChangeReplace && r.SourceColumn == "":
		return errors.New("--on-change replace needs --source-column, to find a file's rows; " +
			"without it, `deltaload restore` the table, `deltaload unload` the old file and `deltaload replay` the others")
	}
	names := m.identifying()
	for i, name := range names {
		if decode.HasColumn(names[:i], name) {
			return fmt.Errorf("--key and --sequence-by name %s twice", name)
		}
	}
	if m.ReplaceWhere != "" {
		if _, err := expr.Columns(m.ReplaceWhere); err != nil {
			return fmt.Errorf("--replace-where: %w", err)
		}
	}
	_, err = m.deleteColumns()
	return err
}

func (m Mode) deleteColumns() ([]string, error) {
	if m.DeleteWhen == "" {
		return nil, nil
	}
	names, err := expr.Columns(m.DeleteWhen)
	if err != nil {
		return nil, fmt.Errorf("--delete-when: %w", err)
	}
	return names, nil
}

func (o Options) validateSharding() error {
	switch {
	case o.Shard == "" || !o.Mode.dependsOnOrder():
		return nil
	case o.Mode.replaces():
		return fmt.Errorf("--mode %s cannot go with --shard: the shards would replace each other's rows", o.Mode.Name)
	}
	return errors.New("--mode merge needs --sequence-by to go with --shard: the shards commit in no set order")
}

// checkMode refuses, before any file is read, a table on which the mode cannot work.
func (l *Loader) checkMode(recipe *compiledRecipe) error {
	meta, mode := l.metadata(), recipe.Mode
	partitioned := len(recipe.PartitionBy) > 0 || meta != nil && len(meta.PartitionColumns) > 0
	switch {
	case mode.Name == ModeReplacePartitions && !partitioned:
		return &UsageError{errors.New("--mode replace-partitions needs a partitioned table; make one with --partition-by, or use --mode overwrite")}
	case meta == nil:
		return l.checkNewProperties(mode)
	case mode.OverwriteSchema && len(l.snapshot().ClusteringColumns()) > 0:
		return errors.New("--overwrite-schema would leave the table clustered by columns that it no longer has; first run ALTER TABLE CLUSTER BY NONE")
	case mode.replaces():
		return cmp.Or(l.checkColumns(recipe, meta), l.snapshot().CheckRemovable())
	case mode.merges():
		return cmp.Or(l.checkColumns(recipe, meta), l.snapshot().CheckRewritable())
	}
	return nil
}

// checkNewProperties refuses to make a table that the same command could not load a second time.
func (l *Loader) checkNewProperties(mode Mode) error {
	for property, bars := range map[string]bool{
		"delta.appendOnly": !mode.appends(), "delta.enableChangeDataFeed": mode.merges(), "delta.enableRowTracking": mode.merges(),
	} {
		if bars && strings.EqualFold(l.definition.properties[property], "true") {
			return &UsageError{fmt.Errorf("--mode %s cannot change a table with --property %s=true", mode.Name, property)}
		}
	}
	return nil
}

func (l *Loader) checkColumns(recipe *compiledRecipe, meta *deltalog.Metadata) error {
	schema, err := meta.Schema()
	if err != nil {
		return err
	}
	mode := recipe.Mode
	if mode.Name == ModeMerge && schema.HasField(rewrite.StartColumn) && schema.HasField(rewrite.EndColumn) && !decode.HasColumn(mode.Key, rewrite.StartColumn) {
		return errors.New("the table keeps history, of which --mode merge would leave one row for each key; use --mode scd2")
	}
	for _, field := range schema.Fields() {
		if mode.merges() && decode.HasColumn(internalColumns, field.Name) {
			return fmt.Errorf("--mode %s uses the column name %s internally; rename that column of the table", mode.Name, field.Name)
		}
		text, generated := field.Metadata.GetValue(deltalog.GenerationKey)
		if generated && mode.OverwriteSchema && len(l.definition.generated) == 0 && decode.HasColumn(l.partitioning(recipe), field.Name) {
			return fmt.Errorf("--overwrite-schema makes the columns anew, so give the partition column again: --generate '%s = %s'", field.Name, text)
		}
	}
	return nil
}
