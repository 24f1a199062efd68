package decode

import (
	"strings"
	"testing"
)

func TestJSONLayouts(t *testing.T) {
	var examples []example
	for name, text := range map[string]string{
		"lines":           "{\"id\":1,\"s\":\"}\\\\\"}\n{\"id\":2,\"s\":\"\\\"[\"}\n",
		"byte-order mark": "\ufeff{\"id\":1,\"s\":\"}\\\\\"}\r\n\r\n{\"s\":\"\\\"[\",\"ID\":2}",
		"joined":          `{"id":1,"s":"}\\"}{"id":2,"s":"\u0022["}`,
		"array":           `[{"id":1,"s":"}\\"},{"id":2,"s":"\"["}]`,
		"two arrays":      "[{\"id\":1,\"s\":\"}\\\\\"}]\n[]\n[{\"id\":2,\"s\":\"\\\"[\"},]",
		"indented":        "[\n {\n  \"id\" : 1,\n  \"s\": \"}\\\\\"\n },\n {\n  \"id\": 2 ,\n  \"s\": \"\\\"[\"\n }\n]\n",
	} {
		examples = append(examples, example{name: name, json: text, columns: "id:long s:string", rows: `1|}\;2|"[`})
	}
	root := Options{JSONRoot: "page.items"}
	check(t, append(examples, []example{
		{name: "envelope", json: `{"items":[{"a":0}],"page":{"n":[1],"items":[{"a":1},{"a":2}],"z":{"items":[{"a":9}]}},"b":1}` + "\n" + `{"page":{"items":{"a":3}}}`, opts: root, columns: "a:long", rows: "1;2;3"},
		{name: "empty envelope", json: `{"page":{"items":[]}}`, opts: root},
		{name: "no such root", json: `{"a":1}`, opts: root, says: "rejected & --json-root"},
		{name: "null for no records", json: `{"page":{"items":null}}{"page":{"items":[{"a":1}]}}`, opts: root, rows: "1"},
		{name: "escaped keys", json: `{"page":{"no\"items":[{"z":1}],"\u0069tems":[{"a":1}]}}`, opts: root, columns: "a:long", rows: "1"},
		{name: "one envelope of several lacks it", json: "{\"page\":{\"items\":[{\"a\":1}]}}\n{\"error\":1}\n{\"page\":{\"items\":[{\"a\":2}]}}", opts: root, says: "rejected a.json:2 & --json-root"},
		{name: "records beside an envelope", json: "{\"page\":{\"items\":[{\"a\":1}]}}\n[{\"a\":2}]", opts: root, says: "rejected a.json:2 & --json-root"},
		{name: "envelope taken for a record", json: `{"items":[{"a":1}]}`, rows: "[{1}]", says: "elements of items & --json-root"},
		{name: "joined files", json: "\ufeff{\"a\":1}\n\ufeff{\"a\":2}\n\x1e{\"a\":3}\x1a", rows: "1;2;3"},
		{name: "cut envelope", json: `{"page":{"items":[{"a":1}]`, opts: root, says: "rejected"},
		{name: "cut array", json: `[{"a":1},{"a":2}`, says: "rejected & bracket"},
		{name: "cut record", json: "{\"a\":1}\n{\"a\":", says: "rejected a.json:2 & cut short"},
		{name: "wrong bracket", json: `[{"a":1}}`, says: "rejected"},
		{name: "offset on one line", json: `[{"a":1},{"a":tru}]`, says: "rejected a.json:1 & at byte 14"},
		{name: "not objects", json: `[1,2]`, says: "rejected & not a JSON object"},
		{name: "half a surrogate pair", json: `{"a":"\ud83d"}`, says: "rejected"},
		{name: "too deep", json: strings.Repeat(`{"a":`, 101) + "1" + strings.Repeat("}", 101), says: "rejected & 100 deep"},
		{name: "empty array", json: " [ ] "},
	}...))
}

func TestJSONValues(t *testing.T) {
	check(t, []example{
		{name: "nested", json: `{"u":{"id":1,"t":[{"k":"\ud83d\ude00"}]}}{"u":null}{"u":{"t":[null,{}],"late":true}}`,
			columns: "u:struct<id:long t:array<element:struct<k:string>> late:boolean>", rows: "{1 [{😀}] ∅};∅;{∅ [∅ {∅}] true}"},
		{name: "fraction in the same drop", files: []string{"1.jsonl", `{"kg":12}`, "2.jsonl", `{"kg":12.75}`}, columns: "kg:double", rows: "12;12.75"},
		{name: "fraction into a long", json: `{"kg":12.75}`, table: "kg:long", says: `rejected a.json:1: column kg: "12.75"`},
		{name: "hollow keys", json: `{"a":1,"n":null,"o":{},"l":[[]]}`, columns: "a:long", rows: "1", says: "l, n, o"},
		{name: "hollow until later", json: `{"a":null,"b":[],"c":{}}{"c":1,"b":[2],"a":3}`, columns: "a:long b:array<element:long> c:string", rows: "∅|[]|{};3|[2]|1"},
		{name: "only hollow", json: `{"a":null}`, says: "rejected & --schema"},
		{name: "mixed", json: `{"a":1.50}{"a":"x"}{"a":{"b": [1]}}{"a":true}`, columns: "a:string", rows: `1.50;x;{"b": [1]};true`},
		{name: "strings stay strings", json: `{"a":"1","b":"true","c":"2026-01-05","d":"NA"}`, columns: "a:string b:string c:date d:string", rows: "1|true|2026-01-05|NA"},
		{name: "numbers in strings", json: `{"a":"12","b":"NaN"}{"a":"","b":-Infinity}`, table: "a:long b:double", rows: "12|NaN;∅|-Inf"},
		{name: "big integers", json: `{"a":9007199254740993,"b":89440000000000000011}`, columns: "a:long b:string", rows: "9007199254740993|89440000000000000011"},
		{name: "repeated key", json: `{"a":1,"a":2}`, says: "rejected & rescue"},
		{name: "colliding keys", json: `{"a b":1,"A_b":2}`, opts: Options{OnError: rescue}, columns: "a_b:long _rescued_data:string", rows: `1|{"A_b":2}`},
		{name: "deeper than readers go", json: strings.Repeat(`{"a":`, 32) + "1" + strings.Repeat("}", 32), rows: strings.Repeat("{", 30) + `{"a":1}` + strings.Repeat("}", 30), says: "more than 30 deep"},
		{name: "new nested field", json: `{"p":{"z":"q","x":1}}`, table: "p:point", columns: "p:struct<x:long y:long z:string>", rows: "{1 ∅ q}"},
		{name: "NOT NULL within", json: `{"p":{"y":1}}`, table: "p:point", says: "rejected & p.x & NOT NULL"},
		{name: "null parent", json: `{"p":null}`, table: "p:point", rows: "∅"},
		{name: "map", json: `{"m":{"a b":1,"A b":null}}`, pinned: "m:counts", rows: "[{a b 1} {A b ∅}]"},
		{name: "repeated map key", json: `{"m":{"a":1,"a":2}}`, pinned: "m:counts", says: "rejected"},
		{name: "stray", json: `{"x":1}`, table: "a:long", columns: "a:long", says: "rejected & shares no column"},
	})
}
