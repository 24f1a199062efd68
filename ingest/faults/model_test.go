package faults

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// piece is the rows that a sender wrote at one time: a file's first, or those that it grew by.
type piece struct {
	number int
	first  *piece // of its file's content
	rows   []row
	bad    bool
	end    int64 // within the file
}

func (p *piece) String() string { return fmt.Sprintf("the piece with the row %d", p.rows[0].id) }

// content is what a file holds at one time.
type content struct {
	text   string
	pieces []*piece
}

func (c content) bad() bool {
	return slices.ContainsFunc(c.pieces, func(p *piece) bool { return p.bad })
}

// states says what has become of pieces. One that has never loaded is absent.
type states map[*piece]ledger.State

// model knows which commits are right. It takes from the ledger only what a
// commit claims to have done, and holds that against the command and the rows.
type model struct {
	options  ingest.Options
	contents map[ledger.Hash]content
	// versions holds the states after each commit.
	versions []states
	// dismissed holds the first piece of each content of which any has been unloaded.
	dismissed map[*piece]bool
}

func (m *model) version() int64 { return int64(len(m.versions)) - 1 }

func (m *model) now() states {
	if len(m.versions) == 0 {
		return nil
	}
	return m.versions[m.version()]
}

func (m *model) replaces() bool { return m.options.OnChange == ingest.OnChangeReplace }

// claims is a ledger in the model's terms.
type claims struct {
	states states
	names  map[*piece]string
}

func (m *model) claimsOf(loads []ledger.Load) (claims, error) {
	c, drafts := claims{states{}, map[*piece]string{}}, map[string]*piece{}
	precedence := []ledger.State{"", ledger.StateUnloaded, ledger.StateRolledBack, ledger.StateLoaded}
	for _, load := range loads {
		if load.Rows == 0 {
			continue // a rejection, or its dismissal
		}
		rows := 0
		for _, p := range m.contents[load.Hash].pieces {
			if p.end <= load.From {
				continue
			}
			switch rows += len(p.rows); {
			case p.bad:
				return c, fmt.Errorf("%v is bad, but was loaded", p)
			case c.states[p] == ledger.StateLoaded && load.State == ledger.StateLoaded:
				return c, fmt.Errorf("%v was loaded twice", p)
			case slices.Index(precedence, load.State) > slices.Index(precedence, c.states[p]):
				c.states[p], c.names[p] = load.State, load.Name()
			}
			if m.replaces() && load.State == ledger.StateLoaded {
				if drafts[load.Path] = cmp.Or(drafts[load.Path], p.first); drafts[load.Path] != p.first {
					return c, fmt.Errorf("two versions of %s are loaded", load.Name())
				}
			}
		}
		if int64(rows) != load.Rows {
			return c, fmt.Errorf("the load of %s counts %d rows, but its bytes have %d", load.Name(), load.Rows, rows)
		}
	}
	return c, nil
}

// rows returns what a table with these states holds.
func (m *model) rows(s states) (rows []string) {
	byKey := map[int][]row{}
	for p, state := range s {
		for i := 0; i < len(p.rows) && state == ledger.StateLoaded; i++ {
			byKey[p.rows[i].key] = append(byKey[p.rows[i].key], p.rows[i])
		}
	}
	for _, changes := range byKey {
		slices.SortFunc(changes, func(a, b row) int { return a.id - b.id })
		for i, r := range changes {
			switch mode, last := m.options.Mode.Name, i == len(changes)-1; {
			case mode == "" || last && !r.deletes:
				rows = append(rows, strconv.Itoa(r.id))
			case mode == ingest.ModeSCD2 && !r.deletes:
				rows = append(rows, fmt.Sprintf("%d-%d", r.id, changes[i+1].id))
			}
		}
	}
	return sortRows(rows)
}

// rule says whether a command's commit may give a piece its next state.
type rule func(m *model, p *piece, next claims) bool

// advance takes in a commit.
func (m *model) advance(allows rule, next claims) error {
	pieces := maps.Clone(next.states)
	maps.Copy(pieces, m.now())
	for _, p := range slices.SortedFunc(maps.Keys(pieces), func(a, b *piece) int { return a.number - b.number }) {
		if !allows(m, p, next) {
			return fmt.Errorf("%v went from %q to %q", p, m.now()[p], next.states[p])
		}
		m.dismissed[p.first] = m.dismissed[p.first] || next.states[p] == ledger.StateUnloaded
	}
	m.versions = append(m.versions, next.states)
	return nil
}

func changesNothing(m *model, p *piece, next claims) bool { return next.states[p] == m.now()[p] }

// loadsFrom is the rule of a command that loads pieces which have a state.
func loadsFrom(state ledger.State) rule {
	return func(m *model, p *piece, next claims) bool {
		if changesNothing(m, p, next) || m.now()[p] == state && next.states[p] == ledger.StateLoaded {
			return true
		}
		for newer, name := range next.names {
			switch arrives := m.now()[newer] != ledger.StateLoaded && next.states[newer] == ledger.StateLoaded; {
			case !arrives || newer.number <= p.number:
			case newer.first == p.first && m.reloads(p) && next.states[p] == ledger.StateLoaded:
				return true
			case newer.first != p.first && m.replaces() && name == next.names[p] && next.states[p] == ledger.StateUnloaded:
				return true
			}
		}
		return false
	}
}

// reloads reports whether a piece's file counts as corrected when it grows, and then loads whole.
func (m *model) reloads(p *piece) bool { return m.replaces() || m.dismissed[p.first] }

// keeps is the rule of a rollback, after which just some pieces are in the table.
func keeps(kept func(*model, *piece) bool) rule {
	return func(m *model, p *piece, next claims) bool {
		switch state := next.states[p]; {
		case m.now()[p] == "":
			return false
		case kept(m, p):
			return state == ledger.StateLoaded
		case m.reloads(p): // it may have several loads, of which only some were dismissed
			return state == ledger.StateUnloaded || state == ledger.StateRolledBack
		default:
			return state == ledger.StateRolledBack
		}
	}
}

func restoresTo(version int64) rule {
	return keeps(func(m *model, p *piece) bool {
		return version <= m.version() && m.versions[version][p] == ledger.StateLoaded
	})
}

func unloads(name string) rule {
	return func(m *model, p *piece, next claims) bool {
		separable := m.options.SourceColumn != "" && m.options.Mode.Name == ""
		if next.names[p] != name || m.now()[p] == ledger.StateLoaded && !separable {
			return changesNothing(m, p, next)
		}
		return next.states[p] == ledger.StateUnloaded
	}
}
