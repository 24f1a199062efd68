package expr

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// extractedParts are the functions that delta-rs knows only as an EXTRACT.
var extractedParts = map[string]string{
	"year": "YEAR", "quarter": "QUARTER", "month": "MONTH", "weekofyear": "WEEK",
	"day": "DAY", "dayofmonth": "DAY", "hour": "HOUR", "minute": "MINUTE",
}

// What delta-rs 1.8 does not know in any spelling that Portable gives.
var (
	sparkOnlyOperators = []string{"rlike", "regexp", "div"}
	sparkOnlyFunctions = strings.Fields(`add_months ceiling date date_add date_sub datediff dayofweek dayofyear endswith if
		isnotnull isnull last_day lcase len md5 mod second sha sha1 sha2 size startswith timestamp timestamp_micros
		timestamp_millis timestamp_seconds ucase weekday`)
)

// Portable respells an expression, with the same meaning, so that delta-rs can
// evaluate it too: columns as the schema spells them, and parts of times by
// EXTRACT. sparkOnly names what it still could not. Text that does not parse is returned as it is.
func Portable(text string, schema *arrow.Schema) (respelt string, sparkOnly []string) {
	tree, err := parse(text)
	if err != nil {
		return text, nil
	}
	tokens, _ := lex(text) // it has parsed
	replaced, isName := map[int]string{}, map[int]bool{}
	tree.walk(func(s *syntax) {
		if s.form != formColumn || s.dataFusion {
			return
		}
		at, fields := slices.IndexFunc(tokens, func(t token) bool { return t.offset == s.offset }), schema.Fields()
		for _, name := range s.path {
			found := matching(fields, name)
			if isName[at] = true; len(found) != 1 {
				return
			}
			if replaced[at] = found[0].Name; tokens[at].kind == tokenQuotedName {
				replaced[at] = "`" + strings.ReplaceAll(found[0].Name, "`", "``") + "`"
			}
			if nested, ok := found[0].Type.(*arrow.StructType); ok {
				fields = nested.Fields()
			}
			at += 2
		}
	})
	var out strings.Builder
	done := 0
	for i, t := range tokens {
		called := t.isWord() && tokens[i+1].text == "("
		switch part := extractedParts[t.value]; {
		case isName[i] || !t.isWord():
		case called && part != "":
			replaced[i], replaced[i+1] = "EXTRACT", "("+part+" FROM "
		case called && slices.Contains(sparkOnlyFunctions, t.value) || slices.Contains(sparkOnlyOperators, t.value):
			sparkOnly = append(sparkOnly, t.text)
		}
		if spelling, ok := replaced[i]; ok {
			out.WriteString(text[done:t.offset] + spelling)
			done = t.offset + len(t.text)
		}
	}
	return out.String() + text[done:], sparkOnly
}
