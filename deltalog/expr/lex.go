package expr

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd    tokenKind = iota
	tokenSymbol           // an operator, keyword or bare name
	tokenQuotedName
	tokenNumber
	tokenString
)

type token struct {
	kind   tokenKind
	text   string // as written
	value  string // unquoted, or for a symbol or number in lower case
	offset int
}

func (t token) isWord() bool {
	first, _ := utf8.DecodeRuneInString(t.text)
	return t.kind == tokenSymbol && isWordRune(first)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || '0' <= r && r <= '9' }

func isDigit(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

func skipDigits(s string, i int) int {
	for isDigit(s, i) {
		i++
	}
	return i
}

func skipWord(s string, i int) int {
	return len(s) - len(strings.TrimLeftFunc(s[i:], isWordRune))
}

func lex(text string) ([]token, *Error) {
	var tokens []token
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t\r\n\f\v")
		if strings.HasPrefix(rest, "--") {
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
			continue
		}
		offset := len(text) - len(rest)
		if rest == "" {
			return append(tokens, token{offset: offset}), nil
		}
		kind, length, value := scanToken(rest)
		if length == 0 {
			return nil, &Error{Syntax, rest, offset, "the quote is not closed, or holds an invalid escape"}
		}
		tokens = append(tokens, token{kind, rest[:length], value, offset})
		rest = rest[length:]
	}
}

func scanToken(s string) (kind tokenKind, length int, value string) {
	switch {
	case s[0] == '`':
		length, value = scanQuoted(s, false)
		return tokenQuotedName, length, value
	case s[0] == '\'' || s[0] == '"':
		length, value = scanQuoted(s, true)
		return tokenString, length, value
	case len(s) > 1 && (s[0] == 'r' || s[0] == 'R') && (s[1] == '\'' || s[1] == '"'):
		raw, _, closed := strings.Cut(s[2:], s[1:2])
		return tokenString, int(truth(closed)) * (len(raw) + 3), raw
	case isDigit(s, 0) || s[0] == '.' && isDigit(s, 1):
		length = skipDigits(s, 0)
		if strings.HasPrefix(s[length:], ".") {
			length = skipDigits(s, length+1)
		}
		if isDigit(s, length+2) && s[length]|0x20 == 'e' && (s[length+1] == '+' || s[length+1] == '-') {
			length += 2
		}
		length = skipWord(s, length)
		return tokenNumber, length, strings.ToLower(s[:length])
	}
	for _, operator := range []string{"<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "<<", ">>", "->"} {
		if strings.HasPrefix(s, operator) {
			return tokenSymbol, len(operator), operator
		}
	}
	_, length = utf8.DecodeRuneInString(s)
	length = max(length, skipWord(s, 0))
	return tokenSymbol, length, strings.ToLower(s[:length])
}

// scanQuoted reads up to the closing quote, which stands for itself when doubled. The length is 0 on an error.
func scanQuoted(s string, escapes bool) (length int, value string) {
	var out strings.Builder
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && escapes && i+1 < len(s):
			text, n := unescape(s[i+1:])
			if n == 0 {
				return 0, ""
			}
			out.WriteString(text)
			i += n
		case s[i] != s[0]:
			out.WriteByte(s[i])
		case i+1 < len(s) && s[i+1] == s[0]:
			out.WriteByte(s[i])
			i++
		default:
			return i + 1, out.String()
		}
	}
	return 0, ""
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unescape reads what follows a backslash in a string literal.
func unescape(s string) (text string, length int) {
	code := func(from, to, base int) (rune, bool) {
		n, err := strconv.ParseUint(s[min(from, len(s)):min(to, len(s))], base, 32)
		return rune(n), err == nil && to <= len(s)
	}
	if r, ok := code(1, 5, 16); ok && s[0] == 'u' {
		if !utf16.IsSurrogate(r) {
			return string(r), 5
		}
		low, ok := code(7, 11, 16)
		r = utf16.DecodeRune(r, low)
		return string(r), 11 * int(truth(ok && s[5:7] == `\u` && r != utf8.RuneError))
	}
	if r, ok := code(1, 9, 16); ok && s[0] == 'U' {
		return string(r), 9 * int(truth(utf8.ValidRune(r)))
	}
	if r, ok := code(0, 3, 8); ok && r < utf8.RuneSelf {
		return string(r), 3
	}
	if text, ok := escapes[s[0]]; ok {
		return text, 1
	}
	return s[:1], 1
}
