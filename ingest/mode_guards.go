package ingest

import (
	"context"

	"github.com/deltaload/deltaload/ingest/decode"
)

// findHollow marks the files that say nothing about the rows that they would replace, as a
// failed export does. A header without rows says that there are none; bad rows alone do not.
func (l *Loader) findHollow(ctx context.Context, b *batch) error {
	for _, it := range b.items {
		if it.result.Outcome != Loaded || it.result.Rows > 0 || !b.recipe.Mode.replaces() && it.replaces == nil {
			continue
		}
		if it.hollow = it.result.SkippedRows > 0; !it.hollow {
			// Read without a header, a header is a row. A Parquet file's footer does for one.
			options := b.recipe.Options
			options.NoHeader, options.Infer, options.OnError = true, "none", ""
			result, err := decode.Run(ctx, l.sourcesOf([]*item{it}, b.recipe), decode.Target{NewSink: newNoSink}, options)
			if err != nil {
				return err
			}
			format, _ := decode.FormatOf(it.entry.Name(), options)
			it.hollow = result.Outcomes[0].Rows == 0 && (format != "parquet" || it.entry.Size == 0)
		}
		if it.hollow {
			it.replaces, it.superseded = nil, nil
			it.result.Notes = append(it.result.Notes, "has no rows to load and is not a bare header, so it replaces nothing")
		}
	}
	return nil
}
