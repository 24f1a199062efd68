// Package expr evaluates a subset of Spark SQL over Arrow batches, as Spark 4 does in ANSI mode with the
// session time zone UTC. What it cannot match, it refuses. It imports nothing else of this module.
//
// Text is parsed into syntax, then bound to a schema as a graph of typed nodes, whose kernels run over a
// chunk of rows at a time. Every node is computed for every row, and a failure is a value like NULL:
// AND, OR, CASE and COALESCE drop the failures of operands that Spark would not have evaluated.
package expr

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	maxTextBytes = 64 << 10
	maxNesting   = 128
	// So that nested calls cannot exhaust memory, no text that is built may exceed maxBuiltBytes
	// when each column holds columnBytes.
	maxBuiltBytes = 128 << 10
	columnBytes   = 64
	// A chunk's vectors should stay in the processor's cache, however many nodes there are.
	maxChunkRows   = 1024
	maxChunkValues = 1 << 18
)

// ErrorKind says why an expression was refused.
type ErrorKind int

// The reasons for refusing an expression.
const (
	Syntax        ErrorKind = iota + 1 // it does not parse
	UnknownColumn                      // it names a column or field that the schema lacks
	Unsupported                        // a function, operator, type or cast outside the subset
	AlwaysFails                        // a constant part overflows, divides by zero or does not cast
	TooComplex                         // it is past a limit
)

// Error is the only error that Compile, CompileAs and Columns return.
type Error struct {
	Kind   ErrorKind
	Name   string // the token, column, function or operator at fault
	Offset int    // where that is in the text, in bytes
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%.80q at position %d: %s", e.Name, e.Offset+1, e.Reason)
}

// RowError is a row of a batch on which Spark would have failed.
type RowError struct {
	Row   int
	Cause string
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	steps     []step // operands first, the result last
	dataType  arrow.DataType
	columns   []string
	usesClock bool
	deltaRS   bool
	chunkRows int
	scratch   sync.Pool // of *[]register
}

// step is a node with the positions of its operands among the steps.
type step struct {
	*node
	operands []int
}

// register is one step's working memory during one Eval.
type register struct {
	out vector
	in  []*vector
}

// Compile checks text against schema and prepares it for evaluation.
func Compile(text string, schema *arrow.Schema) (*Expr, error) {
	return CompileAs(text, schema, nil)
}

// CompileAs is Compile for a value that is stored in a column of type want, by Spark's rules for store
// assignment. A nil want keeps the expression's own type, and a nil schema has no columns.
func CompileAs(text string, schema *arrow.Schema, want arrow.DataType) (*Expr, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	b := &binder{at: tree}
	if schema != nil {
		b.fields = schema.Fields()
	}
	root := b.bind(tree)
	switch {
	case want != nil:
		root = b.assign(root, want)
	case root.typ.kind >= kindCollection:
		b.fail(Unsupported, "the result cannot be %s", root.typ)
	default:
		want = root.typ.arrow()
	}
	b.refuseMixed()
	e := &Expr{dataType: want, columns: b.columns, usesClock: b.usesClock, deltaRS: b.spelling.deltaRS}
	e.schedule(b, root, map[*node]int{})
	if b.err != nil {
		return nil, b.err
	}
	weight := 0
	for _, s := range e.steps {
		weight += 1 + s.bytes/columnBytes
	}
	e.chunkRows = min(maxChunkRows, max(8, maxChunkValues/weight&^7))
	return e, nil
}

// Columns checks the syntax of text, and returns the top-level columns that it names, as first spelt there.
// Without a schema, what is in double quotes counts as text.
func Columns(text string) ([]string, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	var names []string
	seen := map[string]bool{}
	tree.walk(func(s *syntax) {
		if s.form == formColumn && !s.isClock() && !seen[strings.ToLower(s.path[0])] {
			seen[strings.ToLower(s.path[0])] = true
			names = append(names, s.path[0])
		}
	})
	return names, nil
}

func (s *syntax) walk(visit func(*syntax)) {
	visit(s)
	for _, arg := range s.args {
		arg.walk(visit)
	}
}

// Type returns the type of the arrays that Eval makes.
func (e *Expr) Type() arrow.DataType { return e.dataType }

// Columns returns the top-level columns that the expression reads, as the schema spells them.
func (e *Expr) Columns() []string { return slices.Clone(e.columns) }

// Deterministic reports whether the result depends on the row alone, and not on the clock.
func (e *Expr) Deterministic() bool { return !e.usesClock }

// SparkReadable reports whether Spark gives the text the same meaning. It is false for the spellings that only
// delta-rs stores, such as "Name" for a column, which must not be written into a table.
func (e *Expr) SparkReadable() bool { return !e.deltaRS }

// Eval returns the value for each row. A row that fails is null, and is listed, in row order.
// Columns are found by name, so the batch needs only those of Columns, with the types compiled against;
// a row that needs any other fails. The result shares no memory with the batch. The clock is read once.
func (e *Expr) Eval(batch arrow.RecordBatch) (arrow.Array, []RowError) {
	held := e.registers()
	defer e.scratch.Put(held)
	registers := *held
	rows := int(batch.NumRows())
	out := newResult(e.steps[len(e.steps)-1].typ, rows)
	src := source{batch: batch, now: time.Now().UnixMicro()}
	for ; src.first < rows; src.first += e.chunkRows {
		n := min(e.chunkRows, rows-src.first)
		for i, s := range e.steps {
			r := &registers[i]
			r.out.states = r.out.states[:n]
			switch {
			case s.load != nil:
				s.load(&r.out, src)
			case s.kernel != nil:
				s.kernel(&r.out, r.in)
			}
		}
		out.add(&registers[len(registers)-1].out, src.first)
	}
	return out.array(e.dataType), out.failures
}

// schedule appends the steps that compute n, a shared node only once, and returns n's position.
func (e *Expr) schedule(b *binder, n *node, placed map[*node]int) int {
	if at, ok := placed[n]; ok {
		return at
	}
	b.refuseFailed(n)
	s := step{node: n}
	for _, arg := range n.args {
		s.operands = append(s.operands, e.schedule(b, arg, placed))
	}
	placed[n] = len(e.steps)
	e.steps = append(e.steps, s)
	return placed[n]
}

func (e *Expr) registers() *[]register {
	if held, ok := e.scratch.Get().(*[]register); ok {
		return held
	}
	registers := make([]register, len(e.steps))
	for i, s := range e.steps {
		r := &registers[i]
		r.out = newVector(s.typ, e.chunkRows)
		if s.constant != nil {
			for row := range e.chunkRows {
				r.out.copyRow(row, s.constant, 0)
			}
		}
		for _, at := range s.operands {
			r.in = append(r.in, &registers[at].out)
		}
	}
	return &registers
}
