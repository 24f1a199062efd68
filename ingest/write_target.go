package ingest

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

func (l *Loader) decode(ctx context.Context, b *batch, items []*item) (decode.Result, error) {
	recipe, sources := b.recipe, l.sourcesOf(items, b.recipe)
	workers, release, err := l.options.Budget.take(ctx, b.bytes)
	if err != nil {
		return decode.Result{}, err
	}
	defer release()
	options := recipe.Options
	options.Workers = cmp.Or(options.Workers, workers)
	if !l.zone.isLocal() {
		options.Prefetch = parallelRequests
	}
	b.decodedItems = items
	var target decode.Target
	target = decode.Target{
		Pinned: recipe.pinned, PartitionBy: l.partitioning(recipe),
		KnownViolations: b.listKnownViolations(items),
		Reserved:        l.listReservedColumns(recipe.Mode),
		CheckSchema:     func(schema *arrow.Schema) error { return l.checkSchema(schema, b) },
		NewSink:         func(schema *arrow.Schema) (decode.Sink, error) { return l.newSink(ctx, schema, b, target.IsOptional) },
		SkipRow: func(to decode.Sink, source int, row decode.SkippedRow) error {
			return to.(*sink).skipped.write(sources[source].Name, row)
		},
	}
	if err := l.fitToTable(&target, &options, b); err != nil {
		return decode.Result{}, err
	}
	if err := l.recallTypes(ctx, b, sources, &target, options); err != nil {
		return decode.Result{}, err
	}
	return decode.Run(ctx, sources, target, options)
}

func (l *Loader) fitToTable(target *decode.Target, options *decode.Options, b *batch) (err error) {
	base := l.baseOf(b)
	if base != nil {
		if target.Schema, err = base.Schema(); err != nil {
			return err
		}
		target.PartitionBy, target.Declared = base.PartitionColumns, base.Configuration[ledger.CreatorProperty] == ""
		if target.Declared && options.NewColumns == "" {
			options.NewColumns = "reject"
		}
	}
	backlogFileCount, _ := l.Backlog()
	target.HasLaterFiles, target.Keys = target.Schema == nil && backlogFileCount > len(b.listPendingItems()), b.storedKey
	if err = l.withRules(target, base, b); err == nil && base != nil && b.recipe.Widen {
		err = withWidening(target, base, b)
	}
	if err == nil && b.recipe.Mode.merges() {
		err = l.asChanges(target, b, options.NewColumns == "" || options.NewColumns == "add")
	}
	return err
}

// baseOf returns the metadata whose columns a batch has to fit, or nil if its files decide them.
func (l *Loader) baseOf(b *batch) *deltalog.Metadata {
	if b.recipe.Mode.OverwriteSchema {
		return nil
	}
	return l.metadata()
}

func (l *Loader) partitioning(recipe *compiledRecipe) []string {
	if meta := l.metadata(); meta != nil && len(recipe.PartitionBy) == 0 {
		return meta.PartitionColumns
	}
	return recipe.PartitionBy
}

// checkSchema returns an error if the batch cannot be written with a decoded schema.
func (l *Loader) checkSchema(schema *arrow.Schema, b *batch) error {
	meta, err := l.metadataFor(l.baseOf(b), schema, b)
	if err != nil {
		return err
	}
	if b.recipe.Mode.merges() {
		spec, err := mergeSpec(meta, b.recipe)
		if err != nil {
			return err
		}
		if err := spec.Validate(meta); err != nil {
			return err
		}
	}
	return l.checkWidenings(b, meta)
}

func (l *Loader) newSink(ctx context.Context, schema *arrow.Schema, b *batch, isOptional func(name string) bool) (decode.Sink, error) {
	meta, err := l.metadataFor(l.baseOf(b), schema, b)
	if err == nil && !l.options.DryRun {
		err = l.prepareWrite(ctx)
	}
	if err != nil {
		return nil, err
	}
	s := &sink{metadata: meta, skipped: l.newSkippedRowWriter(ctx)}
	if !b.recipe.Mode.merges() {
		s.data, err = l.snapshot().Table().NewDataWriter(ctx, meta, l.dataOptions(b.recipe, l.options.DryRun))
		return s, err
	}
	spec, err := mergeSpec(meta, b.recipe)
	if b.checkOrder != nil && spec.Sequence == "" {
		spec.CheckSourceOrder = func(earlier, later int) error { return b.checkOrder(b.decodedItems[earlier], b.decodedItems[later]) }
	}
	if err == nil {
		spec.Optional = listOptionalColumns(schema, isOptional)
		s.changes, err = rewrite.NewChanges(meta, spec, l.rewriteOptions(b.recipe))
	}
	return s, err
}

func (t *table) dataOptions(recipe *compiledRecipe, dryRun bool) deltalog.DataOptions {
	options := recipe.dataOptions()
	options.Discard, options.Tags = dryRun, map[string]string{ledger.WriterTag: t.appID}
	options.StatsColumns = t.snapshot().ClusteringColumns()
	return options
}

// metadataFor evolves base to a decoded schema, or without a base makes the table's columns afresh.
func (l *Loader) metadataFor(base *deltalog.Metadata, schema *arrow.Schema, b *batch) (_ *deltalog.Metadata, err error) {
	if b.recipe.Mode.merges() {
		if schema, err = b.storedColumns(schema); err != nil {
			return nil, err
		}
	}
	if err := l.checkChangeFeedColumns(base, schema); err != nil {
		return nil, err
	}
	if base != nil {
		evolve := base.Evolve
		if b.recipe.Widen {
			evolve = base.Retype
		}
		evolved, err := evolve(schema)
		if err != nil || !b.recipe.Mode.replacesAllRows() {
			return evolved, err
		}
		return l.definition.constrain(evolved)
	}
	fresh, err := l.definition.newMetadata(schema, l.partitioning(b.recipe), l.appID)
	if err != nil || l.metadata() == nil {
		return fresh, err
	}
	return l.metadata().Reshape(fresh)
}
