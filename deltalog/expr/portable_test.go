package expr

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestPortable(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "Day", Type: arrow.FixedWidthTypes.Date32},
		{Name: "div", Type: arrow.StructOf(arrow.Field{Name: "Code", Type: arrow.BinaryTypes.String})},
	}, nil)
	for text, want := range map[string]string{
		"day(day) = 1 AND YEAR (`DAY`) > 0":  "EXTRACT(DAY FROM Day) = 1 AND EXTRACT (YEAR FROM `Day`) > 0|",
		"EXTRACT(day FROM day) > 1":          "EXTRACT(day FROM Day) > 1|",
		"DIV . code RLIKE 'day(x)'":          "div . Code RLIKE 'day(x)'|RLIKE",
		"date_add(day, 1) > DATE '2020-1-1'": "date_add(Day, 1) > DATE '2020-1-1'|date_add",
		"day IS NULL -- year(x)":             "Day IS NULL -- year(x)|",
		"year(":                              "year(|",
	} {
		if got, sparkOnly := Portable(text, schema); got+"|"+strings.Join(sparkOnly, ",") != want {
			t.Errorf("%s gives %s and %q, want %s", text, got, sparkOnly, want)
		}
	}
}
