package storage_test

import (
	"strings"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

func TestInsertNameSuffix(t *testing.T) {
	repeat := strings.Repeat
	for name, expected := range map[string]string{
		"v1.0/app.csv.gz":                    "v1.0/app-12.csv.gz",
		"app":                                "app-12",
		"a\xff.csv":                          "a\xff-12.csv",
		"d/" + repeat("x", 248) + ".csv":     "d/" + repeat("x", 248) + "-12.csv",
		"d/" + repeat("x", 251) + ".csv":     "d/" + repeat("x", 248) + "-12.csv",
		repeat("日", 83) + ".csv":             repeat("日", 82) + "-12.csv",
		"ab." + repeat("x", 245) + ".csv.gz": "a-12." + repeat("x", 243) + ".csv.gz",
	} {
		if actual := storage.InsertNameSuffix(name, "-12"); actual != expected {
			t.Errorf("InsertNameSuffix(%q) = %q, expected %q", name, actual, expected)
		}
	}
}
