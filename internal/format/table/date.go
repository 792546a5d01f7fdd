package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// toDays returns the days since 1970.
func toDays(t time.Time) float64 { return float64(t.Unix()) / secondsPerDay }

// fromDays is the inverse of toDays. A date without a time zone is in UTC.
func fromDays(dayCount float64) time.Time {
	return time.Unix(int64(math.Round(dayCount*secondsPerDay)), 0).UTC()
}

// datePattern matches three fields, of which one may be a month name, and an optional time.
var datePattern = regexp.MustCompile(
	`^(\d{1,4}|[A-Za-z]{3,9})[-/. ]+(\d{1,2}|[A-Za-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})(?:,?[ T]+(\d.*))?$`)

func parseDate(text string) (cellType, float64) {
	if len(text) >= len(time.DateOnly) && text[4] == '-' { // a fast path for ISO 8601
		for _, layout := range [...]string{time.DateOnly, time.DateTime, time.RFC3339} {
			if len(layout) == len(text) || layout == time.RFC3339 {
				if t, err := time.Parse(layout, text); err == nil {
					return dateCell, toDays(t)
				}
			}
		}
	}
	if colon := strings.IndexByte(text, ':'); colon == 1 || colon == 2 {
		dayFraction, ok := parseTimeOfDay(text)
		return typeIfValid(ok, timeCell), dayFraction
	}
	if len(text) < len("1/1/24") || text[len(text)-1]-'0' > 9 && !strings.ContainsAny(text[len(text)-1:], "ZCMm") {
		return stringCell, 0
	}
	match := datePattern.FindStringSubmatch(text)
	if match == nil {
		return stringCell, 0
	}
	dayFraction, ok := parseTimeOfDay(match[4])
	first, second, third := match[1], match[2], match[3]
	hasMonthName := first[0] > '9' || second[0] > '9'
	// 1.2.10 is more likely a version number than a date.
	if !ok || len(first) != 4 && len(third) != 4 && (len(third) != 2 || !hasMonthName && !strings.Contains(text, "/")) {
		return stringCell, 0
	}
	if len(first) == 4 && first[0] <= '9' {
		x, ok := parseCivilDate(first, second, third)
		return typeIfValid(ok, dateCell), x + dayFraction
	}
	x, isValidDayFirst := parseCivilDate(third, second, first)
	y, isValidMonthFirst := parseCivilDate(third, first, second)
	switch {
	case hasMonthName:
		return typeIfValid(isValidDayFirst || isValidMonthFirst, dateCell), x + y + dayFraction
	case isValidDayFirst && isValidMonthFirst && x == y:
		return dateCell, x + dayFraction
	case isValidDayFirst && isValidMonthFirst:
		return ambiguousDateCell, x + dayFraction
	case isValidDayFirst:
		return dayFirstCell, x + dayFraction
	}
	return typeIfValid(isValidMonthFirst, monthFirstCell), y + dayFraction
}

func typeIfValid(isValid bool, typ cellType) cellType {
	if isValid {
		return typ
	}
	return stringCell
}

// parseCivilDate returns zero and false for a date that does not exist.
func parseCivilDate(year, month, day string) (_ float64, ok bool) {
	y, _ := strconv.Atoi(year)
	m, _ := strconv.Atoi(month)
	d, _ := strconv.Atoi(day)
	for candidate := time.January; candidate <= time.December && m == 0; candidate++ {
		if len(month) >= 3 && strings.HasPrefix(strings.ToLower(candidate.String()), strings.ToLower(month)) {
			m = int(candidate)
		}
	}
	if len(year) == 2 {
		y += 1900 + 100*min(1, max(0, 69-y)) // the pivot year of package time
	}
	t := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
	if int(t.Month()) != m || t.Day() != d {
		return 0, false
	}
	return toDays(t), true
}

// parseTimeOfDay returns a fraction of a day.
func parseTimeOfDay(text string) (_ float64, ok bool) {
	if text == "" {
		return 0, true
	}
	text = strings.TrimSuffix(strings.ReplaceAll(strings.ToUpper(text), " ", ""), "UTC")
	for _, layout := range [...]string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
		for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(time.DateOnly+" "+layout+zone, "1970-01-01 "+text); err == nil {
				return toDays(t), true
			}
		}
	}
	return 0, false
}

// swapDayAndMonth returns the other interpretation of an ambiguous date.
func swapDayAndMonth(value float64) float64 {
	t := fromDays(value)
	return toDays(time.Date(t.Year(), time.Month(t.Day()), int(t.Month()), t.Hour(), t.Minute(), t.Second(), 0, time.UTC))
}
