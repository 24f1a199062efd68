package expr

import (
	"fmt"
	"slices"
	"strings"
)

// delta-rs stores expressions in DataFusion's spelling, some of which Spark rejects or reads differently.
const (
	arrowCast = "arrow_cast"
	getField  = "get_field"
)

var arrowKinds = map[string]kind{
	"Boolean": kindBool, "Int8": kindByte, "Int16": kindShort, "Int32": kindInt, "Int64": kindLong,
	"Float32": kindFloat, "Float64": kindDouble, "Utf8": kindString, "Utf8View": kindString, "LargeUtf8": kindString,
	"Date32": kindDate, "Timestamp(Microsecond, None)": kindNTZ, "Timestamp(µs)": kindNTZ,
	`Timestamp(Microsecond, Some("UTC"))`: kindTimestamp, `Timestamp(µs, "UTC")`: kindTimestamp,
}

func (s *syntax) doubleQuoted() bool { return s.form == formString && s.name[0] == '"' }

// dataFusionCall turns arrow_cast(value, 'Type') into a cast, and get_field(column, 'name') into a column.
func (p *parser) dataFusionCall(t token, args []*syntax) *syntax {
	if len(args) == 2 && args[1].form == formString {
		subject, name := args[0], args[1].value
		to := sqlType{kind: arrowKinds[name]}
		if _, err := fmt.Sscanf(name, "Decimal128(%d, %d)", &to.precision, &to.scale); err == nil {
			to.kind = kindDecimal
		}
		switch {
		case t.value == arrowCast && to.kind != kindNull && typeOf(to.arrow()) == to:
			return cast(t, subject, to)
		case t.value == getField && subject.form == formColumn:
			return &syntax{form: formColumn, name: t.text, offset: t.offset, path: append(subject.path, name)}
		case t.value == getField && subject.doubleQuoted():
			return &syntax{form: formColumn, name: t.text, offset: t.offset, path: []string{subject.value, name}}
		}
	}
	p.fail(Unsupported, t, "not supported with these arguments")
	return &syntax{}
}

// spelling gathers the signs of which engine wrote an expression.
type spelling struct {
	deltaRS bool    // something that only delta-rs writes
	spark   *syntax // a text that delta-rs would read differently
}

const ambiguousQuotes = "Spark and delta-rs read this differently; put text in 'quotes' and names in `backquotes`"

// text binds a string literal, or the column that delta-rs means by it.
func (b *binder) text(s *syntax) *node {
	found := matching(b.fields, s.value)
	if !s.doubleQuoted() || len(found) == 0 {
		if s.doubleQuoted() || strings.Count(s.name, `\`) != strings.Count(s.value, `\`) {
			b.spelling.spark = s
		}
		return constant(stringType, s.value)
	}
	// delta-rs keeps a name's case, and quotes it only if it must.
	if found[0].Name != s.value || !isDigit(s.value, 0) && strings.Trim(s.value, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return b.fail(Unsupported, ambiguousQuotes)
	}
	b.spelling.deltaRS = true
	return b.column(&syntax{path: []string{s.value}})
}

// refuseAmbiguous refuses the likes of kind = "Amount", which makes sense both as text and as a column.
func (b *binder) refuseAmbiguous(list []*syntax, nodes []*node) {
	quoted := slices.IndexFunc(list, (*syntax).doubleQuoted)
	if quoted < 0 || nodes[quoted].constant != nil {
		return
	}
	for i, n := range nodes {
		if n.typ == stringType && n.constant == nil && !list[i].doubleQuoted() {
			b.spelling.spark = list[quoted]
		}
	}
}

// refuseMixed refuses an expression that is partly in each engine's spelling.
func (b *binder) refuseMixed() {
	if b.spelling.deltaRS && b.spelling.spark != nil {
		b.at = b.spelling.spark
		b.fail(Unsupported, ambiguousQuotes)
	}
}
