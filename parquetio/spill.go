package parquetio

import (
	"fmt"
	"os"
	"sync"
)

// spillFile is the one scratch file of a writer, made when first needed.
type spillFile struct {
	mu     sync.Mutex
	file   *os.File
	size   int64
	linked bool // the system would not remove the file while it is open
	closed bool
}

// extent is a run of one partition's packed rows in the scratch file.
type extent struct {
	offset int64
	size   int
}

func (f *spillFile) append(data []byte) (offset int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return 0, ErrEnded
	}
	if f.file == nil {
		if f.file, err = os.CreateTemp("", "deltaload-"); err != nil {
			return 0, spillError(err)
		}
		f.linked = os.Remove(f.file.Name()) != nil
	}
	offset = f.size
	f.size += int64(len(data))
	_, err = f.file.Write(data)
	return offset, spillError(err)
}

func (f *spillFile) read(data []byte, offset int64) error {
	_, err := f.file.ReadAt(data, offset)
	return spillError(err)
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("scratch file for partitioned rows: %w; set TMPDIR to a writable folder with room for the batch", err)
}

func (f *spillFile) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil && !f.closed {
		_ = f.file.Close()
		if f.linked {
			_ = os.Remove(f.file.Name())
		}
	}
	f.closed = true
}

// spiller joins the rows of many partitions into large writes.
type spiller struct {
	file    *spillFile
	buffer  []byte
	owners  []*partition
	extents []extent // of each owner, within buffer
}

func (s *spiller) add(p *partition, data []byte, starts []uint32) error {
	for len(starts) > 0 {
		begin := len(s.buffer)
		for len(starts) > 0 && len(s.buffer) < extentBytes {
			// The rows are scattered. Fetching many lengths first lets their cache misses overlap.
			var lengths [32]int
			rows := starts[:min(len(starts), len(lengths))]
			for i, start := range rows {
				lengths[i] = packedLength(data[start:])
			}
			for i, start := range rows {
				s.buffer = append(s.buffer, data[start:][:lengths[i]]...)
			}
			starts = starts[len(rows):]
		}
		s.owners, s.extents = append(s.owners, p), append(s.extents, extent{int64(begin), len(s.buffer) - begin})
		if len(s.buffer) >= extentBytes {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spiller) flush() error {
	if len(s.buffer) == 0 {
		return nil
	}
	offset, err := s.file.append(s.buffer)
	if err != nil {
		return err
	}
	for i, p := range s.owners {
		p.mu.Lock()
		p.spilled = append(p.spilled, extent{offset + s.extents[i].offset, s.extents[i].size})
		p.mu.Unlock()
	}
	s.buffer, s.owners, s.extents = s.buffer[:0], s.owners[:0], s.extents[:0]
	return nil
}
