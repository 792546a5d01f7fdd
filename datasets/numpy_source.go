package datasets

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/format/numpy"
	"github.com/descent/descent/internal/preprocess"
)

func (r sourceReader) readNPY(contents io.Reader) (*Source, error) {
	x, err := numpy.Read(contents)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(r.Target), ".npy") {
		return r.readMatrixWithTarget(x)
	}
	file, err := os.Open(r.Target)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	y, texts, err := numpy.ReadLabels(file)
	if err != nil {
		return nil, fileio.WrapPathError(r.Target, err)
	}
	data, err := r.pairArrays(x, y, texts, nil)
	return &Source{train: data}, err
}

func (r sourceReader) readMatrixWithTarget(x array.Array) (*Source, error) {
	if len(x.Shape) != 1 {
		return nil, errors.New("the array is not a matrix; set --target to a .npy file of labels or values")
	}
	t, err := preprocess.ConvertToTable(x)
	if err != nil {
		return nil, err
	}
	data, err := preprocess.FromTable(t, r.toPreprocessOptions(), r.fitted)
	return &Source{train: data}, err
}

// pairArrays combines inputs x with targets y, which index texts if that is not nil.
// firstSplit is the split of the same source that was read first, or nil.
func (r sourceReader) pairArrays(x, y array.Array, texts []string, firstSplit *preprocess.RawData) (*preprocess.RawData, error) {
	isFirstSplit := r.fitted == nil && firstSplit == nil
	if encoding := r.chooseSequenceEncoding(firstSplit); encoding != nil {
		return preprocess.FromSequences(x, y, texts, *encoding, isFirstSplit)
	}
	labels, err := preprocess.NewLabelArray(y, texts)
	if err != nil && preprocess.HasPixelTargets(x, y) { // One-hot targets are classes, whatever their shape.
		x.Downcast()
		return preprocess.FromPixelTargets(x, y, texts, isFirstSplit)
	}
	if err != nil {
		return nil, err
	}
	if y.ExampleSize() > 1 && r.Task == preprocess.Regression {
		return nil, fmt.Errorf("each target is a one-hot row of %d classes, but --task is regression", y.ExampleSize())
	}
	// Flat examples are table rows if they were in training.
	var isTabular bool
	switch {
	case r.fitted != nil:
		isTabular = r.fitted.IsTabular()
	case firstSplit != nil:
		isTabular = firstSplit.IsTabular()
	default:
		isTabular = preprocess.IsFeatureMatrix(x)
	}
	if isTabular && len(x.Shape) < 2 {
		return preprocess.FromFeatureMatrix(x, labels)
	}
	labels.AreClassIndices = labels.AreClassIndices || y.Kind == array.Uint8
	x.Downcast()
	return preprocess.FromArrays(x, labels, isFirstSplit)
}

var (
	anySplitKeyword = strings.Join(splitKeywords[:], "|")
	npzNamePattern  = regexp.MustCompile(
		`^(?:(` + anySplitKeyword + `)_?)?(?:(x|images|data|features|inputs|arr_0)|y|labels?|targets?|arr_1)(?:_?(` + anySplitKeyword + `))?\.npy$`)
)

// An npzArchive is the members of a .npz file by role, and the names of those that have none.
type npzArchive struct {
	members     map[arrayRole]*zip.File
	unusedNames []string
}

func openNPZ(contents io.Reader) (*npzArchive, error) {
	members, err := numpy.ListArchive(contents)
	if err != nil {
		return nil, err
	}
	archive := &npzArchive{members: map[arrayRole]*zip.File{}}
	var names []string
	for _, member := range members {
		names = append(names, member.Name)
		match := npzNamePattern.FindStringSubmatch(strings.ToLower(member.Name))
		if match == nil {
			archive.unusedNames = append(archive.unusedNames, strings.TrimSuffix(member.Name, ".npy"))
			continue
		}
		role := arrayRole{max(parseSplitName(match[1]+match[3]), trainSplit), match[2] == ""}
		if other := archive.members[role]; other != nil {
			return nil, fmt.Errorf("%s and %s could be the same array", other.Name, member.Name)
		}
		archive.members[role] = member
	}
	if !archive.hasSplit(trainSplit) && !archive.hasSplit(testSplit) && !archive.hasSplit(validationSplit) {
		return nil, fmt.Errorf("expected arrays named like x_train and y_train, or x and y, but found %.200s", strings.Join(names, ", "))
	}
	return archive, nil
}

func (a *npzArchive) hasSplit(split int) bool { return a.members[arrayRole{split, false}] != nil }

// readMember returns texts as [numpy.ReadLabels] does, if the role is targets.
func (a *npzArchive) readMember(role arrayRole) (values array.Array, texts []string, err error) {
	member := a.members[role]
	if member == nil { // Only targets can be absent from a split.
		keyword, _, _ := strings.Cut(splitKeywords[role.split], "|")
		return values, nil, fmt.Errorf("there is no array named like y_%s", keyword)
	}
	contents, err := member.Open()
	if err != nil {
		return values, nil, fileio.WrapPathError(member.Name, err)
	}
	defer contents.Close()
	if role.isTargets {
		values, texts, err = numpy.ReadLabels(contents)
	} else {
		values, err = numpy.Read(contents)
	}
	return values, texts, fileio.WrapPathError(member.Name, err)
}

// readNPZInputs returns the inputs to predict: the split that a model would be tested on.
func readNPZInputs(contents io.Reader) (array.Array, error) {
	archive, err := openNPZ(contents)
	if err != nil {
		return array.Array{}, err
	}
	split := trainSplit
	if archive.hasSplit(testSplit) {
		split = testSplit
	} else if archive.hasSplit(validationSplit) {
		split = validationSplit
	}
	x, _, err := archive.readMember(arrayRole{split, false})
	return x, err
}

func (r sourceReader) readNPZ(contents io.Reader) (*Source, error) {
	archive, err := openNPZ(contents)
	if err != nil {
		return nil, err
	}
	var splits []*preprocess.RawData
	var firstSplit *preprocess.RawData
	for split := range splitCount {
		if !archive.hasSplit(split) {
			continue
		}
		x, _, err := archive.readMember(arrayRole{split, false})
		if err != nil {
			return nil, err
		}
		y, texts, err := archive.readMember(arrayRole{split, true})
		if err != nil {
			return nil, err
		}
		data, err := r.pairArrays(x, y, texts, firstSplit)
		if err != nil {
			return nil, err
		}
		splits = append(splits, data)
		firstSplit = splits[0]
	}
	source := newSource(splits...)
	source.notes = preprocess.AppendListNote(nil, "Unused arrays", archive.unusedNames)
	return source, nil
}
