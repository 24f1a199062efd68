package parquetio

import "golang.org/x/sys/cpu"

// hasKernels says that the routines below can run. Tests clear it.
var hasKernels = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// matchPhrases writes the Snappy elements for the first covered bytes of text.
// It reads 8 bytes before text, and up to phraseMargin beyond size.
//
//go:noescape
func matchPhrases(out, text *byte, size int, recent *recentPlaces) (written, covered int)

//go:noescape
func matchWordsFast(out []byte, words []uint64, recent *recentPlaces, shapes *[9]wordShape) (written int)

// guessFast is guessNumbers for a dictionary with entries, and numbers of 4 or 8 bytes.
//
//go:noescape
func guessFast(d *dictionary, seed uint64, numbers *byte, width int, out []int32) (misses uint64)

// findShortTexts writes the entries of the leading texts that are short and known, and returns their number.
//
//go:noescape
func findShortTexts(d *dictionary, seed uint64, data []byte, offsets, out []int32) (done int)

// The routines below move whole blocks. Each stops at the first text for which
// either side lacks a block's room, and says how far it came.

//go:noescape
func pickTexts(m *textMove)

//go:noescape
func readPlainTexts(m *textMove)

//go:noescape
func writePlainTexts(m *textMove)

// firstOutside returns the index of the first text whose key may not lie strictly between lo and hi.
//
//go:noescape
func firstOutside(data []byte, offsets []int32, lo, hi uint64) int

//go:noescape
func expandElements(out, elements []byte, tags *[256]snappyTag) bool
