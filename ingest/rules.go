package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
)

// withRules makes a decoding follow the rules of the table, or without one those that it is going to have.
func (l *Loader) withRules(target *decode.Target, base *deltalog.Metadata, b *batch) error {
	// Constraints outlast an overwrite of the schema.
	stored := l.metadata() != nil && l.metadata().HasRules()
	mode := b.recipe.Mode
	defined := (base == nil || mode.replacesAllRows()) && len(l.definition.checks)+len(l.definition.generated) > 0
	if !stored && !defined && mode.ReplaceWhere == "" {
		return nil
	}
	target.Rules = func(schema *arrow.Schema) (decode.Rules, error) {
		meta, err := l.metadataFor(base, schema, b)
		if err != nil {
			return nil, err
		}
		rules, err := meta.Rules()
		if err != nil {
			return nil, err
		}
		if mode.ReplaceWhere == "" {
			return rules, nil
		}
		condition, err := mode.compileReplaceWhere(meta)
		if err != nil {
			return nil, err
		}
		return replaceWhereRules{Rules: rules, text: mode.ReplaceWhere, condition: condition}, nil
	}
	if base == nil {
		for _, g := range l.definition.generated {
			target.Computed = append(target.Computed, g.name)
		}
		return nil
	}
	rules, err := base.Rules()
	if err != nil {
		return err
	}
	target.Computed = rules.Generated()
	target.Defaults, err = rules.Defaults()
	return err
}

// applyDefinition holds an existing table against the definition, and adds the constraints that it lacks.
func (l *Loader) applyDefinition(ctx context.Context) error {
	meta := l.metadata()
	if meta == nil || meta == l.defined || l.recipe.Mode.OverwriteSchema {
		return nil
	}
	if err := l.storePartitionTimeZone(ctx); err != nil {
		return err
	}
	meta = l.metadata()
	schema, err := meta.Schema()
	if err != nil {
		return err
	}
	for _, g := range l.definition.generated {
		var stored string
		if at := columnIndex(schema.Fields(), g.name); at >= 0 {
			stored, _ = schema.Field(at).Metadata.GetValue(deltalog.GenerationKey)
		}
		if !g.isStoredAs(stored, schema) {
			return fmt.Errorf("--generate %s: the table has no such generated column, and Delta allows one only in a new table; leave the option out", g.name)
		}
	}
	for _, check := range l.definition.checks {
		// An overwrite brings its constraints along, since the rows that it replaces need not meet them.
		if _, has := meta.Configuration[check.constraintKey()]; !has && l.recipe.Mode.replacesAllRows() {
			continue
		}
		if err := l.addConstraint(ctx, check, schema); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(l.definition.properties)) {
		if l.defined == nil && meta.Configuration[key] != l.definition.properties[key] {
			l.hooks.Note(fmt.Sprintf("--property %s is for a new table; this one keeps its own value", key))
		}
	}
	if wanted := l.definition.description; l.defined == nil && wanted != "" && (meta.Description == nil || *meta.Description != wanted) {
		l.hooks.Note("--comment is for a new table; this one keeps its own")
	}
	l.defined = l.metadata()
	return nil
}

// constrain returns the metadata with the constraints that it lacks.
func (d definition) constrain(meta *deltalog.Metadata) (*deltalog.Metadata, error) {
	for _, check := range d.checks {
		if _, has := meta.Configuration[check.constraintKey()]; has {
			continue
		}
		schema, err := meta.Schema()
		if err == nil {
			_, err = check.compileStorable("--check", schema)
		}
		if err == nil {
			meta, err = meta.WithProperties(map[string]string{check.constraintKey(): check.stored(schema)})
		}
		if err != nil {
			return nil, err
		}
	}
	return meta, nil
}

func (l *Loader) addConstraint(ctx context.Context, check namedExpression, schema *arrow.Schema) error {
	meta := l.metadata()
	if stored, has := meta.Configuration[check.constraintKey()]; has && check.isStoredAs(stored, schema) {
		return nil
	} else if has {
		return fmt.Errorf("--check %s: the table has a constraint of that name already (%s); use another name", check.name, stored)
	}
	constrained, err := definition{checks: []namedExpression{check}}.constrain(meta)
	if err != nil {
		return err
	}
	// The files that have passed are remembered, so that steady writers cannot keep the constraint out.
	passed := map[string]bool{}
	checkRows := func([]*deltalog.Entry) (bool, error) {
		return true, l.snapshot().WithPartitionTimeZoneOf(meta).CheckRows(ctx, check.name, check.text, passed)
	}
	if _, err := checkRows(nil); err != nil {
		return err
	}
	if l.options.DryRun {
		l.rehearsed = constrained
		return nil
	}
	return l.commit(ctx, change{basis: l.basis(), survives: checkRows, Commit: deltalog.Commit{
		Operation: "ADD CONSTRAINT", Parameters: map[string]string{"name": check.name, "expr": check.text}, Metadata: constrained,
	}})
}
