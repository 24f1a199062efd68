package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// File is a config file, with its variables expanded.
type File struct {
	Listen    Setting
	Defaults  []Setting
	Pipelines []Pipeline
}

// Pipeline is one entry of a File. Name may be absent.
type Pipeline struct {
	// Where is "FILE:LINE".
	Where               string
	Name, Source, Table Setting
	Options             []Setting
}

// Read returns the file at path, whose options are those of flags, or all that is wrong with its form.
func Read(path string, flags *pflag.FlagSet) (*File, []error) {
	root, err := readDocument(path)
	if err != nil {
		return nil, []error{err}
	}
	r, file := &reader{path: path, flags: flags}, &File{}
	for key, entry := range r.entries(root, "the file", []string{"listen", "defaults", "pipelines"}) {
		switch key {
		case "listen":
			file.Listen = r.setting(key, entry)
		case "defaults":
			for key, entry := range r.entries(entry.value, "defaults", keysOf(flags)) {
				file.Defaults = append(file.Defaults, r.setting(key, entry))
			}
		case "pipelines":
			if entry.value.Kind != yaml.SequenceNode {
				r.fail(entry.key, "pipelines must be a list, with a dash before each")
				continue
			}
			for _, node := range entry.value.Content {
				file.Pipelines = append(file.Pipelines, r.pipeline(resolved(node)))
			}
		}
	}
	if len(file.Pipelines) == 0 && len(r.problems) == 0 {
		r.fail(root, "there are no pipelines")
	}
	return file, r.problems
}

func readDocument(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: a config file can be at most 1 MiB", path)
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the file is empty", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, fmt.Errorf("%s: there is a second document; remove the --- between them", path)
	}
	return document.Content[0], nil
}

// reader walks a document and collects its problems.
type reader struct {
	path     string
	flags    *pflag.FlagSet
	problems []error
}

type entry struct{ key, value *yaml.Node }

func (r *reader) where(node *yaml.Node) string { return fmt.Sprintf("%s:%d", r.path, node.Line) }

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, fmt.Errorf("%s: %s", r.where(node), fmt.Sprintf(format, args...)))
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries yields those entries of a mapping that have a known key, once each.
func (r *reader) entries(node *yaml.Node, what string, known []string) iter.Seq2[string, entry] {
	return func(yield func(string, entry) bool) {
		if node.Kind != yaml.MappingNode {
			r.fail(node, "%s must hold lines of the form `key: value`", what)
			return
		}
		lines := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := keyOf(pair[0].Value)
			switch {
			case !slices.Contains(known, key):
				r.fail(pair[0], "%s cannot have the key %.60q; %s", what, pair[0].Value, r.advice(key, known))
			case lines[key] != 0:
				r.fail(pair[0], "%s is set already, on line %d", key, lines[key])
			case !yield(key, entry{pair[0], resolved(pair[1])}):
				return
			}
			lines[key] = pair[0].Line
		}
	}
}

func (r *reader) advice(key string, known []string) string {
	if key == "<<" || r.flags.Lookup(key) != nil {
		return "options go under defaults or in a pipeline"
	}
	if meant := nearest(strings.ToLower(key), known); meant != "" {
		return "did you mean " + meant + "?"
	}
	if slices.Contains(known, "pipelines") {
		return "it takes " + strings.Join(known, ", ")
	}
	return "options are named as in `deltaload watch --help`"
}

func (r *reader) pipeline(node *yaml.Node) Pipeline {
	p := Pipeline{Where: r.where(node)}
	own := map[string]*Setting{"name": &p.Name, "source": &p.Source, "table": &p.Table}
	before := len(r.problems)
	for key, entry := range r.entries(node, "a pipeline", append(keysOf(r.flags), "name", "source", "table")) {
		if setting := r.setting(key, entry); own[key] != nil {
			*own[key] = setting
		} else {
			p.Options = append(p.Options, setting)
		}
	}
	if len(r.problems) == before && (p.Source.Value() == "" || p.Table.Value() == "") {
		r.fail(node, "a pipeline needs a source and a table")
	}
	return p
}

// setting takes values as they are written, so that YAML's own types cannot change "007" or "no".
func (r *reader) setting(key string, e entry) Setting {
	setting := Setting{Key: key, Where: r.where(e.key), Written: e.value.Value}
	nodes := []*yaml.Node{e.value}
	if e.value.Kind == yaml.SequenceNode && isRepeatable(r.flags.Lookup(key)) {
		nodes = e.value.Content
	}
	for _, node := range nodes {
		value := resolved(node)
		text, references, err := expand(value.Value)
		switch {
		case value.Kind != yaml.ScalarNode:
			r.fail(node, "%s takes a plain value here; quote one that holds a colon or brackets", key)
		case value.ShortTag() == "!!null":
			r.fail(node, "%s has no value; if you mean the text, quote it", key)
		case value.Style&yaml.TaggedStyle != 0:
			r.fail(node, "%s has a YAML tag; quote a value that starts with !", key)
		case err != nil:
			r.fail(node, "%s: %v", key, err)
		}
		setting.Values, setting.references = append(setting.Values, text), append(setting.references, references...)
	}
	return setting
}

func isRepeatable(flag *pflag.Flag) bool {
	if flag == nil {
		return false
	}
	_, isSlice := flag.Value.(pflag.SliceValue)
	return isSlice || flag.Value.Type() == "names"
}
