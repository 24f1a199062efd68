package ingest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/deltalog/expr"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// Definition holds the options that are stored in the table itself, where every engine honours them.
type Definition struct {
	// Checks are CHECK constraints, each "name: condition". A table that lacks one gets it, if its rows allow.
	Checks []string
	// Generate holds a new table's generated columns, each "column = expression".
	Generate []string
	// Description and Properties, each "key=value", are for a new table.
	Description string
	Properties  []string
}

// namedExpression is a constraint or a generated column.
type namedExpression struct{ name, text string }

// definition is a Definition that has been parsed.
type definition struct {
	checks, generated []namedExpression
	description       string
	properties        map[string]string
}

var (
	checkSyntax    = regexp.MustCompile(`(?s)^\s*(\w+)\s*:\s*(\S.*?)\s*$`)
	generateSyntax = regexp.MustCompile(`(?s)^\s*([^\s=,;{}()]+)\s*=\s*(\S.*?)\s*$`)
)

func (d Definition) parse() (parsed definition, err error) {
	parsed = definition{description: d.Description, properties: map[string]string{}}
	if parsed.checks, err = parseNamed("--check", d.Checks, checkSyntax, "positive: amount > 0"); err != nil {
		return parsed, err
	}
	if parsed.generated, err = parseNamed("--generate", d.Generate, generateSyntax, "day = CAST(ts AS DATE)"); err != nil {
		return parsed, err
	}
	for _, property := range d.Properties {
		key, value, ok := strings.Cut(property, "=")
		switch key = strings.TrimSpace(key); {
		case !ok || key == "":
			return parsed, fmt.Errorf("--property %q is not of the form key=value", property)
		case strings.HasPrefix(strings.ToLower(key), deltalog.ConstraintPrefix):
			return parsed, fmt.Errorf("--property %s: add constraints with --check", key)
		}
		parsed.properties[key] = strings.TrimSpace(value)
	}
	parsed.properties, err = deltalog.NormalizeProperties(parsed.properties)
	return parsed, err
}

func parseNamed(flag string, texts []string, syntax *regexp.Regexp, example string) (parsed []namedExpression, err error) {
	for _, text := range texts {
		parts := syntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("%s %q is not of the form %q", flag, text, example)
		}
		if slices.ContainsFunc(parsed, func(e namedExpression) bool { return sameColumn(e.name, parts[1]) }) {
			return nil, fmt.Errorf("%s names %s twice", flag, parts[1])
		}
		if _, err := expr.Columns(parts[2]); err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, parts[1], err)
		}
		parsed = append(parsed, namedExpression{parts[1], parts[2]})
	}
	return parsed, nil
}

// compileStorable refuses what another engine, or another day, would evaluate differently.
func (e namedExpression) compileStorable(flag string, schema *arrow.Schema) (*expr.Expr, error) {
	compiled, err := expr.Compile(e.text, schema)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s %s: %w", flag, e.name, err)
	case !compiled.Deterministic():
		return nil, fmt.Errorf("%s %s: it depends on the clock, and a stored rule must depend on the row alone", flag, e.name)
	case !compiled.SparkReadable():
		return nil, fmt.Errorf("%s %s: Spark would read it differently; put column names in backticks", flag, e.name)
	}
	return compiled, nil
}

// stored is the spelling that goes into the table.
func (e namedExpression) stored(schema *arrow.Schema) string {
	text, _ := expr.Portable(e.text, schema)
	return text
}

// isStoredAs ignores spacing, which Spark changes when it stores an expression.
func (e namedExpression) isStoredAs(text string, schema *arrow.Schema) bool {
	squeeze := func(e namedExpression) string { return strings.Join(strings.Fields(e.stored(schema)), "") }
	return squeeze(e) == squeeze(namedExpression{text: text})
}

func (e namedExpression) constraintKey() string {
	return deltalog.ConstraintPrefix + strings.ToLower(e.name)
}

// newMetadata describes a new table that has the columns of a schema, and the generated ones.
func (d definition) newMetadata(schema *arrow.Schema, partitionBy []string, appID string) (*deltalog.Metadata, error) {
	schema, err := d.withGenerated(schema)
	if err != nil {
		return nil, err
	}
	var partitionColumns []string
	for _, wanted := range partitionBy {
		at := columnIndex(schema.Fields(), wanted)
		if at < 0 {
			return nil, fmt.Errorf("--partition-by: there is no column %q", wanted)
		}
		partitionColumns = append(partitionColumns, schema.Field(at).Name)
	}
	properties := maps.Clone(d.properties)
	properties[ledger.CreatorProperty] = appID
	for _, check := range d.checks {
		if _, err := check.compileStorable("--check", schema); err != nil {
			return nil, err
		}
		properties[check.constraintKey()] = check.stored(schema)
	}
	meta, err := deltalog.NewMetadata(schema, partitionColumns, properties)
	if err == nil && d.description != "" {
		meta.Description = &d.description
	}
	return meta, err
}

func columnIndex(fields []arrow.Field, name string) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return sameColumn(name, f.Name) })
}

func (d definition) withGenerated(schema *arrow.Schema) (*arrow.Schema, error) {
	fields := schema.Fields()
	plain := arrow.NewSchema(slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool {
		return slices.ContainsFunc(d.generated, func(g namedExpression) bool { return sameColumn(g.name, f.Name) })
	}), nil)
	for _, g := range d.generated {
		compiled, err := g.compileStorable("--generate", plain)
		if err != nil {
			return nil, err
		}
		field := arrow.Field{Name: g.name, Type: compiled.Type(), Nullable: true}
		field.Metadata = arrow.MetadataFrom(map[string]string{deltalog.GenerationKey: g.stored(plain)})
		switch at := columnIndex(fields, g.name); {
		case at < 0:
			fields = append(fields, field)
		case arrow.TypeEqual(fields[at].Type, field.Type):
			fields[at].Metadata = field.Metadata
		default:
			return nil, fmt.Errorf("--generate %s: the column is %s in the files or in --schema, but the expression gives %s; add a CAST, or use another name",
				g.name, deltalog.TypeName(fields[at].Type), deltalog.TypeName(field.Type))
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// sparkOnlyNotes tells of the rules that will keep delta-rs from writing the table.
func (d definition) sparkOnlyNotes() (notes []string) {
	for _, e := range slices.Concat(d.checks, d.generated) {
		if _, unknown := expr.Portable(e.text, arrow.NewSchema(nil, nil)); len(unknown) > 0 {
			notes = append(notes, fmt.Sprintf("%s uses %s, which delta-rs lacks: it can read the table but not write it; Spark can do both", e.name, unknown[0]))
		}
	}
	return notes
}
