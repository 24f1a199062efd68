package parquetio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// decompressor fills out from compressed, which must decompress to exactly len(out) bytes.
type decompressor func(ctx context.Context, out, compressed []byte) error

var decompressors = map[format.CompressionCodec]decompressor{
	format.Snappy: decompressSnappy,
	format.Gzip:   decompressGzip,
	format.Brotli: decompressBrotli,
	format.Zstd:   decompressZstd,
	format.Lz4:    decompressLegacyLZ4,
	format.Lz4Raw: decompressRawLZ4,
}

// decompressInBackground returns as soon as ctx is cancelled, although the block codecs cannot be interrupted.
// The goroutine may then still write to out, so out must exceed largePageBytes, which keeps it out of the pools.
func decompressInBackground(ctx context.Context, decompress decompressor, out, compressed []byte) error {
	result := make(chan error, 1)
	go func() {
		var err error
		defer func() { result <- err }()
		defer recoverPanic(&err)
		err = decompress(ctx, out, compressed)
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checkDecompression converts the result of a codec to an error of this package.
func checkDecompression(actualSize, expectedSize int, err error) error {
	switch {
	case err != nil:
		return newCorruptionError("a page does not decompress: %v", err)
	case actualSize != expectedSize:
		return newCorruptionError("a page decompresses to %d bytes, and its header has %d", actualSize, expectedSize)
	}
	return nil
}

func decompressSnappy(_ context.Context, out, compressed []byte) error {
	if unsnappy(out, compressed) {
		return nil
	}
	size, err := snappy.DecodedLen(compressed)
	if err == nil && size == len(out) {
		// snappy.Decode would accept some corrupt blocks as S2.
		_, err = snappy.DecodeStrict(out, compressed)
	}
	return checkDecompression(size, len(out), err)
}

// getZstdDecoder returns a decoder that never grows its output buffer.
var getZstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	// DecodeAll uses the output as its window, so the window size of a frame costs no memory.
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(1<<41))
})

func decompressZstd(_ context.Context, out, compressed []byte) error {
	decoder, err := getZstdDecoder()
	if err != nil {
		return err
	}
	result, err := decoder.DecodeAll(compressed, out[:0])
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrUnknownDictionary) {
		return newUnsupportedError("a ZSTD frame: %v", err)
	}
	if len(result) > 0 && &result[0] != &out[0] {
		copy(out, result)
	}
	return checkDecompression(len(result), len(out), err)
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func decompressGzip(ctx context.Context, out, compressed []byte) error {
	reader, input := gzipReaders.Get().(*gzip.Reader), bytes.NewReader(compressed)
	defer gzipReaders.Put(reader)
	defer input.Reset(nil) // the pool must not retain the page
	err := reader.Reset(input)
	if errors.Is(err, gzip.ErrHeader) && len(compressed) > 1 && compressed[0]&0x0F == 8 && binary.BigEndian.Uint16(compressed)%31 == 0 {
		return newUnsupportedError("a GZIP page with a zlib header")
	}
	if err != nil {
		return checkDecompression(0, len(out), err)
	}
	return readDecompressed(ctx, out, reader)
}

func decompressBrotli(ctx context.Context, out, compressed []byte) error {
	return readDecompressed(ctx, out, brotli.NewReader(bytes.NewReader(compressed)))
}

// readDecompressed checks ctx between reads, since the streaming codecs need seconds for a large page.
func readDecompressed(ctx context.Context, out []byte, stream io.Reader) error {
	for part := range slices.Chunk(out, 1<<20) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := io.ReadFull(stream, part); err != nil {
			return checkDecompression(0, len(out), err)
		}
	}
	// Reading to the end verifies the stream's checksum.
	extra, err := io.Copy(io.Discard, io.LimitReader(stream, 1))
	return checkDecompression(len(out)+int(extra), len(out), err)
}

func decompressRawLZ4(_ context.Context, out, compressed []byte) error {
	size, err := lz4.UncompressBlock(compressed, slices.Clip(out))
	return checkDecompression(size, len(out), err)
}

// decompressLegacyLZ4 accepts each format that writers have stored under the deprecated codec LZ4:
// Hadoop's blocks (parquet-java and Spark), a raw block (parquet-cpp), and an LZ4 frame (parquet-rs).
func decompressLegacyLZ4(ctx context.Context, out, compressed []byte) error {
	const frameMagic = "\x04\x22\x4d\x18"
	switch {
	case decompressHadoopLZ4(out, compressed):
		return nil
	case bytes.HasPrefix(compressed, []byte(frameMagic)):
		return readDecompressed(ctx, out, lz4.NewReader(bytes.NewReader(compressed)))
	}
	return decompressRawLZ4(ctx, out, compressed)
}

// decompressHadoopLZ4 reports whether compressed is a series of Hadoop blocks that fills out. A block is its
// big-endian uncompressed size, followed by one or more raw LZ4 blocks, each after its big-endian compressed size.
func decompressHadoopLZ4(out, compressed []byte) bool {
	for blockRemaining := 0; len(compressed) > 0; {
		if len(compressed) < 4 {
			return false
		}
		size := int(binary.BigEndian.Uint32(compressed))
		compressed = compressed[4:]
		if blockRemaining == 0 {
			blockRemaining = size
			continue
		}
		if size > len(compressed) || blockRemaining > len(out) {
			return false
		}
		written, err := lz4.UncompressBlock(compressed[:size], out[:blockRemaining:blockRemaining])
		if err != nil {
			return false
		}
		out, compressed, blockRemaining = out[written:], compressed[size:], blockRemaining-written
	}
	return len(out) == 0
}
