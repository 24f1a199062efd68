package scalar

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func padded(text string) []byte { return append([]byte(text), make([]byte, Slack)...) }

func TestQuickFloatIsExact(t *testing.T) {
	r, taken := rand.New(rand.NewPCG(1, 2)), 0
	const tries = 200_000
	for range tries {
		f := r.NormFloat64() * math.Pow10(r.IntN(22)-6)
		if r.IntN(10) == 0 {
			f = math.Float64frombits(math.Float64bits(math.Ldexp(1, r.IntN(30)-10)) - uint64(r.IntN(2)))
		}
		text := strconv.FormatFloat(f, 'f', max(r.IntN(40)-16, -1), 64)
		if r.IntN(4) == 0 {
			text = text[:len(text)-1] + strconv.Itoa(r.IntN(10))
		}
		if r.IntN(4) == 0 {
			text = strconv.FormatFloat(f*math.Pow10(r.IntN(30)-10), 'e', r.IntN(20)-1, 64)
		}
		if r.IntN(4) == 0 {
			text = strconv.FormatFloat(math.Float64frombits(r.Uint64()), 'e', 13+r.IntN(7), 64)
		}
		got, length, _ := QuickFloat(padded(text), '.')
		if length != len(text) {
			continue
		}
		var n Number
		n.Parse([]byte(text), Point, Point)
		_, fits := n.Float(64)
		if want, _ := strconv.ParseFloat(text, 64); math.Float64bits(got) != math.Float64bits(want) || !fits {
			t.Fatalf("%s: got %v, want %v; fits: %v", text, got, want, fits)
		}
		taken++
	}
	if taken < tries/2 {
		t.Errorf("only %d of %d numbers were quick", taken, tries)
	}
}

func TestPowersOfTenAreNearlyExact(t *testing.T) {
	for i, p := range powersOfTen {
		want, _, _ := big.ParseFloat("1e"+strconv.Itoa(i-maxPower), 10, 400, big.ToNearestEven)
		want.SetMantExp(want, 64-p.exponent)
		got, _, _ := big.ParseFloat(fmt.Sprintf("%016x%016x", p.high, p.low), 16, 400, big.ToNearestEven)
		if short, _ := want.Sub(want, got).Float64(); p.high>>63 == 0 || short < 0 || short > 1<<17 {
			t.Fatalf("10^%d is short by %g", i-maxPower, short)
		}
	}
}

func TestCalendarAgreesWithTime(t *testing.T) {
	var c Calendar
	for at := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() < 10000; at = at.Add(37*24*time.Hour + 3661001003*time.Microsecond) {
		text := at.Format(time.RFC3339Nano)
		m, ok := ParseMoment([]byte(text), 0)
		if got, length, _ := c.QuickTime(padded(text)); got != at.UnixMicro() || length != len(text) || !ok || m.Wall() != got {
			t.Fatalf("%s: got %d and %+v, want %d", text, got, m, at.UnixMicro())
		}
	}
}

func TestClockAgreesWithTime(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		var c Clock
		for at := time.Date(2005, 1, 1, 0, 0, 0, 0, zone); at.Year() < 2045; at = at.Add(7*time.Hour + time.Minute) {
			_, offset := at.Zone()
			got, ok := c.Instant(at.UnixMicro()+int64(offset)*1e6, zone)
			if shown := time.UnixMicro(got).In(zone); !ok || got > at.UnixMicro() || shown.Format(time.DateTime) != at.Format(time.DateTime) {
				t.Fatalf("%v: got %v", at, shown)
			}
		}
	}
}
