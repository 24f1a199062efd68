package decode

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestIgnoredColumnsAreNeverReported(t *testing.T) {
	nested := arrow.StructOf(arrow.Field{Name: "city", Type: arrow.BinaryTypes.String, Nullable: true})
	target := Target{Schema: arrow.NewSchema(append(schemaFrom("id:long!").Fields(),
		arrow.Field{Name: "home", Type: nested, Nullable: true}, arrow.Field{Name: "past", Type: arrow.ListOf(nested), Nullable: true}), nil)}
	const csvStart, jsonStart = "id,mail\n1,a\n2,b\n", `{"id":1}` + "\n"
	for _, c := range []struct {
		name, content string
		// expectedRecords are the skipped rows under --on-error skip-row.
		expectedRecords []string
	}{
		{"type.csv", csvStart + "x,SECRET\n", []string{"x,"}},
		{"quoted.csv", "mail;id\na;1\n\"SECRET;\nSECRET\";x\n", []string{";x"}},
		{"long.csv", csvStart + "3,SECRET,more\n", []string{""}},
		{"short.csv", csvStart + "SECRET\n", []string{""}},
		{"unnamed.csv", "id\n1\n2\n3,SECRET\n", []string{""}},
		{"after-quote.csv", csvStart + "\"3,SECRET\"x,c\n", []string{""}},
		{"unclosed.csv", csvStart + "3,\"SECRET\n", nil},
		{"encoding.csv", csvStart + "3,SECRET\xff\n", nil},
		{"cell.csv", "id,home\n1,\n2,\"{\"\"mail\"\":\"\"SECRET\"\"}\"\n", []string{"2,"}},
		{"type.jsonl", jsonStart + `{"mail":"SECRET","id":"x"}`, []string{`{"id":"x"}`}},
		{"nested.jsonl", `{"home":{"city":"c","mail":"SECRET"},"past":[{"mail":"SECRET"}]}` + "\n" + jsonStart, []string{`{"home":{"city":"c"},"past":[{}]}`}},
		{"shape.jsonl", jsonStart + `{"id":2,"home":[{"mail":"SECRET"}]}`, []string{`{"id":2,"home":[{}]}`}},
		{"malformed.jsonl", jsonStart + `{"id":2 "mail":"SECRET"}` + "\n" + jsonStart, []string{""}},
		{"cut.jsonl", jsonStart + `{"id":2,"mail":"SECRET`, []string{""}},
		{"scalar.jsonl", jsonStart + `"SECRET"` + "\n" + jsonStart, []string{""}},
		{"array.json", `[{"id":1},{"id":2 "mail":"SECRET"}]`, nil},
	} {
		for _, policy := range []string{"reject-file", skipRow, rescue} {
			t.Run(c.name+"/"+policy, func(t *testing.T) {
				result := load(t, sourcesOf(c.name, c.content), target, Options{NewColumns: "ignore", OnError: policy})
				stored := result.said
				if c.name != "cell.csv" && c.name != "shape.jsonl" { // rescue keeps a stored column's invalid value whole
					stored += strings.Join(result.rows, "\n")
				}
				if result.said == "" || strings.Contains(stored, "SECRET") {
					t.Errorf("reported %q, expected a report without the ignored value", stored)
				}
				var records []string
				for _, row := range result.skipped {
					records = append(records, row.Raw)
				}
				if policy == skipRow && !slices.Equal(records, c.expectedRecords) {
					t.Errorf("skipped %q, expected %q", records, c.expectedRecords)
				}
			})
		}
	}
}
