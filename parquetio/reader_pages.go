package parquetio

import (
	"errors"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// pagePadding is the capacity behind a page, which lets decoders read whole blocks.
const pagePadding = 128

// pageSource reads the pages of a column chunk into buffers that it keeps for the next chunk.
type pageSource struct {
	limits     *scanLimits
	file       io.ReaderAt
	decompress decompressor // nil if the chunk is uncompressed
	// window holds the bytes that end at the offset next. A read fetches up to readAhead bytes, but not beyond chunkEnd.
	buffer, window       []byte
	next, size, chunkEnd int64
	readAhead            int
	// isBuffered is false while the window is a part of the caller's Held data.
	isBuffered bool

	thrift  thrift.BytesReader
	decoder *thrift.Decoder
	header  format.PageHeader
	content []byte
}

// openPages sets p to the start of a column chunk.
func (s *fileScan) openPages(p *pageSource, column *parsedColumnChunk) error {
	codec := column.Metadata.Codec
	p.decompress = decompressors[codec]
	switch {
	case column.CryptoMetadata.Valid:
		return newUnsupportedError("encryption")
	case column.FilePath != "":
		return newUnsupportedError("a column chunk in another file")
	case p.decompress == nil && codec != format.Uncompressed:
		return newUnsupportedError("compression codec %d (%s)", codec, codec)
	}
	start, end := column.Metadata.getByteRange()
	p.limits, p.file, p.size, p.readAhead = &s.limits, s.source, s.size, s.readAhead
	p.window, p.next, p.chunkEnd, p.isBuffered = nil, start, end, false
	if held, heldEnd := s.held, s.held.Offset+int64(len(s.held.Data)); start >= held.Offset && start < heldEnd {
		p.window, p.next = held.Data[start-held.Offset:], heldEnd
	}
	return nil
}

// fillWindow makes the window at least count bytes long, or as long as the file allows.
// It may read beyond chunkEnd, since old versions of parquet-java understate a chunk's size.
func (p *pageSource) fillWindow(count int) error {
	buffered := len(p.window)
	if buffered >= count {
		return nil
	}
	more := int(min(max(int64(count-buffered), min(int64(p.readAhead), p.chunkEnd-p.next)), p.size-p.next))
	if more <= 0 {
		return errMissingRows
	}
	p.buffer = append(reserve(p.buffer[:0], buffered+more+pagePadding), p.window...)[:buffered+more]
	if err := readFullAt(p.file, p.buffer[buffered:], p.next); err != nil {
		return err
	}
	p.window, p.next, p.isBuffered = p.buffer, p.next+int64(more), true
	return nil
}

func (p *pageSource) readHeader() error {
	if p.decoder == nil {
		p.thrift = new(thrift.CompactProtocol).NewReaderFromBytes(nil)
		p.decoder = thrift.NewDecoder(p.thrift)
	}
	defer p.thrift.ResetBytes(nil)
	for count := 1; ; count = min(2*len(p.window)+64, maxHeaderBytes) {
		if err := p.fillWindow(count); err != nil {
			return err
		}
		p.thrift.ResetBytes(p.window)
		p.header = format.PageHeader{}
		err := p.decoder.Decode(&p.header)
		switch isTruncated := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF); {
		case err == nil:
			p.window = p.window[p.thrift.BytesRead():]
			return nil
		case len(p.window) < maxHeaderBytes:
		case isTruncated && p.next < p.chunkEnd: // the statistics in a valid header may hold whole values
			return &LimitError{"a page header", maxHeaderBytes}
		default:
			return errMalformedPage
		}
	}
}

// readStoredPage returns the page whose header has just been read, before decompression.
func (p *pageSource) readStoredPage() ([]byte, error) {
	storedSize, size := int(p.header.CompressedPageSize), int(p.header.UncompressedPageSize)
	if storedSize < 0 || size < 0 {
		return nil, errMalformedPage
	}
	if int64(storedSize-len(p.window)) > p.size-p.next {
		return nil, errMissingRows
	}
	if err := p.limits.admitPage(storedSize, size, p.decompress != nil); err != nil {
		return nil, err
	}
	if err := p.fillWindow(storedSize); err != nil {
		return nil, err
	}
	page := p.window[:storedSize]
	p.window = p.window[storedSize:]
	if p.header.CRC != 0 && uint32(p.header.CRC) != crc32.ChecksumIEEE(page) {
		return nil, newCorruptionError("a page does not match its checksum")
	}
	return page, nil
}

// readPage sets header and content to those of the next page.
func (p *pageSource) readPage() error {
	if err := p.readHeader(); err != nil {
		return err
	}
	page, err := p.readStoredPage()
	if err != nil {
		return err
	}
	if len(page) > largeValueBytes && len(p.window) == 0 && p.isBuffered {
		p.buffer, p.window = nil, nil // a large buffer is not kept for the next page
		if p.decompress == nil && len(page) == int(p.header.UncompressedPageSize) {
			p.content = page
			return nil
		}
	}
	// The levels of a version 2 page are never compressed.
	size, v2 := int(p.header.UncompressedPageSize), &p.header.DataPageHeaderV2.V
	rawSize := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
	if p.decompress == nil || v2.IsCompressed.Valid && !v2.IsCompressed.V {
		rawSize = size
	}
	if rawSize < 0 || rawSize > min(size, len(page)) {
		return errMalformedPage
	}
	if cap(p.content) < size+pagePadding && size > largeValueBytes {
		p.content = nil // so that the collector can free it first, and reserve does not round up
	}
	p.content = append(reserve(p.content[:0], size+pagePadding), page[:rawSize]...)[:size]
	if rawSize == size {
		return nil
	}
	if size > largePageBytes {
		return decompressInBackground(p.limits.ctx, p.decompress, p.content[rawSize:], page[rawSize:])
	}
	return p.decompress(p.limits.ctx, p.content[rawSize:], page[rawSize:])
}
