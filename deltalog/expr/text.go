package expr

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func characters(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// upper and lower use Unicode's full mappings, in which one letter may become several.
func upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

func lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

// prefix returns the first n characters of s.
func prefix(s string, n int64) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

// substring counts from 1, or from the end if position is negative.
func substring(s string, position, length int64) (string, state) {
	start := max(position-1, 0)
	if position < 0 {
		start = characters(s) + position
	}
	return prefix(s[len(prefix(s, start)):], length+min(start, 0)), valid
}

func (b *binder) substring(args []*node) *node {
	args = append(args, constant(intType, int64(math.MaxInt32)))
	return typed(stringType, ternary(substring), stringType, intType, intType).build(b, args[:3])
}

func instr(s, part string) (int64, state) {
	before, _, found := strings.Cut(s, part)
	return truth(found) * (characters(before) + 1), valid
}

func splitPart(s, separator string, number int64) (string, state) {
	parts := []string{s}
	if separator != "" {
		parts = strings.Split(s, separator)
	}
	at := number - 1
	if number < 0 {
		at = int64(len(parts)) + number
	}
	if at < 0 || at >= int64(len(parts)) {
		return "", failIf(number == 0, badArgument)
	}
	return parts[at], valid
}

func (b *binder) texts(args []*node) []*node {
	cast := make([]*node, len(args))
	for i, arg := range args {
		cast[i] = b.cast(arg, stringType)
	}
	return cast
}

func (b *binder) concat(args []*node) *node {
	return b.join(true, append([]*node{constant(stringType, "")}, args...))
}

// join takes a separator and the parts. A NULL part is left out, or if strict makes the result NULL.
func (b *binder) join(strict bool, args []*node) *node {
	args = b.texts(args)
	bytes := args[0].bytes * (len(args) - 2)
	for _, part := range args[1:] {
		bytes += part.bytes
	}
	return b.applySized(stringType, bytes, func(out *vector, in []*vector) {
		r := values[string](out)
		var parts []string
		for i := range r {
			s := in[0].states[i]
			parts = parts[:0]
			for _, v := range in[1:] {
				if v.states[i] == valid {
					parts = append(parts, values[string](v)[i])
				} else if strict {
					s = null
				}
			}
			if out.states[i] = either(firstFailure(in, i), s); out.states[i] == valid {
				r[i] = strings.Join(parts, values[string](in[0])[i])
			}
		}
	}, args...)
}

func (b *binder) replace(args []*node) *node {
	args = append(args, constant(stringType, ""))
	old := fixed[string](b, args[1], stringType, "the text to find")
	replacement := fixed[string](b, args[2], stringType, "the replacement")
	text := b.cast(args[0], stringType)
	if old == "" {
		return text
	}
	bytes := max(text.bytes, text.bytes*len(replacement)/len(old))
	return b.applySized(stringType, bytes, total(func(s string) string { return strings.ReplaceAll(s, old, replacement) }), text)
}

func (b *binder) pad(left bool, args []*node) *node {
	args = append(args, constant(stringType, " "))
	width := fixed[int64](b, args[1], intType, "the length")
	filler := fixed[string](b, args[2], stringType, "the padding")
	const maxWidth = 1024
	if width > maxWidth {
		return b.fail(TooComplex, "the length may be at most %d", maxWidth)
	}
	padding := strings.Repeat(prefix(filler, width), int(max(width, 0)/max(characters(filler), 1))+1)
	return b.applySized(stringType, int(max(width, 0)), total(func(s string) string {
		missing := prefix(padding, width-characters(s))
		if left {
			return missing + prefix(s, width)
		}
		return prefix(s, width) + missing
	}), b.cast(args[0], stringType))
}

func digest(newHash func() hash.Hash) function {
	return typed(stringType, total(func(s string) string {
		h := newHash()
		h.Write([]byte(s))
		return hex.EncodeToString(h.Sum(nil))
	}), binaryType)
}

func (b *binder) sha2(args []*node) *node {
	hashes := map[int64]func() hash.Hash{0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}
	newHash, known := hashes[fixed[int64](b, args[1], intType, "the number of bits")]
	if !known {
		return b.fail(Unsupported, "the number of bits must be 224, 256, 384 or 512")
	}
	return digest(newHash).build(b, args[:1])
}
