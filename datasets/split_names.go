package datasets

import (
	"regexp"
	"slices"
)

// The splits that a source can provide.
const (
	trainSplit = iota
	testSplit
	validationSplit
	splitCount
)

// splitKeywords are regular expressions for the names of each split in files and directories.
var splitKeywords = [splitCount]string{"train|training", "test|testing", "val|valid|validation|dev"}

// splitNamePatterns match names such as train, seg_train and TrainingSet.
var splitNamePatterns = func() (patterns [splitCount]*regexp.Regexp) {
	for split, keywords := range splitKeywords {
		patterns[split] = regexp.MustCompile(`(?i)(^|[^a-z])(` + keywords + `)(set|data|images)?($|[^a-z])`)
	}
	return patterns
}()

// parseSplitName returns the split that a name refers to, or −1.
func parseSplitName(name string) int {
	return slices.IndexFunc(splitNamePatterns[:], func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// An arrayRole identifies one array of a source.
type arrayRole struct {
	split     int
	isTargets bool
}
