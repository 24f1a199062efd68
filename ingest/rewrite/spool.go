package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// spool keeps batches: the first in memory, and the rest in a scratch file.
type spool struct {
	mutex sync.Mutex
	room  int64 // in memory
	file  *os.File
	end   int64
}

// piece is a spooled batch.
type piece struct {
	schema       *arrow.Schema
	held         []byte // nil if it is in the file
	offset, size int64
}

var spoolBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (s *spool) put(batch arrow.RecordBatch) (piece, error) {
	encoded := spoolBuffers.Get().(*bytes.Buffer)
	defer spoolBuffers.Put(encoded)
	encoded.Reset()
	writer, err := ipc.NewFileWriter(encoded, ipc.WithSchema(batch.Schema()))
	if err == nil {
		err = errors.Join(writer.Write(batch), writer.Close())
	}
	if err != nil {
		return piece{}, err
	}
	p := piece{schema: batch.Schema(), size: int64(encoded.Len())}
	file, err := s.place(&p)
	if file != nil {
		_, err = file.WriteAt(encoded.Bytes(), p.offset)
	} else {
		p.held = bytes.Clone(encoded.Bytes())
	}
	if err != nil {
		return piece{}, scratchError(err)
	}
	return p, nil
}

// place makes room for a piece, and returns the file if that is where it goes.
func (s *spool) place(p *piece) (_ *os.File, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if p.size <= s.room {
		s.room -= p.size
		return nil, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "deltaload-"); err != nil {
			return nil, err
		}
		_ = os.Remove(s.file.Name()) // so that a crash leaves nothing, where the system allows
	}
	p.offset, s.end = s.end, s.end+p.size
	return s.file, nil
}

// get returns a batch that is valid until buffer is used again.
func (s *spool) get(p piece, buffer *[]byte) (arrow.RecordBatch, error) {
	encoded := p.held
	if encoded == nil {
		*buffer = slices.Grow((*buffer)[:0], int(p.size))
		encoded = (*buffer)[:p.size]
		if _, err := s.file.ReadAt(encoded, p.offset); err != nil {
			return nil, scratchError(err)
		}
	}
	reader, err := ipc.NewMappedFileReader(encoded)
	if err != nil {
		return nil, scratchError(err)
	}
	batch, err := reader.RecordBatchAt(0)
	if err != nil {
		return nil, scratchError(err)
	}
	return array.NewRecordBatch(p.schema, batch.Columns(), batch.NumRows()), nil
}

func (s *spool) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}

func scratchError(err error) error {
	return fmt.Errorf("scratch file for a merge: %w; set TMPDIR to a writable folder with room for twice the batch", err)
}
