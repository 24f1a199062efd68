package decode

import "testing"

func TestNamesCompareByFullLowerCase(t *testing.T) {
	check(t, []example{
		{name: "dotted I in two files", files: []string{"a.csv", "İl\n1\n", "b.csv", "i\u0307l\n2\n"}, columns: "İl:long", rows: "1;2"},
		{name: "dotted I in one header", csv: "İl,i\u0307l\n1,2\n", columns: "İl:long i\u0307l_2:long", rows: "1|2"},
		{name: "final sigma", json: `{"οδος":1}`, table: "ΟΔΟΣ:long", columns: "ΟΔΟΣ:long", rows: "1"},
		{name: "distinct in the table", json: `{"il":1,"i̇l":2}`, table: "İl:long il:long", rows: "2|1"},
	})
}

func TestNullEnvelopesAreReported(t *testing.T) {
	root := Options{JSONRoot: "page.items"}
	const null, full = `{"page":{"items":null}}` + "\n", `{"page":{"items":[{"n":1}]}}` + "\n"
	check(t, []example{
		{name: "alone", json: null, opts: root, says: "no records in 1 envelope with null at --json-root"},
		{name: "among records", json: null + full + null + null + full + null, opts: root, rows: "1;1", says: "no records in 4 envelopes"},
	})
}
