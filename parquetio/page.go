package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var codecs = map[string]format.CompressionCodec{
	"": format.Snappy, "snappy": format.Snappy, "zstd": format.Zstd, "gzip": format.Gzip, "none": format.Uncompressed,
}

// pager compresses and frames pages. All columns of a lane share its buffers.
type pager struct {
	codec format.CompressionCodec
	zstd  *zstd.Encoder
	gzip  *gzip.Writer

	header  pageHeader
	thrift  *thrift.Encoder
	framing bytes.Buffer
	// prefix starts the page's content: its levels, and the width of dictionary indices.
	prefix                               []byte
	encoded, lead, compressed, shortened []byte
	recent                               *recentPlaces
	scratch                              arena
}

// addLevels appends count levels to the prefix. Without levels, all are at the maximum.
func (p *pager) addLevels(levels []byte, count int, maximum byte) (err error) {
	if maximum == 0 {
		return nil
	}
	if len(levels) == 0 {
		p.encoded = append(binary.AppendUvarint(p.encoded[:0], uint64(count)<<1), maximum)
	} else {
		encoding := rle.Encoding{BitWidth: bits.Len8(maximum)}
		p.encoded, err = encoding.EncodeLevels(p.encoded, levels)
	}
	p.prefix = append(binary.LittleEndian.AppendUint32(p.prefix, uint32(len(p.encoded))), p.encoded...)
	return err
}

// pages is a run of finished pages.
type pages struct {
	blocks
	uncompressed int64
	snappy       snappyChoice
}

// write appends the page of p.header, p.prefix and body to out.
func (p *pager) write(out *pages, body []byte, content pageContent) error {
	size := len(p.prefix) + len(body)
	lead, rest, err := p.compress(body, content, &out.snappy)
	if err != nil {
		return err
	}
	if p.thrift == nil {
		p.thrift = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&p.framing))
	}
	p.header.UncompressedSize, p.header.CompressedSize = int32(size), int32(len(lead)+len(rest))
	p.framing.Reset()
	err = p.thrift.Encode(&p.header)
	out.uncompressed += int64(p.framing.Len() + size)
	out.add(p.framing.Bytes())
	out.add(lead)
	out.add(rest)
	p.prefix = p.prefix[:0]
	return err
}

// compress returns the stored form of the prefix and body, in two parts.
func (p *pager) compress(body []byte, content pageContent, choice *snappyChoice) (lead, rest []byte, err error) {
	switch p.codec {
	case format.Snappy:
		lead, rest = p.snappy(body, content, choice)
		return lead, rest, nil
	case format.Zstd:
		if p.zstd == nil {
			p.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithEncoderConcurrency(1),
				zstd.WithWindowSize(zstdPageScale*pageBytes), zstd.WithAllLitEntropyCompression(true), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
			if err != nil {
				return nil, nil, err
			}
		}
		p.prefix = append(p.prefix, body...)
		p.compressed = p.zstd.EncodeAll(p.prefix, p.compressed[:0])
		return nil, p.compressed, nil
	case format.Gzip:
		out := bytes.NewBuffer(p.compressed[:0])
		if p.gzip == nil {
			p.gzip = gzip.NewWriter(nil)
		}
		p.gzip.Reset(out)
		p.prefix = append(p.prefix, body...)
		_, err = p.gzip.Write(p.prefix)
		err = errors.Join(err, p.gzip.Close())
		p.compressed = out.Bytes()
		return nil, p.compressed, err
	}
	return p.prefix, body, nil
}
