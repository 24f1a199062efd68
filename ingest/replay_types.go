package ingest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
)

// firstSchema returns the table's schema after the first load of a replayed batch. It is
// nil if that is not known, or if the replay reads files differently and may want other types.
func (p *replayPlanner) firstSchema(load lostLoad, recipe *compiledRecipe) (*arrow.Schema, error) {
	first, err := p.recipeAt(load.First)
	if err != nil || readingOf(first) != readingOf(recipe.Recipe) {
		return nil, err
	}
	holder, err := p.ledger.CommitAt(load.schemaAt)
	if err != nil || holder.Schema == "" {
		return nil, err
	}
	return (&deltalog.Metadata{SchemaString: holder.Schema}).Schema()
}

// readingOf spells the options that decide what a value is taken for.
func readingOf(recipe Recipe) string {
	recipe.OnError, recipe.MaxErrors, recipe.NewColumns, recipe.SourceColumn = "", 0, "", ""
	text, _ := json.Marshal(recipe.Options) // plain fields always encode
	return string(text)
}

// recallTypes gives a replay the columns that a restore took away, as its first load had them.
// Those that its files do not name stay away, so it reads the files once to see which they do.
func (l *Loader) recallTypes(ctx context.Context, b *batch, sources []decode.Source, target *decode.Target, options decode.Options) error {
	if base := l.baseOf(b); b.firstSchema == nil {
		return nil
	} else if base != nil {
		if evolved, err := base.Retype(b.firstSchema); err == nil && evolved == base {
			return nil
		}
	}
	survey := decode.Target{
		Schema: target.Schema, Pinned: target.Pinned, Declared: target.Declared, Computed: target.Computed, Defaults: target.Defaults,
		IsOptional: target.IsOptional, NewSink: newNoSink,
	}
	options.Infer, options.MaxErrors = "none", 0
	if options.OnError != "rescue" {
		options.OnError = "skip-row"
	}
	result, err := decode.Run(ctx, sources, survey, options)
	if err != nil || result.Schema == nil {
		return err
	}
	var settled []arrow.Field
	for _, schema := range []*arrow.Schema{target.Pinned, target.Schema} {
		if schema != nil {
			settled = append(settled, schema.Fields()...)
		}
	}
	first := b.firstSchema.Fields()
	known := slices.DeleteFunc(result.Schema.Fields(), func(f arrow.Field) bool {
		return columnIndex(first, f.Name) < 0 && columnIndex(settled, f.Name) < 0
	})
	target.Schema = arrow.NewSchema(recalled(known, first, settled), nil)
	return nil
}

// noSink drops all rows.
type noSink struct{}

func newNoSink(*arrow.Schema) (decode.Sink, error) { return noSink{}, nil }

func (noSink) NewLane() decode.Lane          { return noSink{} }
func (noSink) Write(arrow.RecordBatch) error { return nil }
func (noSink) Close() error                  { return nil }
func (noSink) Abort()                        {}

// recalled gives the fields that are not settled the types that they had at first, at any depth.
func recalled(fields, first, settled []arrow.Field) []arrow.Field {
	for i, field := range fields {
		at := columnIndex(first, field.Name)
		if at < 0 {
			continue
		}
		var parts []arrow.Field
		known := columnIndex(settled, field.Name)
		if known >= 0 {
			if nested, ok := settled[known].Type.(arrow.NestedType); ok {
				parts = nested.Fields()
			}
		}
		switch was, id := first[at], field.Type.ID(); {
		case id == arrow.STRUCT && was.Type.ID() == id:
			fields[i].Type = arrow.StructOf(recalled(field.Type.(arrow.NestedType).Fields(), was.Type.(arrow.NestedType).Fields(), parts)...)
		case id == arrow.LIST && was.Type.ID() == id:
			fields[i].Type = arrow.ListOfField(recalled(field.Type.(arrow.NestedType).Fields(), was.Type.(arrow.NestedType).Fields(), parts)[0])
		case known < 0:
			fields[i].Type, fields[i].Metadata = was.Type, ownMetadata(was.Metadata)
		}
	}
	return fields
}

// ownMetadata keeps what decoding has noted about a column, such as the order of day and month.
func ownMetadata(metadata arrow.Metadata) arrow.Metadata {
	own := map[string]string{}
	for key, value := range metadata.ToMap() {
		if strings.HasPrefix(key, "deltaload.") {
			own[key] = value
		}
	}
	return arrow.MetadataFrom(own)
}
