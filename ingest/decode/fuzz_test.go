package decode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// referenceCSV reads records of two fields byte by byte, as memorySink shows them.
func referenceCSV(text string) (rows []string, ok bool) {
	for i := 0; i < len(text); i++ {
		var fields []string
		start := i
		for ; ; i++ {
			value, quoted := "", i < len(text) && text[i] == '"'
			for open := quoted; open; {
				switch i++; {
				case i == len(text):
					return nil, false
				case text[i] != '"':
					value += text[i : i+1]
				case strings.HasPrefix(text[i:], `""`):
					value, i = value+`"`, i+1
				default:
					open, i = false, i+1
				}
			}
			size := strings.IndexAny(text[i:]+"\n", ",\r\n")
			rest := text[i : i+size]
			if quoted && strings.Trim(rest, " \t") != "" {
				return nil, false
			} else if !quoted {
				value = cmp.Or(rest, "∅")
			}
			if fields, i = append(fields, value), i+size; i == len(text) || text[i] != ',' {
				break
			}
		}
		if line := text[start:i]; strings.Trim(line, ", \t\x1a") == "" || strings.TrimPrefix(line, "\ufeff") == "a,b" {
			continue
		}
		if len(fields) != 2 {
			return nil, false
		}
		rows = append(rows, strings.Join(fields, "|"))
	}
	return rows, utf8.ValidString(text)
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"1,2\n", "A,A,A", "\"a\"\"b\",\"c\r\nd\"\r\n,x\r", "12\" x,\"\"\n\n,\n", "\"open,1\n", strings.Repeat("é", 31) + ",\"q,\"\"\"\n1.5;x\t2,-"} {
		f.Add(seed, uint8(5))
	}
	f.Fuzz(func(t *testing.T, body string, chunk uint8) {
		opts := Options{Workers: 1, chunkSize: int(chunk)}
		load(t, sourcesOf("a.csv", body), Target{}, opts) // any dialect and any types, without failing
		opts.Delimiter = ","
		body = "x,y\n" + body
		got := load(t, sourcesOf("a.csv", "a,b\n"+body), Target{Schema: schemaFrom("a:string b:string")}, opts)
		if want, ok := referenceCSV(body); ok != (got.Outcomes[0].Err == nil) || ok && !slices.Equal(got.rows, want) {
			t.Fatalf("got %q, %s\nwant %q, %v", got.rows, got.said, want, ok)
		}
	})
}

// referenceJSON reads a stream of objects with encoding/json, as memorySink shows their member "a".
func referenceJSON(text string) (rows []string, ok bool) {
	for d := json.NewDecoder(strings.NewReader(text)); ; {
		var record map[string]json.RawMessage
		if err := d.Decode(&record); err != nil || record == nil {
			return rows, errors.Is(err, io.EOF) && utf8.ValidString(text)
		}
		row := "∅"
		for key, raw := range record {
			if column.Key(key) == "a" && !bytes.Equal(raw, []byte("null")) && json.Unmarshal(raw, &row) != nil {
				row = string(raw)
			}
		}
		rows = append(rows, row)
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":"x\n\u00e9\ud83d\ude00"}`, "{\"b\":[1,{}],\"a\":-1.5e3}\n{\"A\": {\"c\":null}}", `{"a":"\\"}{"a":[true]}`, `[{"r":[{"a":1}]},{"a":"2026-01-05"}]`} {
		f.Add(seed, uint8(5))
	}
	// What encoding/json refuses and deltaload takes, and the reverse.
	lenient := regexp.MustCompile(`NaN|Infinity|,\s*[\]}]|}\s*,\s*(\{|,|$)|^\s*,|[\x1a\x1e\x{feff}]`)
	strict := regexp.MustCompile(`(?i)second value|100 deep|"\\\\ud[89a-f]`)
	f.Fuzz(func(t *testing.T, body string, chunk uint8) {
		opts := Options{Workers: 1, chunkSize: int(chunk)}
		for _, o := range []Options{{}, {JSONRoot: "r"}, {OnError: rescue}} {
			o.Workers, o.chunkSize = 1, int(chunk)
			load(t, sourcesOf("a.json", body), Target{}, o) // any layout and any types, without failing
		}
		opts.NewColumns = "ignore"
		text := "{\"a\":0}\n" + body
		got := load(t, sourcesOf("a.json", text), Target{Schema: schemaFrom("a:string")}, opts)
		want, ok := referenceJSON(text)
		switch loaded := got.Outcomes[0].Err == nil; {
		case ok && loaded && slices.Equal(got.rows, want), !ok && !loaded:
		case ok && !loaded && strict.MatchString(got.said), !ok && loaded && lenient.MatchString(body):
		default:
			t.Fatalf("got %q, %s\nwant %q, %v", got.rows, got.said, want, ok)
		}
	})
}
