package deltalog

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// compressionByProperty maps each value of delta.parquet.compression.codec to a DataOptions.Compression.
// The protocol lets a writer use its default in place of a codec that it lacks.
var compressionByProperty = map[string]string{
	"snappy": "snappy", "zstd": "zstd", "gzip": "gzip", "none": "none", "uncompressed": "none", "lz4": "", "lz4_raw": "",
}

// getCompression returns the codec that the table's properties request, or "" for the default.
func (m *Metadata) getCompression() string {
	return compressionByProperty[strings.ToLower(m.Configuration[propCompression])]
}

func (m *Metadata) getCheckpointCodec() compress.Codec {
	switch m.getCompression() {
	case "zstd":
		return &parquet.Zstd
	case "gzip":
		return &parquet.Gzip
	case "none":
		return &parquet.Uncompressed
	}
	return &parquet.Snappy
}

// detectCompression returns the codec in the name of the largest file, or "" for the default.
func detectCompression(files []*Add) string {
	largest := slices.MaxFunc(files, func(a, b *Add) int { return cmp.Compare(a.Size, b.Size) })
	codecs := map[string]string{".zstd": "zstd", ".gzip": "gzip", ".gz": "gzip"}
	return codecs[path.Ext(strings.TrimSuffix(largest.Path, ".parquet"))]
}
