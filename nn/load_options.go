package nn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/modelfile"
)

// LoadOptions adapt the keys of a file to the names of a model's tensors.
//
// A name selects the key that equals it and the keys that continue it after a dot, so "fc1"
// selects "fc1.weight" but not "fc10.weight". A name that selects nothing is an error.
type LoadOptions struct {
	// Rename maps names in the file to names in the model, such as "fc1" to "0". The longest
	// name that selects a key applies. A name that maps to "", such as "_orig_mod", is an optional
	// prefix that is removed before other names apply. The name "" selects every key, and so adds a prefix.
	Rename map[string]string
	// Skip lists the keys that are not loaded, by their names in the file, with or without a removed prefix.
	Skip []string
	// AllowMissing lists the model's tensors that keep their values if the file has none for them.
	AllowMissing []string
	// SkipHead loads nothing into the model's last layer that has tensors, and skips the keys from that
	// layer's index on. If this library wrote the file, and nothing is renamed, the head starts no later than the file's.
	SkipHead bool
}

// hasNamePrefix reports whether prefix is name or some leading dot-separated components of it.
func hasNamePrefix(name, prefix string) bool {
	prefix = strings.TrimSuffix(prefix, ".")
	return prefix == "" || name == prefix || strings.HasPrefix(name, prefix+".")
}

// joinNames joins two names, either of which may be empty.
func joinNames(prefix, name string) string {
	if prefix == "" || name == "" {
		return prefix + name
	}
	return prefix + "." + name
}

// renameKey returns the model's name for a key, and the key before and after each removal of a prefix.
// It deletes the names that it applies from unusedNames.
func (o LoadOptions) renameKey(key string, unusedNames map[string]string) (name string, aliases []string) {
	for {
		aliases = append(aliases, key)
		longest, isFound := "", false
		for prefix := range o.Rename {
			if hasNamePrefix(key, prefix) && len(prefix) >= len(longest) {
				longest, isFound = prefix, true
			}
		}
		if !isFound {
			return key, aliases
		}
		delete(unusedNames, longest)
		replacement := strings.TrimSuffix(o.Rename[longest], ".")
		rest := strings.TrimPrefix(key[len(strings.TrimSuffix(longest, ".")):], ".")
		if replacement != "" || rest == key {
			return joinNames(replacement, rest), aliases
		}
		key = rest
	}
}

// renameTensors returns the tensors that are not skipped, under the model's names.
func (o LoadOptions) renameTensors(stored map[string]modelfile.Tensor) (map[string]modelfile.Tensor, error) {
	tensors, sourceKeys := map[string]modelfile.Tensor{}, map[string]string{}
	unusedRenames, unusedSkips := maps.Clone(o.Rename), slices.Clone(o.Skip)
	keys := slices.Sorted(maps.Keys(stored))
	for _, key := range keys {
		name, aliases := o.renameKey(key, unusedRenames)
		selectsKey := func(prefix string) bool {
			return slices.ContainsFunc(aliases, func(alias string) bool { return hasNamePrefix(alias, prefix) })
		}
		if slices.ContainsFunc(o.Skip, selectsKey) {
			unusedSkips = slices.DeleteFunc(unusedSkips, selectsKey)
			continue
		}
		if other, isDuplicate := sourceKeys[name]; isDuplicate {
			return nil, fmt.Errorf("the keys %q and %q both map to %q", other, key, name)
		}
		tensors[name], sourceKeys[name] = stored[key], key
	}
	maps.DeleteFunc(unusedRenames, func(_, replacement string) bool { return replacement == "" })
	if unused := slices.AppendSeq(unusedSkips, maps.Keys(unusedRenames)); len(unused) > 0 {
		return nil, fmt.Errorf("cannot rename or skip %q, which selects none of the file's keys: %.200s", slices.Min(unused), strings.Join(keys, ", "))
	}
	return tensors, nil
}

// adaptFile returns file with exactly the tensors that o selects for m. A tensor that keeps its value
// gets that value. isPartial reports whether there is such a tensor, or a skipped key.
func (o LoadOptions) adaptFile(file *modelfile.File, m *Model) (_ *modelfile.File, isPartial bool, err error) {
	if slices.Contains(o.Skip, "") {
		return nil, false, errors.New("a name to skip is empty")
	}
	stored := maps.Clone(file.Tensors)
	if file.Header != nil {
		maps.DeleteFunc(stored, func(key string, _ modelfile.Tensor) bool { return strings.HasPrefix(key, modelfile.StatePrefix) })
	}
	tensors, err := o.renameTensors(stored)
	if err != nil {
		return nil, false, err
	}
	for _, prefix := range o.AllowMissing {
		if prefix == "" || !slices.ContainsFunc(m.tensors, func(p *Param) bool { return hasNamePrefix(p.Name, prefix) }) {
			return nil, false, fmt.Errorf("cannot allow %q to be missing, because it selects no tensor of the model %q", prefix, m)
		}
	}
	isInHead := func(string) bool { return false }
	if o.SkipHead {
		headIndex := findLastLayerIndex(m.tensorsByName)
		if file.Header != nil && len(o.Rename) == 0 {
			headIndex = min(headIndex, findLastLayerIndex(stored))
		}
		if headIndex < 0 {
			return nil, false, fmt.Errorf("the model %q or the file has no head, because no numbered layer has tensors", m)
		}
		isInHead = func(name string) bool { return parseLayerIndex(name) >= headIndex }
		maps.DeleteFunc(tensors, func(name string, _ modelfile.Tensor) bool { return isInHead(name) })
	}
	if len(tensors) == 0 && len(stored) > 0 {
		return nil, false, errors.New("every key of the file is skipped, so there is nothing to load")
	}
	isPartial = len(tensors) < len(stored)
	storedNames := slices.Sorted(maps.Keys(tensors))
	for _, p := range m.tensors {
		switch _, isStored := tensors[p.Name]; {
		case isStored:
		case isInHead(p.Name) || slices.ContainsFunc(o.AllowMissing, func(prefix string) bool { return hasNamePrefix(p.Name, prefix) }):
			tensors[p.Name], isPartial = encodeTensor(permuteAxes(p.Value, p.fileAxes)), true
		case len(o.Rename) > 0:
			return nil, false, fmt.Errorf("after renaming, %w", m.newMissingTensorError(p.Name, storedNames))
		default:
			return nil, false, m.newMissingTensorError(p.Name, storedNames)
		}
	}
	return &modelfile.File{Header: file.Header, Tensors: tensors}, isPartial, nil
}

// parseLayerIndex returns the index of the model's layer that a tensor's name starts with, or -1.
func parseLayerIndex(name string) int {
	component, _, _ := strings.Cut(name, ".")
	index, err := strconv.Atoi(component)
	if err != nil {
		return -1
	}
	return index
}

// findLastLayerIndex returns the index of the last layer that has a tensor, or -1.
func findLastLayerIndex[T any](tensors map[string]T) int {
	lastIndex := -1
	for name := range tensors {
		lastIndex = max(lastIndex, parseLayerIndex(name))
	}
	return lastIndex
}
