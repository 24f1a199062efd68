// Package columnar holds the rules for columns that the Delta log and the decoders share.
// It imports nothing else of this module.
package columnar

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// LowerName returns the form in which Spark and delta-rs compare column names: the full Unicode lower case.
func LowerName(name string) string {
	// The full mapping differs from the simple one only for these two letters.
	if !strings.Contains(name, "İ") && !strings.Contains(name, "Σ") {
		return strings.ToLower(name)
	}
	return cases.Lower(language.Und).String(name)
}
