package rewrite

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"
)

func TestTextSequenceOrder(t *testing.T) {
	for name, ascending := range map[string][]string{
		"digits":            {"0", "9", "010", "11", "99999999999999999999", "100000000000000000000"},
		"fixed-width hex":   {"0009", "000A", "0010", "001A", "0020", "9FFF", "A000"},
		"timestamps":        {"2026-01-31T10:00:00.25", "2026-01-31T10:00:00.5", "2026-11-01T00:00:00"},
		"number and suffix": {"9-1", "10-0", "10.5", "11"},
		"mixed":             {"", "-5", "7", "12", "aa", "b"},
	} {
		for i := 1; i < len(ascending); i++ {
			if bytes.Compare(appendSequenceText(nil, ascending[i-1]), appendSequenceText(nil, ascending[i])) >= 0 {
				t.Errorf("%s: expected %q before %q", name, ascending[i-1], ascending[i])
			}
		}
	}
	if !bytes.Equal(appendSequenceText(nil, "007"), appendSequenceText(nil, "7")) {
		t.Error("expected 007 to equal 7")
	}
}

func TestSortStopsWhenCancelled(t *testing.T) {
	const valueCount = 1 << 20
	ctx, cancel := context.WithCancel(t.Context())
	comparisonCount := 0
	err := sortCancellable(ctx, rand.Perm(valueCount), func(a, b int) int {
		cancel()
		comparisonCount++
		return a - b
	})
	// A complete sort takes about 20 comparisons for each value.
	if !errors.Is(err, context.Canceled) || comparisonCount > 15*valueCount {
		t.Errorf("returned %v after %d comparisons, expected an early context.Canceled", err, comparisonCount)
	}
}
