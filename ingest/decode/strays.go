package decode

// families groups the columns that files name together. It holds, for each
// column counted from 1, another of its family, or 0 for the family's head.
type families []int

func (f families) head(column int) int {
	for f[column] != 0 {
		if next := f[f[column]]; next != 0 {
			f[column] = next
		}
		column = f[column]
	}
	return column
}

func (f families) join(a, b int) {
	if a, b = f.head(a), f.head(b); a != b {
		f[b] = a
	}
}

// noteNamed records the columns that the chunk's records named.
func (w *worker) noteNamed() {
	in := w.in
	for i, b := range w.builders.Children {
		if !b.Named {
			continue
		}
		if b.Named, in.related = false, in.related || b.InTable; in.family == 0 {
			in.family = i + 1
		}
		w.families.join(in.family, i+1)
	}
}

// rejectStrays keeps a note or a manifest that lies among the data from shaping
// a new table. The table is made of the family of columns that has the most
// values, and of those that --schema names.
func (p *pass) rejectStrays() {
	var loaded []*reading
	for _, in := range p.readings {
		if in.err == nil && in.rows > 0 && in.family != 0 {
			loaded = append(loaded, in)
		}
	}
	widths, values := make([]int64, len(p.families)), make([]int64, len(p.families))
	for i := range p.root.Children {
		widths[p.families.head(i+1)]++
	}
	best := 0
	for _, in := range loaded {
		head := p.families.head(in.family)
		if extension, _ := extensionsOf(in.Name); extension != ".txt" || widths[head] > 1 { // else it is likely prose
			values[head] += in.rows * widths[head]
		}
		if best == 0 || values[head] > values[best] {
			best = head
		}
	}
	for i := range p.fixed.Children {
		if best != 0 {
			p.families.join(best, i+1)
		}
	}
	for _, in := range loaded {
		if p.families.head(in.family) != best {
			in.reject(Rejection{Cause: "shares no column with the other files of the new table", Remedy: stray.Remedy})
		}
	}
}
