package expr

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// node is a typed operation. It has a constant, a load, or a kernel with its operands.
type node struct {
	typ      sqlType
	constant *vector // one row
	load     func(*vector, source)
	kernel   kernel
	args     []*node
	at       *syntax
	literal  bool // written as a number, which narrows an integer's type next to a decimal
	bytes    int  // how long a text can be: see maxBuiltBytes
}

// binder turns syntax into nodes. After its first error it runs no kernel, so what it builds may be ill-typed.
type binder struct {
	fields    []arrow.Field
	at        *syntax // what is being bound
	columns   []string
	usesClock bool
	spelling  spelling
	err       *Error
}

func (b *binder) fail(kind ErrorKind, format string, args ...any) *node {
	if b.err == nil {
		b.err = &Error{kind, b.at.name, b.at.offset, fmt.Sprintf(format, args...)}
	}
	return nullNode()
}

func (b *binder) refuseTypes(args ...*node) *node {
	var names []string
	for _, arg := range args[:min(len(args), 5)] {
		names = append(names, arg.typ.String())
	}
	return b.fail(Unsupported, "not supported for (%s); add a CAST", strings.Join(names, ", "))
}

func (b *binder) refuseFailed(n *node) {
	if n.constant != nil && n.constant.states[0].failed() {
		b.at = n.at
		b.fail(AlwaysFails, "%s", causes[n.constant.states[0]])
	}
}

func constant[T any](t sqlType, value T) *node {
	text, _ := any(value).(string)
	return &node{typ: t, bytes: len(text), constant: &vector{states: []state{valid}, data: []T{value}}}
}

func nullNode() *node {
	return &node{constant: &vector{states: []state{null}, data: []int64{0}}}
}

// apply makes a node, and computes it at once if its operands are constants.
func (b *binder) apply(t sqlType, k kernel, args ...*node) *node {
	bytes := 0
	if t == stringType || t == binaryType {
		bytes = columnBytes
		for _, arg := range args {
			bytes = max(bytes, arg.bytes)
		}
	}
	return b.applySized(t, bytes, k, args...)
}

// applySized is apply for a text that may be longer than any operand.
func (b *binder) applySized(t sqlType, bytes int, k kernel, args ...*node) *node {
	if bytes > maxBuiltBytes {
		b.fail(TooComplex, "the text that it builds could be too long")
	}
	if b.err != nil {
		return nullNode()
	}
	n := &node{typ: t, at: b.at, bytes: bytes}
	var constants []*vector
	for _, arg := range args {
		if arg.constant != nil {
			constants = append(constants, arg.constant)
		}
	}
	if len(constants) < len(args) {
		n.kernel, n.args = k, args
		return n
	}
	folded := newVector(t, 1)
	k(&folded, constants)
	n.constant = &folded
	return n
}

// fixed returns the value of an argument that must be known before any row is.
func fixed[T any](b *binder, n *node, t sqlType, what string) (value T) {
	if n = b.implicit(n, t); b.err != nil || n.constant == nil || n.constant.states[0] != valid {
		b.fail(Unsupported, "%s must be a constant, and not NULL", what)
		return value
	}
	return values[T](n.constant)[0]
}

func (b *binder) bind(s *syntax) *node {
	if b.err != nil {
		return nullNode()
	}
	defer func(outer *syntax) { b.at = outer }(b.at)
	b.at = s
	b.spelling.deltaRS = b.spelling.deltaRS || s.dataFusion
	switch s.form {
	case formColumn:
		return b.column(s)
	case formNumber:
		n := b.number(s.value)
		n.literal = true
		return n
	case formString:
		return b.text(s)
	case formCast:
		if s.name == "try_cast" {
			return b.tryCast(b.bind(s.args[0]), s.target)
		}
		return b.cast(b.bind(s.args[0]), s.target)
	case formOperator:
		return b.operator(s)
	}
	f, known := functions[s.name]
	if !known {
		return b.fail(Unsupported, "not a supported function")
	}
	if len(s.args) < f.least || len(s.args) > f.most {
		return b.fail(Unsupported, "not supported with %d argument(s)", len(s.args))
	}
	return f.build(b, b.bindAll(s.args))
}

func (b *binder) bindAll(list []*syntax) []*node {
	nodes := make([]*node, len(list))
	for i, s := range list {
		nodes[i] = b.bind(s)
	}
	b.refuseAmbiguous(list, nodes)
	return nodes
}

func (b *binder) operator(s *syntax) *node {
	if s.name == "interval" {
		return b.fail(Unsupported, "an interval can only follow a date or timestamp and + or -")
	}
	if (s.name == "+" || s.name == "-") && s.args[1].form == formOperator && s.args[1].name == "interval" {
		return b.addInterval(b.bind(s.args[0]), s.name, s.args[1])
	}
	args := b.bindAll(s.args)
	switch s.name {
	case "null":
		return nullNode()
	case "true", "false":
		return constant(boolType, truth(s.name == "true"))
	case "x":
		digits := s.args[0].value
		bytes, err := hex.DecodeString("0"[:len(digits)%2] + digits)
		if err != nil {
			return b.fail(Syntax, "expected hexadecimal digits")
		}
		return constant(binaryType, string(bytes))
	case "and", "or":
		return b.connect(s.name, args[0], args[1])
	case "not":
		return b.not(args[0])
	case "is null":
		return b.isNull(args[0])
	case "is unknown":
		return b.isNull(b.condition(args[0]))
	case "is true", "is false":
		return b.compare("<=>", b.condition(args[0]), constant(boolType, truth(s.name == "is true")))
	case "between":
		return b.connect("and", b.compare(">=", args[0], args[1]), b.compare("<=", args[0], args[2]))
	case "in":
		return b.in(args)
	case "case":
		return b.caseWhen(args)
	case "case of":
		for i := 1; i < len(args)-1; i += 2 {
			args[i] = b.compare("=", args[0], args[i])
		}
		return b.caseWhen(args[1:])
	case "like", "ilike":
		return b.like(s.name == "ilike", args)
	case "rlike":
		return b.rlike(args)
	case "||":
		return b.concat(args)
	case "unary +":
		return b.numeric(args[0])
	case "unary -":
		return b.negate(args[0], false)
	case "+", "-", "*", "/", "%", "div":
		return b.arithmetic(s.name, args[0], args[1])
	}
	return b.compare(s.name, args[0], args[1])
}

func matching(fields []arrow.Field, name string) (found []arrow.Field) {
	for _, field := range fields {
		if strings.EqualFold(field.Name, name) {
			found = append(found, field)
		}
	}
	return found
}

func (b *binder) column(s *syntax) *node {
	var path []string
	var t sqlType
	fields := b.fields
	for _, name := range s.path {
		found := matching(fields, name)
		switch {
		case len(found) == 0 && s.isClock():
			return functions[strings.ToLower(name)].build(b, nil)
		case len(found) == 0 && t.kind == kindCollection:
			return b.fail(Unsupported, "the elements of arrays and maps cannot be read")
		case len(found) == 0:
			return b.fail(UnknownColumn, "no such column or field")
		case len(found) > 1:
			return b.fail(UnknownColumn, "several columns or fields have this name")
		}
		path, t, fields = append(path, found[0].Name), typeOf(found[0].Type), nil
		if parent, ok := found[0].Type.(*arrow.StructType); ok {
			fields = parent.Fields()
		}
	}
	if !slices.Contains(b.columns, path[0]) {
		b.columns = append(b.columns, path[0])
	}
	return &node{typ: t, bytes: columnBytes, load: loadColumn(path, t)}
}

var numberSuffixes = map[string]kind{"y": kindByte, "s": kindShort, "l": kindLong, "f": kindFloat, "d": kindDouble, "bd": kindDecimal}

func (b *binder) number(text string) *node {
	digits := strings.TrimRight(text, "yslfdb")
	k, suffixed := numberSuffixes[text[len(digits):]]
	t := sqlType{kind: k}
	whole, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case !suffixed && digits != text:
	case !suffixed && err == nil && whole == int64(int32(whole)):
		return constant(intType, whole)
	case !suffixed && err == nil:
		return constant(longType, whole)
	case t.integral():
		if _, s := t.fit(whole); s == valid && err == nil {
			return constant(t, whole)
		}
	case t.floating() || !suffixed && strings.Contains(digits, "e"):
		if !suffixed {
			t = doubleType
		}
		if v, s := parseFloat(digits, t); s == valid && !math.IsInf(v, 0) {
			return constant(t, v)
		}
	default:
		n, ok := parseNumeral(digits)
		t = decimalType(int32(max(len(n.digits)-min(n.scale, 0), n.scale, 1)), int32(max(n.scale, 0)))
		if ok && t.precision <= maxPrecision {
			v, _ := n.decimal(t)
			return constant(t, v)
		}
	}
	return b.fail(Syntax, "not a number, or too large for its type")
}
