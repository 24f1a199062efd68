package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const maxPatternBytes = 1024

func (b *binder) pattern(n *node) string {
	pattern := fixed[string](b, n, stringType, "the pattern")
	if len(pattern) > maxPatternBytes {
		b.fail(TooComplex, "a pattern may have at most %d bytes", maxPatternBytes)
		return ""
	}
	return pattern
}

func (b *binder) matches(subject *node, match func(string) bool) *node {
	return b.apply(boolType, unary(func(s string) (int64, state) { return truth(match(s)), valid }), b.cast(subject, stringType))
}

func (b *binder) like(ignoreCase bool, args []*node) *node {
	subject, pattern, escape := args[0], b.pattern(args[1]), []rune{'\\'}
	if len(args) > 2 {
		if escape = []rune(b.pattern(args[2])); len(escape) != 1 {
			return b.fail(Unsupported, "the escape must be one character")
		}
	}
	if ignoreCase {
		subject, pattern = b.apply(stringType, total(lower), b.cast(subject, stringType)), lower(pattern)
	}
	// The pattern is kept both as a regular expression and as the texts between its percent signs.
	regular, pieces, plain := "", []string{""}, true
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped && r != '_' && r != '%' && r != escape[0]:
			return b.fail(Syntax, "the escape character cannot precede %q", r)
		case !escaped && r == escape[0]:
			escaped = true
		case !escaped && r == '%':
			regular, pieces = regular+".*", append(pieces, "")
		case !escaped && r == '_':
			regular, plain = regular+".", false
		default:
			regular, escaped = regular+regexp.QuoteMeta(string(r)), false
			pieces[len(pieces)-1] += string(r)
		}
	}
	if escaped {
		return b.fail(Syntax, "the pattern ends with the escape character")
	}
	if plain {
		return b.matches(subject, func(s string) bool { return hasPieces(s, pieces) })
	}
	re, err := regexp.Compile("(?s)^" + regular + "$")
	if err != nil {
		return b.fail(Unsupported, "%v", err)
	}
	return b.matches(subject, re.MatchString)
}

// hasPieces reports whether s is the pieces in order, with anything between them.
func hasPieces(s string, pieces []string) bool {
	last := len(pieces) - 1
	s, found := strings.CutPrefix(s, pieces[0])
	for i := 1; found && i < last; i++ {
		_, s, found = strings.Cut(s, pieces[i])
	}
	return found && (s == "" && last == 0 || last > 0 && strings.HasSuffix(s, pieces[last]))
}

const javaLineEnds = `\n\r\x{85}\x{2028}\x{2029}`

func (b *binder) rlike(args []*node) *node {
	pattern := b.pattern(args[1])
	// Java's $ also matches before a last line end, but never between CR and LF.
	usual, err := compileJava(pattern, `[`+javaLineEnds+`]?\z`)
	if err != nil {
		return b.fail(Unsupported, "%v", err)
	}
	afterCRLF, err := compileJava(pattern, `(?:\r\n)?\z`)
	if err != nil {
		return b.fail(Unsupported, "%v", err)
	}
	return b.matches(args[0], func(s string) bool {
		if strings.HasSuffix(s, "\r\n") {
			return afterCRLF.MatchString(s)
		}
		return usual.MatchString(s)
	})
}

// compileJava translates the part of Java's syntax whose meaning is known to carry over, with dollar for $.
func compileJava(pattern, dollar string) (*regexp.Regexp, error) {
	var out strings.Builder
	inClass, groups := false, 0
	for i := 0; i < len(pattern); i++ {
		rest, text, ok := pattern[i:], pattern[i:i+1], true
		switch c := rest[0]; {
		case c == '\\':
			if len(rest) == 1 {
				return nil, errors.New("the pattern ends with a backslash")
			}
			text, ok = javaEscape(rest[:2], inClass)
			i++
		case inClass:
			ok, inClass = c != '[' && !strings.HasPrefix(rest, "&&") && !strings.HasPrefix(rest, "--"), c != ']'
		case c == '[':
			ok, inClass = !strings.HasPrefix(rest, "[]") && !strings.HasPrefix(rest, "[^]"), true
		case c == '(':
			ok = !strings.HasPrefix(rest, "(?") || strings.HasPrefix(rest, "(?:")
			groups++
		case c == ')':
			groups--
		case c == '{':
			ok = isRepeat(rest)
		case c == '.':
			text = `[^` + javaLineEnds + `]`
		case c == '$':
			text, ok = dollar, groups == 0 && (rest == "$" || rest[1] == '|')
		}
		if !ok {
			return nil, fmt.Errorf("%q in a regular expression is not supported", prefix(rest, 4))
		}
		out.WriteString(text)
	}
	return regexp.Compile(out.String())
}

func javaEscape(escape string, inClass bool) (string, bool) {
	switch {
	case escape == `\s` && inClass: // Go's lacks the vertical tab
		return `\v\s`, true
	case escape == `\s`:
		return `[\v\s]`, true
	case escape == `\S`:
		return `[^\v\s]`, !inClass
	}
	c := rune(escape[1])
	return escape, strings.ContainsRune("dDwWtnrf_", c) || isASCII(escape) && !isWordRune(c)
}

// isRepeat reports whether s begins with {n}, {n,} or {n,m}. Go would take anything else as plain text.
func isRepeat(s string) bool {
	bounds, _, closed := strings.Cut(s[1:], "}")
	low, high, _ := strings.Cut(bounds, ",")
	isCount := func(n string) bool { return n == "0" || n != "" && n[0] != '0' && skipDigits(n, 0) == len(n) }
	return closed && isCount(low) && (high == "" || isCount(high))
}
