package parquetio

import "slices"

const (
	// stagePieceRows keeps the rows being packed or unpacked in the cache.
	stagePieceRows = 256
	extentBytes    = 256 << 10
)

// stage holds a lane's packed rows, of any partitions.
type stage struct {
	data []byte
	rows []stagedRow
	// After sort, order has the rows' starts by partition, and ends where each partition ends in it.
	order []uint32
	ends  []int
	// unpacked has the buffers that rows are unpacked into, by leaf.
	unpacked []cells
	warmth   byte // keeps the compiler from dropping the reads that fill the cache
}

type stagedRow struct {
	start     uint32
	partition int32
}

func (s *stage) sort() {
	s.ends = s.ends[:0]
	for _, row := range s.rows {
		for int(row.partition) >= len(s.ends) {
			s.ends = append(s.ends, 0)
		}
		s.ends[row.partition]++
	}
	start := 0
	for id, count := range s.ends {
		s.ends[id], start = start, start+count
	}
	s.order = reserve(s.order[:0], len(s.rows))[:len(s.rows)]
	for _, row := range s.rows {
		s.order[s.ends[row.partition]] = row.start
		s.ends[row.partition]++
	}
}

// rowsOf returns where a partition's rows start in a sorted stage.
func (s *stage) rowsOf(id int) []uint32 {
	switch {
	case id >= len(s.ends):
		return nil
	case id == 0:
		return s.order[:s.ends[0]]
	}
	return s.order[s.ends[id-1]:s.ends[id]]
}

// stageCells packs s.cells into the stage.
func (s *workspace) stageCells(partitions []int32) error {
	st, leaves, budget := &s.stage, s.writer.layout.leaves, s.writer.stageBytes
	cursors := allocate[int](&s.scratch, len(partitions))
	clear(cursors)
	for i, l := range leaves {
		measure(l, &s.cells[i], cursors)
	}
	size := lengthBytes * len(cursors)
	for _, length := range cursors {
		size += length
	}
	const indexBytes = 12 // for each row, in rows and order
	if len(st.data)+size+indexBytes*len(st.rows) > budget {
		if err := s.drainStage(); err != nil {
			return err
		}
	}
	at := len(st.data)
	if at+size > max(cap(st.data), 1<<20) {
		st.data = reserve(st.data, max(budget-at, size))
	}
	st.data, st.rows = reserve(st.data, size)[:at+size], reserve(st.rows, len(cursors))
	for row, length := range cursors {
		length += lengthBytes
		st.rows = append(st.rows, stagedRow{uint32(at), partitions[row]})
		putPackedLength(st.data[at:], length)
		cursors[row], at = at+lengthBytes, at+length
	}
	for i, l := range leaves {
		pack(l, &s.cells[i], st.data, cursors)
	}
	return nil
}

// drainStage makes row groups of the stage's large partitions, while files may
// be opened. The other rows are spilled: their row groups would be tiny now.
func (s *workspace) drainStage() error {
	st, w := &s.stage, s.writer
	st.sort()
	spill := spiller{file: &w.spill, buffer: s.spilled[:0]}
	for id := range st.ends {
		rows := st.rowsOf(id)
		if len(rows) == 0 {
			continue
		}
		p := w.partition(id)
		if len(rows) < len(st.rows)/(2*maxEarlyFiles) || !w.openEarly(p) {
			if err := spill.add(p, st.data, rows); err != nil {
				return err
			}
			continue
		}
		if err := s.encodePacked(p, st.data, rows); err != nil {
			return err
		}
		if err := s.finishGroup(p); err != nil {
			return err
		}
	}
	st.data, st.rows, s.spilled = st.data[:0], st.rows[:0], spill.buffer
	return spill.flush()
}

// openEarly reports whether p may have an open file before Close.
func (w *Writer) openEarly(p *partition) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.early = p.early || (w.earlyFiles.Load() < maxEarlyFiles && w.earlyFiles.Add(1) <= maxEarlyFiles)
	return p.early
}

// encodePacked adds the packed rows at starts to the row group.
func (s *workspace) encodePacked(p *partition, data []byte, starts []uint32) error {
	leaves := s.writer.layout.leaves
	if s.stage.unpacked == nil {
		s.stage.unpacked = make([]cells, len(leaves))
	}
	var cursors [stagePieceRows]int
	for len(starts) > 0 {
		rows := 0
		for size := 0; rows < min(len(starts), len(cursors)) && size < min(pieceBytes, s.writer.groupBytes); rows++ {
			cursors[rows] = int(starts[rows]) + lengthBytes
			size += packedLength(data[starts[rows]:])
		}
		// Fetched here, the rows come from memory many at a time.
		for _, start := range starts[:rows] {
			for line := range 3 {
				s.stage.warmth += data[min(int(start)+64*(line+1), len(data)-1)]
			}
		}
		for i, l := range leaves {
			unpack(l, &s.stage.unpacked[i], data, cursors[:rows])
		}
		if err := s.encodeCells(p, s.stage.unpacked, rows); err != nil {
			return err
		}
		starts = starts[rows:]
	}
	return nil
}

// finishPartition writes the partition's spilled and staged rows, and ends its file.
func (s *workspace) finishPartition(p *partition, stages []*stage) error {
	var starts []uint32
	for _, e := range p.spilled {
		s.spilled = slices.Grow(s.spilled[:0], e.size)[:e.size]
		if err := s.writer.spill.read(s.spilled, e.offset); err != nil {
			return err
		}
		starts = starts[:0]
		for at := 0; at < e.size; at += packedLength(s.spilled[at:]) {
			starts = append(starts, uint32(at))
		}
		if err := s.encodePacked(p, s.spilled, starts); err != nil {
			return err
		}
	}
	for _, st := range stages {
		if err := s.encodePacked(p, st.data, st.rowsOf(p.id)); err != nil {
			return err
		}
	}
	if err := s.finishGroup(p); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := s.writer.check(nil); err != nil {
		return err
	}
	s.writer.endFile(p)
	return nil
}
