package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type form uint8

const (
	formCall     form = iota // a function, by its name
	formOperator             // anything else with operands, by its symbol or keywords
	formColumn
	formNumber
	formString
	formCast
)

// syntax is a parsed expression, before names and types are known.
type syntax struct {
	form   form
	name   string // of a function or operator, in lower case; or as written
	offset int
	args   []*syntax
	path   []string // of a column
	value  string   // of a literal
	target sqlType  // of a cast

	dataFusion bool // written as a call that Spark lacks
}

// isClock reports whether a bare name is a function, unless the schema has such a column.
func (s *syntax) isClock() bool {
	return strings.EqualFold(s.name, "current_date") || strings.EqualFold(s.name, "current_timestamp")
}

// parser descends Spark's grammar. After its first error it sees only the end of the text.
type parser struct {
	tokens  []token
	nesting int
	err     *Error
}

func parse(text string) (*syntax, error) {
	if len(text) > maxTextBytes {
		return nil, &Error{TooComplex, text[:20], 0, fmt.Sprintf("an expression may have at most %d bytes", maxTextBytes)}
	}
	if !utf8.ValidString(text) {
		return nil, &Error{Syntax, text, 0, "the text is not valid UTF-8"}
	}
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	tree := p.expression()
	if p.peek().kind != tokenEnd {
		p.expected("a supported operator or the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return tree, nil
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEnd {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) fail(kind ErrorKind, at token, reason string) {
	if p.err == nil {
		p.err = &Error{kind, at.text, at.offset, reason}
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

func (p *parser) expected(what string) {
	if p.peek().kind == tokenEnd {
		what += ", but the expression ends"
	}
	p.fail(Syntax, p.peek(), "expected "+what)
}

func (p *parser) sees(symbols ...string) bool {
	return p.peek().kind == tokenSymbol && slices.Contains(symbols, p.peek().value)
}

func (p *parser) accept(symbols ...string) bool {
	return p.sees(symbols...) && p.next().kind == tokenSymbol
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.expected(strings.ToUpper(symbol))
	}
}

func operator(name string, at token, args ...*syntax) *syntax {
	return &syntax{form: formOperator, name: name, offset: at.offset, args: args}
}

// nested guards every recursion of the parser.
func (p *parser) nested(rule func() *syntax) *syntax {
	if p.nesting++; p.nesting > maxNesting {
		p.fail(TooComplex, p.peek(), fmt.Sprintf("an expression may nest at most %d deep", maxNesting))
		return &syntax{}
	}
	defer func() { p.nesting-- }()
	return rule()
}

// chain parses operands joined by operators that bind to the left.
func (p *parser) chain(operand func() *syntax, symbols ...string) *syntax {
	left := operand()
	for p.sees(symbols...) {
		t := p.next()
		left = operator(t.value, t, left, operand())
	}
	return left
}

func (p *parser) expression() *syntax  { return p.nested(p.disjunction) }
func (p *parser) disjunction() *syntax { return p.chain(p.conjunction, "or") }
func (p *parser) conjunction() *syntax { return p.chain(p.negation, "and") }
func (p *parser) comparison() *syntax {
	return p.chain(p.sum, "=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>")
}
func (p *parser) sum() *syntax     { return p.chain(p.product, "+", "-", "||") }
func (p *parser) product() *syntax { return p.chain(p.signed, "*", "/", "%", "div") }

func (p *parser) negation() *syntax {
	if p.sees("not", "!") {
		t := p.next()
		return operator("not", t, p.nested(p.negation))
	}
	return p.predicate()
}

func (p *parser) predicate() *syntax {
	left := p.comparison()
	is := p.accept("is")
	negated := p.accept("not")
	t := p.peek()
	test := operator(t.value, t, left)
	switch {
	case is && p.accept("null", "true", "false", "unknown"):
		test.name = "is " + t.value
	case is && p.accept("distinct"):
		p.expect("from")
		test, negated = operator("<=>", t, left, p.comparison()), !negated
	case is:
		p.expected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")
	case p.accept("between"):
		test.args = append(test.args, p.comparison())
		p.expect("and")
		test.args = append(test.args, p.comparison())
	case p.accept("in"):
		p.expect("(")
		test.args = append(test.args, p.list()...)
		p.expect(")")
	case p.accept("like", "ilike"):
		test.args = append(test.args, p.comparison())
		if p.accept("escape") {
			test.args = append(test.args, p.primary())
		}
	case p.accept("rlike", "regexp"):
		test = operator("rlike", t, left, p.comparison())
	case negated:
		p.expected("IN, BETWEEN, LIKE, ILIKE or RLIKE")
	default:
		return left
	}
	if negated {
		return operator("not", t, test)
	}
	return test
}

func (p *parser) list() []*syntax {
	items := []*syntax{p.expression()}
	for p.accept(",") {
		items = append(items, p.expression())
	}
	return items
}

func (p *parser) signed() *syntax {
	// A minus sign belongs to the number after it, which decides the type of -2147483648.
	if p.sees("+") || p.sees("-") && p.tokens[1].kind != tokenNumber {
		t := p.next()
		return operator("unary "+t.value, t, p.nested(p.signed))
	}
	value := p.primary()
	for p.sees("::") {
		t := p.next()
		value = cast(t, value, p.typeName())
	}
	return value
}

func cast(at token, value *syntax, to sqlType) *syntax {
	return &syntax{form: formCast, name: at.value, offset: at.offset, args: []*syntax{value}, target: to}
}

func (p *parser) primary() *syntax {
	t := p.peek()
	switch {
	case t.kind == tokenNumber:
		return &syntax{form: formNumber, name: t.text, offset: t.offset, value: p.next().value}
	case p.sees("-") && p.tokens[1].kind == tokenNumber:
		p.next()
		return &syntax{form: formNumber, name: "-" + p.peek().text, offset: t.offset, value: "-" + p.next().value}
	case t.kind == tokenString:
		var joined strings.Builder
		for p.peek().kind == tokenString {
			joined.WriteString(p.next().value)
		}
		return &syntax{form: formString, name: t.text, offset: t.offset, value: joined.String()}
	case p.accept("("):
		defer p.expect(")")
		return p.expression()
	case p.accept("null", "true", "false"):
		return operator(t.value, t)
	case p.accept("case"):
		return p.caseWhen(t)
	case t.kind == tokenQuotedName || t.isWord() && !p.sees("and", "or", "not", "when", "then", "else", "select"):
		return p.named(p.next())
	}
	p.expected("a value, a column or a function")
	return &syntax{}
}

// named parses what begins with the name t: a call, a typed literal or a column.
func (p *parser) named(t token) *syntax {
	literal := t.isWord() && p.peek().kind == tokenString
	switch {
	case t.isWord() && p.accept("("):
		defer p.expect(")")
		return p.call(t)
	case literal && t.value == "x":
		return operator("x", t, p.primary())
	case literal && namedKinds[t.value] >= kindDate:
		return cast(t, p.primary(), sqlType{kind: namedKinds[t.value]})
	case t.isWord() && t.value == "interval" && (literal || p.peek().kind == tokenNumber || p.seesNegativeInterval()):
		count := p.primary()
		interval := operator("interval", t, count)
		if !p.peek().isWord() {
			p.fail(Unsupported, t, "write an interval as a number and one unit, such as INTERVAL 1 DAY")
		}
		interval.value = p.next().value
		return interval
	}
	column := &syntax{form: formColumn, offset: t.offset}
	var written []string
	for {
		name := t.value
		if t.isWord() {
			name = t.text
		}
		column.path, written = append(column.path, name), append(written, t.text)
		if !p.accept(".") {
			column.name = strings.Join(written, ".")
			return column
		}
		if !p.peek().isWord() && p.peek().kind != tokenQuotedName {
			p.expected("a field name")
		}
		t = p.next()
	}
}

// seesNegativeInterval tells "interval - 1 DAY" from a subtraction from a column of that name.
func (p *parser) seesNegativeInterval() bool {
	if !p.sees("-") || p.tokens[1].kind != tokenNumber {
		return false
	}
	unit := strings.TrimSuffix(p.tokens[2].value, "s")
	return unitMicros[unit]+unitMonths[unit] > 0
}

func (p *parser) call(t token) *syntax {
	call := &syntax{form: formCall, name: t.value, offset: t.offset}
	switch {
	case t.value == "cast" || t.value == "try_cast":
		value := p.expression()
		p.expect("as")
		return cast(t, value, p.typeName())
	case t.value == "extract":
		if !p.sees("year", "quarter", "month", "week", "day", "hour", "minute") {
			p.fail(Unsupported, p.peek(), "EXTRACT supports YEAR, QUARTER, MONTH, WEEK, DAY, HOUR and MINUTE")
		}
		call.name = strings.Replace(p.next().value, "week", "weekofyear", 1)
		p.expect("from")
		call.args = []*syntax{p.expression()}
	case t.value == arrowCast || t.value == getField:
		call = p.dataFusionCall(t, p.list())
		call.dataFusion = true
	case !p.sees(")"):
		call.args = p.list()
	}
	if (t.value == "substring" || t.value == "substr") && len(call.args) == 1 && p.accept("from") {
		if call.args = append(call.args, p.expression()); p.accept("for") {
			call.args = append(call.args, p.expression())
		}
	}
	return call
}

// caseWhen gives pairs of WHEN and THEN, then the ELSE. "case of" has its subject before them.
func (p *parser) caseWhen(t token) *syntax {
	s := operator("case", t)
	if !p.sees("when") {
		s = operator("case of", t, p.expression())
	}
	for p.expect("when"); ; {
		s.args = append(s.args, p.expression())
		p.expect("then")
		if s.args = append(s.args, p.expression()); !p.accept("when") {
			break
		}
	}
	otherwise := operator("null", t)
	if p.accept("else") {
		otherwise = p.expression()
	}
	p.expect("end")
	s.args = append(s.args, otherwise)
	return s
}

func (p *parser) typeName() sqlType {
	t := p.peek()
	k, known := namedKinds[t.value]
	if !known || !t.isWord() {
		p.fail(Unsupported, t, "not a supported type")
	}
	if p.next(); k != kindDecimal {
		return sqlType{kind: k}
	}
	to := decimalType(10, 0)
	if p.accept("(") {
		if to.precision = p.digitCount(); p.accept(",") {
			to.scale = p.digitCount()
		}
		p.expect(")")
	}
	if to.precision < 1 || to.precision > maxPrecision || to.scale > to.precision {
		p.fail(Unsupported, t, "a decimal needs a precision from 1 to 38, and a scale that is no larger")
	}
	return to
}

func (p *parser) digitCount() int32 {
	n, err := strconv.ParseUint(p.peek().text, 10, 16)
	if err != nil {
		p.expected("a number of digits")
	}
	p.next()
	return int32(n)
}
