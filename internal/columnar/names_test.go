package columnar

import "testing"

// The expected values are those of Python's str.lower, which implements the same Unicode mapping as Rust and Java.
func TestLowerName(t *testing.T) {
	for name, expected := range map[string]string{"Order_ID": "order_id", "İl": "i\u0307l", "ΟΔΟΣ": "οδος", "ΣΑ": "σα", "ẞ": "ß"} {
		if actual := LowerName(name); actual != expected {
			t.Errorf("LowerName(%q) = %q, expected %q", name, actual, expected)
		}
	}
}
