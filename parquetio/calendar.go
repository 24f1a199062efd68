package parquetio

import (
	"regexp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"
)

// Footer keys by which Spark selects the calendar of a file.
const (
	sparkVersionKey        = "org.apache.spark.version"
	sparkLegacyDateTimeKey = "org.apache.spark.legacyDateTime"
	sparkLegacyInt96Key    = "org.apache.spark.legacyINT96"
	sparkTimeZoneKey       = "org.apache.spark.timeZone"
	sparkSchemaKey         = "org.apache.spark.sql.parquet.row.metadata"
)

// The first Spark versions that write the proleptic Gregorian calendar. Spark compares versions as strings.
const (
	firstProlepticVersion      = "3.0.0"
	firstProlepticInt96Version = "3.1.0"
)

// The footer metadata that makes Spark read a file's dates and timestamps unchanged, in every rebase mode.
const (
	ProlepticMetadataKey   = sparkVersionKey
	ProlepticMetadataValue = firstProlepticInt96Version
)

var prolepticMetadata = []format.KeyValue{{Key: ProlepticMetadataKey, Value: ProlepticMetadataValue}}

const (
	secondsPerDay   = 86_400
	julianUnixEpoch = 2_440_588 // the Julian day number of 1970-01-01
	// firstGregorianDay is 1582-10-15, in days since 1970. The hybrid calendar is Julian before it.
	firstGregorianDay = -141_427
	// firstUnshiftedSecond is 1900-01-01T00:00:00Z. Before it, the two calendars of Spark also differ in time zone offsets.
	firstUnshiftedSecond = -2_208_988_800
	maxOffsetSeconds     = 18 * 3600
)

var (
	utcZonePattern         = regexp.MustCompile(`^(Z|(Etc/)?(UTC?|UCT|GMT0?|Universal|Zulu|Greenwich))$|^(Etc/GMT|UTC?|GMT)?[+-][0:]+$`)
	fixedOffsetZonePattern = regexp.MustCompile(`^(Etc/GMT|UTC?|GMT)?[+-][0-9:]+$`)
)

// calendars has the calendars of a file's INT96 columns and of its other date and
// timestamp columns. nil is the proleptic Gregorian calendar, which needs no rebase.
type calendars struct{ dateTime, int96 *hybridCalendar }

// hybridCalendar converts values from the Julian-Gregorian calendar of Spark 2 to those with the same proleptic Gregorian text.
type hybridCalendar struct {
	// timeZone is that of the writer, or "" if the footer has none.
	timeZone             string
	isUTC, isFixedOffset bool
	// isAmbiguous is set for a Spark file without a version. Spark reads one according to its configuration.
	isAmbiguous bool
}

// UsesLegacyCalendar reports whether a file with this footer metadata may store values before 1900 in Spark's legacy calendar.
func UsesLegacyCalendar(keyValues []format.KeyValue) bool {
	return detectCalendars(keyValues) != calendars{}
}

func detectCalendars(keyValues []format.KeyValue) (result calendars) {
	metadata := map[string]string{}
	for _, pair := range keyValues {
		metadata[pair.Key] = pair.Value
	}
	version, hasVersion := metadata[sparkVersionKey]
	_, hasSparkSchema := metadata[sparkSchemaKey]
	detect := func(legacyKey, firstVersion string) *hybridCalendar {
		_, isLegacy := metadata[legacyKey]
		switch zone := metadata[sparkTimeZoneKey]; {
		case isLegacy || hasVersion && version < firstVersion:
			return &hybridCalendar{timeZone: zone, isUTC: utcZonePattern.MatchString(zone), isFixedOffset: fixedOffsetZonePattern.MatchString(zone)}
		case hasSparkSchema && !hasVersion:
			return &hybridCalendar{isAmbiguous: true}
		}
		return nil
	}
	return calendars{detect(sparkLegacyDateTimeKey, firstProlepticVersion), detect(sparkLegacyInt96Key, firstProlepticInt96Version)}
}

func (c *hybridCalendar) rebaseDates(days []int32) error {
	for i, day := range days {
		if day >= firstGregorianDay {
			continue
		}
		if c.isAmbiguous {
			return c.newRebaseError("a date before 1582-10-15")
		}
		days[i] += int32(computeDayShift(int64(day) * secondsPerDay))
	}
	return nil
}

// rebaseTimestamps converts the values whose result does not depend on a time zone database, and fails for the others.
func (c *hybridCalendar) rebaseTimestamps(timestamps []int64, unit arrow.TimeUnit) error {
	unitsPerSecond := int64(time.Second / unit.Multiplier())
	for i, timestamp := range timestamps {
		if timestamp >= firstUnshiftedSecond*unitsPerSecond {
			continue
		}
		second := divideFloor(timestamp, unitsPerSecond)
		shift := computeDayShift(second)
		// Spark takes some offset formats for UTC, so the shift must be the same at every offset.
		isExact := c.isUTC || c.isFixedOffset && computeDayShift(second-maxOffsetSeconds) == computeDayShift(second+maxOffsetSeconds)
		if !isExact {
			return c.newRebaseError("a timestamp before 1900")
		}
		timestamps[i] += shift * secondsPerDay * unitsPerSecond
	}
	return nil
}

func (c *hybridCalendar) newRebaseError(subject string) error {
	switch {
	case c.isAmbiguous:
		return newConversionError("%s may be in the Julian calendar, since Spark wrote the file without %s", subject, sparkVersionKey)
	case c.timeZone == "":
		return newConversionError("%s is in Spark's legacy calendar, and cannot be rebased without %s", subject, sparkTimeZoneKey)
	}
	return newConversionError("%s is in Spark's legacy calendar, and cannot be rebased exactly in time zone %q", subject, c.timeZone)
}

// computeDayShift returns the days to add to a Unix time of the hybrid calendar. As in Spark,
// a Julian February 29 that the Gregorian calendar lacks becomes March 1.
func computeDayShift(second int64) int64 {
	day := divideFloor(second, secondsPerDay)
	if day >= firstGregorianDay {
		return 0
	}
	// Counting years from March 1 puts the leap day last. This is that day of the Julian year 0.
	const julianMarchEpoch = -719_470
	year := divideFloor(4*(day-julianMarchEpoch)+3, 4*365+1)
	return divideFloor(year, 400) - divideFloor(year, 100) + 2
}

func divideFloor(dividend, divisor int64) int64 {
	if dividend%divisor < 0 {
		return dividend/divisor - 1
	}
	return dividend / divisor
}
