package decode

import (
	"archive/tar"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDialects(t *testing.T) {
	const columns, rows = "id:long name:string", "1|a;2|b"
	var examples []example
	for name, text := range map[string]string{
		"plain":                      "id,name\n1,a\n2,b\n",
		"no last line end":           "id,name\n1,a\n2,b",
		"semicolons":                 "id;name\n1;a\n2;b\n",
		"tabs":                       "id\tname\n1\ta\n2\tb\n",
		"pipes":                      "id|name\n1|a\n2|b\n",
		"CR":                         "id,name\r1,a\r2,b\r",
		"mixed line ends":            "id,name\r\n1,a\r2,b\n",
		"byte-order mark":            "\ufeffid,name\n1,a\n2,b\n",
		"UTF-16":                     "\xff\xfe" + strings.Join(strings.Split("id,name\n1,a\n2,b\n", ""), "\x00") + "\x00",
		"sep line":                   "sep=;\r\nid;name\r\n1;a\r\n2;b\r\n",
		"spaces after":               "id, name\n1, a\n2, \"b\"\n",
		"spaces but for quotes":      "id, name\n1, a\n2,\"b\"\n",
		"all quoted":                 "\"id\",\"name\"\n\"1\",\"a\"\n\"2\",\"b\"\n",
		"blank rows":                 "\n\nid,name\n\n1,a\n,\n  \n2,b\n,,,\n\n",
		"trailing separator":         "id,name,\n1,a,\n2,b,\n",
		"trailing in data only":      "id,name\n1,a,\n2,b,\n",
		"trailing in header only":    "id,name,\n1,a\n2,b\n",
		"title":                      "Stock report\nid,name\n1,a\n2,b\n",
		"title and gap":              "Stock, by shed, today\n\nid,name\n1,a\n2,b\n",
		"title with another mark":    "Stock, today\n\nid;name\n1;a\n2;b\n",
		"padded title":               "Stock,\n,\nid,name\n1,a\n2,b\n",
		"remarks above":              "# by Ann, today\n# for Bo\nid,name\n1,a\n2,b\n",
		"empty names beside a title": "Stock\n,id,name,,\n,1,a,,\n,2,b,,\n",
		"dashes below the header":    "id,name\n--,----\n1,a\n2,b\n",
		"Hive":                       "id\x01name\n1\x01a\n2\x01b\n",
		"single quotes":              "'id','name'\n1,'a'\n'2','b'\n",
		"spaces in the data only":    "id,name\n1, \"a\"\n2, b\n",
		"several trailing":           "id,name\n1,a,,\n2,b,,\n",
		"two byte-order marks":       "\ufeff\ufeff\"id\",name\u200b\n1,a\n2,b\n",
		"UTF-32":                     "\xff\xfe\x00\x00" + strings.Join(strings.Split("id,name\n1,a\n2,b\n", ""), "\x00\x00\x00") + "\x00\x00\x00",
		"repeated header":            "id,name\n1,a\n\ufeffid,name\n2,b\nid,name\n",
		"spaces around the names":    " id , name \n1,a\n2,b\n",
		"end-of-file mark":           "id,name\r\n1,a\r\n2,b\r\n\x1a",
		"spaces around the numbers":  "id,name\n 1 ,a\n2 ,b\n",
	} {
		examples = append(examples,
			example{name: name, csv: text, columns: columns, rows: rows},
			example{name: name + " into a table", csv: text, table: columns, columns: columns, rows: rows})
	}
	check(t, examples)
}

func TestCSVLayouts(t *testing.T) {
	check(t, []example{
		{name: "inch mark", csv: "sku,descr\nP1,hose 12\" long\nP2,\"a,b\"\n", rows: `P1|hose 12" long;P2|a,b`},
		{name: "CRLF inside quotes", csv: "id,memo\r\n1,\"gate 4\r\nring \"\"twice\"\"\"\r\n", rows: "1|gate 4\r\nring \"twice\""},
		{name: "quoted empty is not null", csv: "id,s\n1,\"\"\n2,\n3, x \n", rows: "1|;2|∅;3| x "},
		{name: "reordered", files: []string{"1.csv", "origin,dest\nOSL,LIS\n", "2.CSV", "Dest ,ORIGIN\nNBO,DOH\n"}, columns: "origin:string dest:string", rows: "OSL|LIS;DOH|NBO"},
		{name: "empty and repeated names", csv: ",a,A,a_2,b (kg)\n1,2,3,4,5\n", columns: "_c0:long a:long A_3:long a_2:long b__kg_:long", rows: "1|2|3|4|5"},
		{name: "header only", files: []string{"1.csv", "a,b\n", "2.csv", "", "3.csv", "c\n1\n"}, columns: "c:long", rows: "1"},
		{name: "no value at all", csv: "a,b\n1,\n2,NA\n", columns: "a:long b:string", rows: "1|∅;2|NA", says: "column b has no value"},
		{name: "settings above", csv: "By,Ann\nOn,2026-01-01\nFor,Bo\n\nid,a,b\n1,x,y\n", columns: "id:long a:string b:string", rows: "1|x|y", says: "skipped 4 lines"},
		{name: "padded settings above", csv: "By,Ann,\nOn,2026-01-01,\n,,\nid,a,b\n1,x,y\n", columns: "id:long a:string b:string", rows: "1|x|y", says: "skipped 3 lines"},
		{name: "group names above", csv: "Who,,What,\nid,name,n,unit\n1,a,2,kg\n", columns: "id:long name:string n:long unit:string", rows: "1|a|2|kg", says: "skipped 1 line"},
		{name: "title above text", csv: "Customer list\nname,city\nAnn,Oslo\n", columns: "name:string city:string", rows: "Ann|Oslo", says: "skipped 1 line"},
		{name: "title with a comma", csv: "Sales, March\nid,name,n\n1,a,2\n2,b,3\n", rows: "1|a|2;2|b|3", says: "skipped 1 line"},
		{name: "padded title of two columns", csv: "Sales,\nname,n\na,2\n", columns: "name:string n:long", rows: "a|2", says: "skipped 1 line"},
		{name: "padded settings with no gap", csv: "Account:,12345,\nid,name,n\n1,a,2\n2,b,3\n", rows: "1|a|2;2|b|3", says: "skipped 1 line"},
		{name: "title with a comma, as wide as the table", csv: "Sales, March\nid,n\n1,2\n2,3\n", rows: "1|2;2|3", says: "skipped 1 line"},
		{name: "two lines that may be the header", csv: "Sales,March\nid,n\n1,2\n2,3\n", says: "rejected a.csv:2 & --skip-lines"},
		{name: "words in the first row", csv: "name,n\nAnn,unknown\nBo,3\nCy,4\n", rows: "Ann|unknown;Bo|3;Cy|4"},
		{name: "one column of lists", csv: "tags\na|b\nc|d\n", says: "rejected & --delimiter"},
		{name: "one column of lists, later", csv: "tags\nred\nblue;green\nx;y\n", says: "rejected & --delimiter"},
		{name: "decimal comma and exponent", csv: "a;b\n1,234E+05;x\n", rows: "123400|x"},
		{name: "as wide a title and gap", csv: "Sales, March\n\nid,n\n1,2\n2,3\n", columns: "id:long n:long", rows: "1|2;2|3", says: "skipped 2 lines"},
		{name: "settings as wide as the table", csv: "Account,Current\nCurrency,EUR\n\nday,sum\n2026-01-01,5\n2026-01-02,6\n", columns: "day:date sum:long", rows: "2026-01-01|5;2026-01-02|6", says: "skipped 3 lines"},
		{name: "title of one column", csv: "Report of January\n\nid\n1\n2\n", columns: "id:long", rows: "1;2", says: "skipped 2 lines"},
		{name: "title or header", csv: "Exported by Ann, Sales\nname,qty\nAnn,1\nBob,2\n", says: "rejected & --skip-lines"},
		{name: "padded title above text", csv: "Customer list,\nname,city\nAnn,Oslo\n", columns: "name:string city:string", rows: "Ann|Oslo", says: "skipped 1 line"},
		{name: "a first row of words is not dropped", csv: "name,city,\nAnn,Oslo,check\nBo,Rome,5\nCy,Bonn,6\n", says: "rejected a.csv:2 & --schema"},
		{name: "nor after a gap", csv: "name,n\n\nAnn,x\nBo,1\nCy,2\n", pinned: "name:string", rows: "Ann|x;Bo|1;Cy|2"},
		{name: "joined to a wider file", csv: "a,b\n1,2\na,b,c\n3,4,5\n", table: "a:long b:long c:long", says: "rejected a.csv:3 & 3 fields"},
		{name: "comma within a name", csv: "name;price, net\nAnn;1,5\n", columns: "name:string price__net:double", rows: "Ann|1.5"},
		{name: "one row and no header", csv: "Ann,12.5\n", says: "rejected & --no-header"},
		{name: "years and no header", csv: "Ann,2026\nBo,2027\n", says: "rejected & --no-header"},
		{name: "addresses and no header", csv: "Ann,ann@example.com\nBo,bo@example.com\n", says: "rejected & --no-header"},
		{name: "total", csv: "name,n\na,1\nTotal,1\n", rows: "a|1;Total|1", says: "looks like a total"},
		{name: "names that cleaning makes equal", files: []string{"1.csv", "a b,a_b\n1,2\n", "2.csv", "a_b,a b\n4,3\n"}, columns: "a_b_2:long a_b:long", rows: "1|2;3|4"},
		{name: "decomposed accents", files: []string{"1.csv", "caf\u00e9\n1\n", "2.csv", "cafe\u0301\n2\n"}, columns: "café:long", rows: "1;2"},
		{name: "a note among the data", files: []string{"README.txt", "From the shop.\nAsk\nAnn\nor Bo.\n", "a.csv", "a,b\n1,2\n", "b.json", `{"b":3,"c":4}`}, columns: "a:long b:long c:long", rows: "1|2|∅;∅|3|4", says: "rejected README.txt & shares no column"},
		{name: "JSON named CSV", csv: `{"a":"x"}` + "\n", says: "rejected & --format"},
		{name: "web page", csv: "<!DOCTYPE html>\n<p>Not found\n", says: "rejected & web page"},
		{name: "workbook", csv: "PK\x03\x04\x14\x00", says: "rejected & Excel"},
		{name: "half a surrogate pair", csv: "\xff\xfea\x00\n\x00\x00\xd8b\x00\n\x00", says: "rejected a.csv:2 & encoding lacks"},
		{name: "U+FFFD in UTF-16", csv: "\xff\xfea\x00\n\x00\xfd\xff\n\x00", rows: "\ufffd"},
		{name: "word for null", csv: "n\nNone\n", table: "n:long", says: "rejected & --null"},
		{name: "years as names", csv: "land,2019,2020\nNO,1,2\n", columns: "land:string 2019:long 2020:long", rows: "NO|1|2"},
		{name: "extra field", files: []string{"ok.csv", "i,p\nnet,2\n", "stock.csv", "i,p,u\nrope,shed,5\ntarp,dock, north,7\n"}, columns: "i:string p:long", rows: "net|2", says: "rejected stock.csv:3 & 4 fields"},
		{name: "extra empty field", csv: "a,b\nx,y\nx,y,\n", says: "rejected a.csv:3"},
		{name: "every row too wide", csv: "a,b\nx,y,z\np,q,1\n", says: "rejected a.csv:2"},
		{name: "cut within a record", csv: "a,b,c\n1,2,3\n4,5", says: "rejected a.csv:3 & 2 fields"},
		{name: "cut within quotes", csv: "a,b\n1,\"x\ny\"\n2,\"z\n", opts: Options{OnError: skipRow}, says: "rejected a.csv:4 & never closed"},
		{name: "text after a quote", csv: "a,b\n1,\"x\"y\n", says: "rejected a.csv:2: column b & --escape"},
		{name: "one column", csv: "name\nann; bo\ncy\n\ndi\n", rows: "ann; bo;cy;di", says: "blank lines"},
		{name: "one column with commas", csv: "name\nSmith, John\nDoe, Jane\n", says: "rejected & --delimiter"},
		{name: "one column of decimal commas", csv: "preis\n12,25\n3,5\n", says: "rejected a.csv:2 & --delimiter"},
		{name: "two possible delimiters", csv: "a,b;c\nx,y;z\n", says: "rejected & --delimiter"},
		{name: "headerless into a table", csv: "x,y\nz,w\n", table: "a:string b:string", says: "rejected & --no-header"},
		{name: "headerless into a new table", csv: "1,ann\n2,bo\n", says: "rejected & --no-header"},
		{name: "no-header", csv: "1,ann\n", opts: Options{NoHeader: true}, columns: "_c0:long _c1:string", rows: "1|ann"},
		{name: "no-header by position", csv: "1,ann\n", table: "id:long name:string", opts: Options{NoHeader: true}, columns: "id:long name:string", rows: "1|ann"},
		{name: "no-header too narrow", csv: "1\n", table: "id:long name:string", opts: Options{NoHeader: true}, says: "rejected"},
		{name: "skip-lines", csv: "x,\"y\nz,z\na,b\n1,2\n3\n", opts: Options{SkipLines: 2, OnError: skipRow}, rows: "1|2", says: "skipped 5 3"},
		{name: "comment", csv: "# it's, \"x\na,b\n#1,\"2\n3,4\n", opts: Options{Comment: "#"}, rows: "3|4"},
		{name: "escape", csv: "a,b\n\"x\\\"y\",p\\,q\n", opts: Options{Escape: `\`}, rows: `x"y|p,q`},
		{name: "other quote", csv: "a:b\n'x:y':\"z\n", opts: Options{Quote: "'", Delimiter: ":"}, rows: `x:y|"z`},
		{name: "no quote", csv: "a,b\n\"x,y\n", opts: Options{Quote: "none"}, rows: `"x|y`},
		{name: "null and trim", csv: "a,b\n - , x \n-9,\"-\"\n3,-\n", opts: Options{Null: []string{"-", "-9"}, Trim: true}, columns: "a:long b:string", rows: "∅|x;∅|-;3|∅"},
		{name: "not UTF-8", csv: "id,city\n1,Z\xfcrich\n", says: "rejected a.csv:2 & --encoding"},
		{name: "encoding", csv: "id,city\n1,Z\xfcrich\n", opts: Options{Encoding: "latin1"}, rows: "1|Zürich"},
		{name: "wrong encoding", csv: "id,city\n1,\x81\n", opts: Options{Encoding: "shift_jis"}, says: "rejected & --encoding"},
		{name: "UTF-16 unmarked", csv: "a\x00,\x00b\x00\n\x00", says: "rejected & --encoding"},
		{name: "unknown extension", files: []string{"a.dat", "a\n1\n"}, says: "rejected & --format"},
		{name: "folders", files: []string{"d=2026-01-05/k=a%2Fb/1.csv", "n\n1\n", "d=__HIVE_DEFAULT_PARTITION__/2.json", `{"n":2}`}, opts: Options{SourceColumn: "src"},
			columns: "n:long d:date k:string src:string", rows: "1|2026-01-05|a/b|d=2026-01-05/k=a%2Fb/1.csv;2|∅|∅|d=__HIVE_DEFAULT_PARTITION__/2.json"},
		{name: "folders widen", files: []string{"m=11/1.csv", "n\n1\n", "m=01/2.csv", "n\n2\n"}, columns: "n:long m:string", rows: "1|11;2|01"},
	})
}

func TestCSVSpectrum(t *testing.T) {
	files := untar(t, "../../../shared/corpus/csv-spectrum.tar.gz")
	pairs := 0
	for name, text := range files {
		if filepath.Ext(name) != ".csv" {
			continue
		}
		var records []map[string]string
		if err := json.Unmarshal([]byte(files[strings.TrimSuffix(name, "csv")+"json"]), &records); err != nil {
			t.Fatal(name, err)
		}
		got := load(t, sourcesOf(name, text), Target{}, Options{Infer: "none"})
		var want []string
		for _, record := range records {
			var values []string
			for _, field := range fieldsOf(got.Schema) {
				values = append(values, record[field.Name])
			}
			want = append(want, strings.Join(values, "|"))
		}
		if pairs++; mustJSON(t, got.rows) != mustJSON(t, want) {
			t.Errorf("%s: got %q, want %q\n%s", name, got.rows, want, got.said)
		}
	}
	if pairs != 11 {
		t.Errorf("found %d pairs", pairs)
	}
}

// untar returns an archive's files by their base names.
func untar(t *testing.T, path string) map[string]string {
	archive, err := os.Open(path)
	if err != nil {
		t.Skip("the corpus is absent:", err)
	}
	defer archive.Close()
	content, _, err := decompress(archive, "gzip")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for entries := tar.NewReader(content); ; {
		entry, err := entries.Next()
		if err != nil {
			return files
		}
		text, err := io.ReadAll(entries)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(entry.Name)] = string(text)
	}
}
