package plan

import (
	"cmp"
	"strings"
	"time"
)

// OrderTolerance is the largest difference of modification times that may contradict the order of two names.
const OrderTolerance = time.Minute

// CompareNames orders names by their bytes, except that numbers compare by value: batch-9 sorts before batch-10.
func CompareNames(a, b string) int {
	for restA, restB := a, b; restA != "" && restB != ""; {
		numberA, numberB := getLeadingDigits(restA), getLeadingDigits(restB)
		if numberA == "" || numberB == "" {
			if restA[0] != restB[0] {
				return cmp.Compare(restA[0], restB[0])
			}
			restA, restB = restA[1:], restB[1:]
			continue
		}
		restA, restB = restA[len(numberA):], restB[len(numberB):]
		numberA, numberB = strings.TrimLeft(numberA, "0"), strings.TrimLeft(numberB, "0")
		if order := cmp.Or(cmp.Compare(len(numberA), len(numberB)), strings.Compare(numberA, numberB)); order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(countSignificantBytes(a), countSignificantBytes(b)), strings.Compare(a, b))
}

func getLeadingDigits(text string) string {
	end := 0
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	return text[:end]
}

// countSignificantBytes returns the length of a name in which each number counts as one byte.
func countSignificantBytes(name string) (count int) {
	for ; name != ""; count++ {
		name = name[max(1, len(getLeadingDigits(name))):]
	}
	return count
}

// ContradictsNameOrder reports whether the file whose name sorts first is newer by more than OrderTolerance.
func ContradictsNameOrder(firstModTime, secondModTime time.Time) bool {
	return firstModTime.Sub(secondModTime) > OrderTolerance
}
