package deltalog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// ParseDDL reads a column list in Spark SQL's syntax, such as
// "id BIGINT NOT NULL, tags MAP<STRING, ARRAY<DATE>>". As in Spark, CHAR and
// VARCHAR become strings, with the declared type in the column's metadata.
func ParseDDL(text string) (*arrow.Schema, error) {
	p := ddlParser{text: text}
	fields, _, err := p.fields(0)
	if err == nil && !p.atEnd() {
		err = p.expected("a comma or the end")
	}
	if err != nil {
		return nil, err
	}
	return arrow.NewSchema(fields, nil), nil
}

// TypeName spells a type as ParseDDL reads it.
func TypeName(dataType arrow.DataType) string {
	if p, ok := primitiveOf(dataType); ok {
		return p.sql[0]
	}
	switch t := dataType.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case *arrow.ListType:
		return "ARRAY<" + TypeName(t.Elem()) + ">"
	case *arrow.MapType:
		return "MAP<" + TypeName(t.KeyType()) + ", " + TypeName(t.ItemType()) + ">"
	case *arrow.StructType:
		fields := make([]string, t.NumFields())
		for i, field := range t.Fields() {
			fields[i] = quoteName(field.Name) + ": " + TypeName(field.Type)
			if !field.Nullable {
				fields[i] += " NOT NULL"
			}
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	}
	return fmt.Sprint(dataType)
}

func endsWord(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func quoteName(name string) string {
	if name != "" && !strings.ContainsFunc(name, endsWord) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// ddlParser returns each type along with its spelling in Spark's catalog.
type ddlParser struct {
	text string
	pos  int
	// sawLength is set when the current column has a CHAR or VARCHAR in it.
	sawLength bool
}

// rest skips space and returns what is left.
func (p *ddlParser) rest() string {
	rest := strings.TrimLeftFunc(p.text[p.pos:], unicode.IsSpace)
	p.pos = len(p.text) - len(rest)
	return rest
}

func (p *ddlParser) atEnd() bool { return p.rest() == "" }

func (p *ddlParser) peekWord() string {
	rest := p.rest()
	if end := strings.IndexFunc(rest, endsWord); end >= 0 {
		return rest[:end]
	}
	return rest
}

// accept consumes a keyword or a punctuation mark, if it comes next.
func (p *ddlParser) accept(token string) bool {
	next := p.peekWord()
	if next == "" && !p.atEnd() {
		next = p.rest()[:1]
	}
	if !strings.EqualFold(next, token) {
		return false
	}
	p.pos += len(next)
	return true
}

func (p *ddlParser) expect(token string) error {
	if !p.accept(token) {
		return p.expected(strconv.Quote(token))
	}
	return nil
}

func (p *ddlParser) expected(what string) error {
	if p.atEnd() {
		return fmt.Errorf("expected %s, but the text ends", what)
	}
	return fmt.Errorf("expected %s at character %d, but found %.20q", what, utf8.RuneCountInString(p.text[:p.pos])+1, p.rest())
}

// quoted reads up to the closing mark. A doubled mark stands for itself.
func (p *ddlParser) quoted(mark string) (string, error) {
	var parts []string
	for {
		part, after, closed := strings.Cut(p.text[p.pos:], mark)
		if !closed {
			return "", fmt.Errorf("a %s is never closed", mark)
		}
		parts, p.pos = append(parts, part), p.pos+len(part)+1
		if !strings.HasPrefix(after, mark) {
			return strings.Join(parts, mark), nil
		}
		p.pos++
	}
}

func (p *ddlParser) name() (name string, err error) {
	if p.accept("`") {
		name, err = p.quoted("`")
	} else {
		name = p.peekWord()
		p.pos += len(name)
	}
	if err == nil && name == "" {
		err = p.expected("a column name (put unusual names in `backquotes`)")
	}
	return name, err
}

func (p *ddlParser) fields(depth int) ([]arrow.Field, string, error) {
	var fields []arrow.Field
	var spellings []string
	for more := true; more; more = p.accept(",") {
		name, err := p.name()
		if err != nil {
			return nil, "", err
		}
		field, spelling, err := p.field(name, depth)
		if err != nil {
			return nil, "", inColumn(name, err)
		}
		fields, spellings = append(fields, field), append(spellings, quoteName(name)+":"+spelling)
	}
	return fields, strings.Join(spellings, ","), checkDistinct(fields)
}

func (p *ddlParser) field(name string, depth int) (arrow.Field, string, error) {
	p.accept(":")
	dataType, spelling, err := p.dataType(depth)
	field := arrow.Field{Name: name, Type: dataType, Nullable: true}
	metadata := map[string]string{}
	if depth == 0 && p.sawLength {
		metadata[keyCharVarchar], p.sawLength = spelling, false
	}
	if err == nil && p.accept("NOT") {
		field.Nullable, err = false, p.expect("NULL")
	}
	if err == nil && p.accept("COMMENT") {
		if err = p.expect("'"); err == nil {
			metadata["comment"], err = p.quoted("'")
		}
	}
	field.Metadata = arrow.MetadataFrom(metadata)
	return field, spelling, err
}

func (p *ddlParser) dataType(depth int) (arrow.DataType, string, error) {
	if depth > maxNesting {
		return nil, "", errTooDeep
	}
	switch {
	case p.accept("DECIMAL"), p.accept("DEC"), p.accept("NUMERIC"):
		return p.decimal()
	case p.accept("VARCHAR"):
		return p.boundedString("varchar")
	case p.accept("CHAR"), p.accept("CHARACTER"):
		return p.boundedString("char")
	case p.accept("ARRAY"):
		types, spelling, err := p.typeArguments(1, depth+1)
		if err != nil {
			return nil, "", err
		}
		return listOf(types[0], true), "array<" + spelling + ">", nil
	case p.accept("MAP"):
		types, spelling, err := p.typeArguments(2, depth+1)
		if err != nil {
			return nil, "", err
		}
		return arrow.MapOf(types[0], types[1]), "map<" + spelling + ">", nil
	case p.accept("STRUCT"):
		if err := p.expect("<"); err != nil {
			return nil, "", err
		}
		fields, spelling, err := p.fields(depth + 1)
		if err != nil {
			return nil, "", err
		}
		return arrow.StructOf(fields...), "struct<" + spelling + ">", p.expect(">")
	}
	for _, candidate := range primitives {
		if slices.ContainsFunc(candidate.sql, p.accept) {
			return candidate.arrow, strings.ToLower(candidate.sql[0]), nil
		}
	}
	return nil, "", p.expected("a type such as STRING, BIGINT, DOUBLE, DECIMAL(10,2), DATE or TIMESTAMP")
}

func (p *ddlParser) typeArguments(count, depth int) ([]arrow.DataType, string, error) {
	types, spellings := make([]arrow.DataType, count), make([]string, count)
	for i, mark := range []string{"<", ","}[:count] {
		err := p.expect(mark)
		if err == nil {
			types[i], spellings[i], err = p.dataType(depth)
		}
		if err != nil {
			return nil, "", err
		}
	}
	return types, strings.Join(spellings, ","), p.expect(">")
}

// numbers reads an optional list in parentheses over the defaults in values.
func (p *ddlParser) numbers(values ...*int) error {
	if !p.accept("(") {
		return nil
	}
	for i, value := range values {
		if i > 0 && !p.accept(",") {
			break
		}
		word := p.peekWord()
		number, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			return p.expected("a number")
		}
		*value, p.pos = int(number), p.pos+len(word)
	}
	return p.expect(")")
}

func (p *ddlParser) decimal() (arrow.DataType, string, error) {
	precision, scale := 10, 0
	if err := p.numbers(&precision, &scale); err != nil {
		return nil, "", err
	}
	dataType, err := decimalOf(precision, scale)
	return dataType, fmt.Sprintf("decimal(%d,%d)", precision, scale), err
}

func (p *ddlParser) boundedString(kind string) (arrow.DataType, string, error) {
	length := -1
	if err := p.numbers(&length); err != nil {
		return nil, "", err
	}
	if length < 0 {
		return nil, "", errors.New("CHAR and VARCHAR need a length, as in VARCHAR(20); STRING has none")
	}
	p.sawLength = true
	return arrow.BinaryTypes.String, fmt.Sprintf("%s(%d)", kind, length), nil
}
