package collector

import "testing"

func TestTheHeapAtMostDoublesAfterTheFirstCollection(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct{ live, scanned, want uint64 }{{0, 0, 400}, {5, 1, 100}, {40, 1, 40}, {100, 5, 25}, {100, 95, 100}} {
		if got := gcPercent(c.live*mb, c.scanned*mb); got != int(c.want) {
			t.Errorf("%d MB live, of which %d are scanned: got %d, want %d", c.live, c.scanned, got, c.want)
		}
	}
}
