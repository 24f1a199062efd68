package plan

import (
	"cmp"
	"maps"
	"slices"
	"testing"
)

func TestIsRotatedForm(t *testing.T) {
	for name, expected := range map[string]bool{
		"app.log.1": true, "app.log.12.gz": true, "app.log-20270108": true, "app.log-2027-01-08-1799403000.zst": true,
		"app.1.log": true, "app-2027-01-08T10:00:00Z.log.gz": true, "app_20270108.log": true,
		"app.log": false, "app.log.gz": false, "app1.log": false, "app-.log": false, "app.log.old": false,
		"apple-1.log": false, "old/app.log.1": false, "app-1.csv": false,
	} {
		if actual := isRotatedForm(root+name, root+"app.log"); actual != expected {
			t.Errorf("isRotatedForm(%q) is %t, expected %t", name, actual, expected)
		}
	}
}

func TestIsRenumbered(t *testing.T) {
	for name, expected := range map[string]bool{
		"app.3.csv": true, "app.10.csv.gz": true,
		"app.2.csv.gz": false, "app.1.csv": false, "app.2027.csv": false, "app-3.csv": false, "app.3.json": false, "old/app.3.csv": false,
	} {
		if actual := isRenumbered(root+name, root+"app.2.csv"); actual != expected {
			t.Errorf("isRenumbered(%q) is %t, expected %t", name, actual, expected)
		}
	}
}

func TestListPossibleLogs(t *testing.T) {
	for name, expected := range map[string][]string{
		"app.log": nil, "app.log.1": {root + "app.log"}, "old/app.log.1.gz": {root + "old/app.log", root + "app.log"},
	} {
		if actual := listPossibleLogs(makeLocation(name)); !slices.Equal(actual, expected) {
			t.Errorf("listPossibleLogs(%q) is %q, expected %q", name, actual, expected)
		}
	}
}

func TestFindRelatedNames(t *testing.T) {
	expected := []string{"a.csv", "a.csv.gz", "app.log", "old/app.log.1"}
	related := FindRelatedNames(append([]string{"part-1.csv", "part-2.csv", "day=1/b.csv", "day=2/b.csv"}, expected...))
	if actual := slices.Sorted(maps.Keys(related)); !slices.Equal(actual, expected) {
		t.Errorf("the related names are %q, expected %q", actual, expected)
	}
}

func TestCompareNames(t *testing.T) {
	ascending := []string{
		"", "007", "7", "7a", "8", "10", "99999999999999999999998", "99999999999999999999999",
		"a", "a-1", "a-01.csv", "a-2.csv", "a-10.csv", "a/9/z", "a/10/a", "a1", "ab",
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if actual := CompareNames(a, b); cmp.Compare(actual, 0) != cmp.Compare(i, j) {
				t.Errorf("CompareNames(%q, %q) is %d", a, b, actual)
			}
		}
	}
}
