package deltalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/scalar"
)

const (
	nullFolder = "__HIVE_DEFAULT_PARTITION__"
	// A file system allows a name 255 bytes, and a bucket a whole key 1,024.
	maxFolderBytes  = 255
	maxFoldersBytes = 700

	utcPartitionLayout = "2006-01-02T15:04:05.000000Z"
)

// formatPartitionValue returns a value as the log spells it. "" is null.
func formatPartitionValue(column arrow.Array, row int) (string, error) {
	if column.IsNull(row) {
		return "", nil
	}
	var text string
	switch column := column.(type) {
	case *array.Null:
	case *array.String:
		text = strings.Clone(column.Value(row))
	case *array.Binary:
		text = string(column.Value(row))
	case *array.Boolean, *array.Int8, *array.Int16, *array.Int32, *array.Int64:
		text = column.ValueStr(row)
	case *array.Float32:
		text = formatFloat(float64(column.Value(row)), 32)
	case *array.Float64:
		text = formatFloat(column.Value(row), 64)
	case *array.Decimal128:
		text = formatDecimal(column.Value(row), column.DataType())
	case *array.Date32:
		text = formatPartitionTime(column.Value(row).ToTime(), time.DateOnly)
	case *array.Timestamp:
		layout := utcPartitionLayout
		if column.DataType().(*arrow.TimestampType).TimeZone == "" {
			layout = "2006-01-02 15:04:05.000000"
		}
		text = formatPartitionTime(time.UnixMicro(int64(column.Value(row))).UTC(), layout)
	default:
		return "", fmt.Errorf("a table cannot be partitioned by a %s", TypeName(column.DataType()))
	}
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("the partition value %.64q is not UTF-8, so the log cannot hold it", text)
	}
	return text, nil
}

// formatFloat keeps a decimal point, and so the sign of zero, and spells infinity as Java does.
func formatFloat(value float64, bits int) string {
	text := strconv.FormatFloat(value, 'G', -1, bits)
	switch {
	case math.IsInf(value, 0):
		return strings.TrimPrefix(text, "+") + "inity"
	case !strings.ContainsAny(text, ".EN"):
		return text + ".0"
	}
	return strings.Replace(text, "E+", "E", 1)
}

// formatDecimal gives exact digits at the type's full scale.
func formatDecimal(value decimal128.Num, dataType arrow.DataType) string {
	scale := int(dataType.(*arrow.Decimal128Type).Scale)
	return new(big.Rat).SetFrac(value.BigInt(), decimal128.GetScaleMultiplier(scale).BigInt()).FloatString(scale)
}

func formatPartitionTime(moment time.Time, layout string) string {
	if moment.Year() > 9999 {
		return "+" + moment.Format(layout)
	}
	return moment.Format(layout)
}

func parsePartitionValue(text string, dataType arrow.DataType) (scalar.Scalar, error) {
	if text == "" || dataType.ID() == arrow.NULL {
		return scalar.MakeNullScalar(dataType), nil
	}
	switch dataType := dataType.(type) {
	case *arrow.Decimal128Type:
		number, ok := new(big.Rat).SetString(text)
		if ok {
			number.Mul(number, new(big.Rat).SetInt(decimal128.GetScaleMultiplier(int(dataType.Scale)).BigInt()))
		}
		if !ok || !number.IsInt() || number.Num().BitLen() > 127 {
			return nil, strconv.ErrSyntax
		}
		return scalar.NewDecimal128Scalar(decimal128.FromBigInt(number.Num()), dataType), nil
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, err
		}
		text = strconv.FormatInt(number, 10) // Arrow would take 010 as octal
	case *arrow.Date32Type:
		moment, err := parsePartitionTime(text)
		return scalar.NewDate32Scalar(arrow.Date32FromTime(moment)), err
	case *arrow.TimestampType:
		moment, err := parsePartitionTime(text)
		return scalar.NewTimestampScalar(arrow.Timestamp(moment.UnixMicro()), dataType), err
	}
	return scalar.ParseScalar(dataType, text)
}

// parsePartitionTime reads a date or a timestamp, of any year. Without a zone it is UTC.
func parsePartitionTime(text string) (time.Time, error) {
	end := 1 + strings.IndexByte(text[1:], '-')
	year, err := strconv.Atoi(text[:end])
	if err != nil {
		return time.Time{}, err
	}
	// Go parses only four-digit years, but the calendar repeats every 400.
	standIn := 2000 + year%400
	text = strconv.Itoa(standIn) + strings.Replace(text[end:], " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment.UTC().AddDate(year-standIn, 0, 0), nil
		}
	}
	return time.Time{}, errors.New("not a date or timestamp")
}

// partitionFolders returns the Hive-style folders of a partition, ending in a
// slash. Names too long to store give way to a digest: the log has the values.
func partitionFolders(names, values []string) string {
	var folders strings.Builder
	fits := true
	for i, name := range names {
		value := escapeFolder(values[i])
		switch values[i] {
		case "":
			value = nullFolder
		case nullFolder:
			value = "%5F" + nullFolder[1:]
		}
		folder := escapeFolder(name) + "=" + value
		fits = fits && len(folder) <= maxFolderBytes
		folders.WriteString(folder + "/")
	}
	if !fits || folders.Len() > maxFoldersBytes {
		digest := sha256.Sum256([]byte(folders.String()))
		return fmt.Sprintf("partition-%x/", digest[:16])
	}
	return folders.String()
}

// escapeFolder escapes what Hive does, and a last dot or space, which some stores drop.
func escapeFolder(text string) string {
	var escaped strings.Builder
	for i := range len(text) {
		c := text[i]
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7F{[]^<>|", c) >= 0 || (i == len(text)-1 && (c == '.' || c == ' ')) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
