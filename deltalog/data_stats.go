package deltalog

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/tidwall/gjson"

	"github.com/deltaload/deltaload/parquetio"
)

const defaultIndexedColumns = 32

// ClusteringColumns returns the physical paths of a clustered table's keys, for DataOptions.StatsColumns.
func (s *Snapshot) ClusteringColumns() []string {
	domain, _ := s.Domain("delta.clustering")
	var paths []string
	for _, column := range gjson.Get(domain.Configuration, "clusteringColumns").Array() {
		var names []string
		for _, name := range column.Array() {
			names = append(names, name.Str)
		}
		paths = append(paths, joinFieldPath(names))
	}
	return paths
}

func joinFieldPath(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quoteName(name)
	}
	return strings.Join(quoted, ".")
}

var fieldPathToken = regexp.MustCompile("`(?:[^`]|``)*`|,|[^`.,\\s](?:[^`.,]*[^`.,\\s])?")

// fieldPathSet returns the paths in a list such as "a.b, `c d`", as joinFieldPath spells them, in lower case.
func fieldPathSet(list string) map[string]bool {
	paths := map[string]bool{}
	var names []string
	for _, token := range append(fieldPathToken.FindAllString(strings.ToLower(list), -1), ",") {
		switch token[0] {
		case ',':
			paths[joinFieldPath(names)], names = true, nil
		case '`':
			names = append(names, strings.ReplaceAll(token[1:len(token)-1], "``", "`"))
		default:
			names = append(names, token)
		}
	}
	return paths
}

// indexedFields returns the physical paths of the fields that get statistics:
// the table's choice, and those that required names.
func indexedFields(meta *Metadata, columns dataColumns, required []string) (map[string]bool, error) {
	left := defaultIndexedColumns
	list, listed := meta.Configuration["delta.dataSkippingStatsColumns"]
	if text, ok := meta.Configuration["delta.dataSkippingNumIndexedCols"]; listed {
		left = 0
	} else if ok {
		var err error
		if left, err = strconv.Atoi(strings.TrimSpace(text)); err != nil {
			return nil, fmt.Errorf("the table property delta.dataSkippingNumIndexedCols is %q, which is not a whole number", text)
		}
	}
	byLogical, byPhysical, indexed := fieldPathSet(list), fieldPathSet(strings.Join(required, ",")), map[string]bool{}
	var visit func(logical, physical arrow.Field, logicalPath, physicalPath string, chosen bool)
	visit = func(logical, physical arrow.Field, logicalPath, physicalPath string, chosen bool) {
		logicalPath, physicalPath = logicalPath+quoteName(logical.Name), physicalPath+quoteName(physical.Name)
		chosen = chosen || byLogical[strings.ToLower(logicalPath)] || byPhysical[strings.ToLower(physicalPath)]
		group, isStruct := logical.Type.(*arrow.StructType)
		if !isStruct {
			indexed[physicalPath] = chosen || left != 0 // a negative count means all
			if left > 0 {
				left--
			}
			return
		}
		for i, field := range group.Fields() {
			visit(field, physical.Type.(*arrow.StructType).Field(i), logicalPath+".", physicalPath+".", chosen)
		}
	}
	for i, field := range columns.logical.Fields() {
		if !slices.Contains(columns.partitionBy, i) {
			visit(field, columns.physical.Field(i), "", "", false)
		}
	}
	return indexed, nil
}

// statsTree is a JSON object in the shape of the schema.
type statsTree map[string]any

func (t statsTree) set(path []string, value any) {
	if value == nil {
		return
	}
	for _, name := range path[:len(path)-1] {
		if t[name] == nil {
			t[name] = statsTree{}
		}
		t = t[name].(statsTree)
	}
	t[path[len(path)-1]] = value
}

// statsJSON returns the statistics of an Add. No row lies outside a bound that they give.
func statsJSON(file parquetio.Summary, indexed map[string]bool) (string, error) {
	stats := struct {
		NumRecords int64     `json:"numRecords"`
		MinValues  statsTree `json:"minValues,omitempty"`
		MaxValues  statsTree `json:"maxValues,omitempty"`
		NullCount  statsTree `json:"nullCount,omitempty"`
	}{file.Rows, statsTree{}, statsTree{}, statsTree{}}
	for _, column := range file.Columns {
		if !indexed[joinFieldPath(column.Path)] {
			continue
		}
		stats.NullCount.set(column.Path, column.Nulls)
		if column.Nulls == file.Rows || column.Type.ID() == arrow.BINARY {
			continue
		}
		lower, upper := statsBounds(column)
		stats.MinValues.set(column.Path, lower)
		stats.MaxValues.set(column.Path, upper)
	}
	text, err := json.Marshal(stats)
	return string(text), err
}

// statsBounds returns JSON values, or nil for a bound that JSON or readers cannot express.
func statsBounds(column parquetio.ColumnStats) (lower, upper any) {
	switch dataType := column.Type.(type) {
	case *arrow.Float32Type:
		return floatBounds(column, math.MaxFloat32)
	case *arrow.Float64Type:
		return floatBounds(column, math.MaxFloat64)
	case *arrow.Decimal128Type:
		return json.Number(formatDecimal(column.Min.(decimal128.Num), dataType)), json.Number(formatDecimal(column.Max.(decimal128.Num), dataType))
	case *arrow.Date32Type:
		return timeBounds(arrow.Date32(column.Min.(int64)).ToTime(), arrow.Date32(column.Max.(int64)).ToTime(), time.DateOnly)
	case *arrow.TimestampType:
		layout := "2006-01-02T15:04:05.000"
		if dataType.TimeZone != "" {
			layout += "Z"
		}
		// The layout drops the microseconds, so the maximum is rounded up first.
		return timeBounds(time.UnixMicro(column.Min.(int64)), time.UnixMicro(column.Max.(int64)).Add(999*time.Microsecond), layout)
	}
	return column.Min, column.Max
}

// floatBounds gives no bound beside a NaN. Spark puts it above any maximum, and delta-rs's
// pyarrow reader takes a minimum as true of every row, so that x >= 0 would return the NaN.
func floatBounds(column parquetio.ColumnStats, largest float64) (lower, upper any) {
	least, ok := column.Min.(float64)
	if !ok || column.HasNaN {
		return nil, nil
	}
	if !math.IsInf(least, -1) {
		lower = json.Number(formatFloat(min(least, largest), 64))
	}
	if greatest := column.Max.(float64); !math.IsInf(greatest, 1) {
		upper = json.Number(formatFloat(max(greatest, -largest), 64))
	}
	return lower, upper
}

// timeBounds keeps to the years 1 to 9999, which all readers parse.
func timeBounds(least, greatest time.Time, layout string) (lower, upper any) {
	first, last := time.Time{}, time.Date(9999, 12, 31, 23, 59, 59, 999_999_999, time.UTC)
	if !least.Before(first) {
		lower = slices.MinFunc([]time.Time{least, last}, time.Time.Compare).UTC().Format(layout)
	}
	if !greatest.After(last) {
		upper = slices.MaxFunc([]time.Time{greatest, first}, time.Time.Compare).UTC().Format(layout)
	}
	return lower, upper
}
