package deltalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/deltaload/deltaload/internal/columnar"
)

// Spark refuses these in a column name unless columns are mapped.
const forbiddenInNames = " ,;{}()\n\t="

// ownKeyPrefix marks the field metadata that Evolve takes over.
const ownKeyPrefix = "deltaload."

// jsonValuedKeys is the field metadata whose values the protocol does not store as strings.
var jsonValuedKeys = []string{
	"delta.identity.start", "delta.identity.step", keyHighWaterMark,
	"delta.identity.allowExplicitInsert", "delta.typeChanges", "__COLLATIONS",
}

const keyHighWaterMark = "delta.identity.highWaterMark"

// schemaWriter renders Arrow types as schema JSON. It edits existing JSON as
// text, so that whatever other engines put there survives.
type schemaWriter struct {
	mapped bool
	lastID int64
	// retypes makes evolving change the types of existing fields, and add none.
	retypes bool
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

func (w *schemaWriter) dataType(dataType arrow.DataType, depth int) (string, error) {
	if depth > maxNesting {
		return "", errTooDeep
	}
	if p, ok := primitiveOf(dataType); ok {
		return quote(p.delta), nil
	}
	switch t := dataType.(type) {
	case *arrow.Decimal128Type:
		_, err := decimalOf(int(t.Precision), int(t.Scale))
		return fmt.Sprintf(`"decimal(%d,%d)"`, t.Precision, t.Scale), err
	case *arrow.StructType:
		return w.structType(t.Fields(), depth+1)
	case *arrow.ListType:
		element, err := w.dataType(t.Elem(), depth+1)
		return fmt.Sprintf(`{"type":"array","elementType":%s,"containsNull":%t}`, element, t.ElemField().Nullable), err
	case *arrow.MapType:
		key, keyErr := w.dataType(t.KeyType(), depth+1)
		value, valueErr := w.dataType(t.ItemType(), depth+1)
		return fmt.Sprintf(`{"type":"map","keyType":%s,"valueType":%s,"valueContainsNull":%t}`, key, value, t.ItemField().Nullable), cmp.Or(keyErr, valueErr)
	}
	return "", fmt.Errorf("no Delta type matches %v", dataType)
}

func (w *schemaWriter) structType(fields []arrow.Field, depth int) (string, error) {
	if len(fields) == 0 {
		return "", errors.New("a table or struct needs at least one field")
	}
	if err := checkDistinct(fields); err != nil {
		return "", err
	}
	rendered := make([]string, len(fields))
	for i, field := range fields {
		var err error
		if rendered[i], err = w.field(field, depth); err != nil {
			return "", inColumn(field.Name, err)
		}
	}
	return `{"type":"struct","fields":[` + strings.Join(rendered, ",") + `]}`, nil
}

func checkDistinct(fields []arrow.Field) error {
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		name := columnar.LowerName(field.Name)
		if seen[name] {
			return inColumn(field.Name, errors.New("the name is used twice (names ignore case)"))
		}
		seen[name] = true
	}
	return nil
}

func (w *schemaWriter) field(field arrow.Field, depth int) (string, error) {
	if field.Name == "" || !utf8.ValidString(field.Name) {
		return "", errors.New("a name must be UTF-8 and not empty")
	}
	if i := strings.IndexAny(field.Name, forbiddenInNames); i >= 0 && !w.mapped {
		return "", fmt.Errorf("a name cannot contain %q; rename the column, or set %s=name on a new table", field.Name[i], propColumnMapping)
	}
	var metadata []string
	for i, key := range field.Metadata.Keys() {
		value := field.Metadata.Values()[i]
		if key == keyParquetID || strings.HasPrefix(key, "delta.columnMapping.") {
			continue // these belong to the table that the field came from
		}
		if !slices.Contains(jsonValuedKeys, key) || !json.Valid([]byte(value)) {
			value = quote(value)
		}
		metadata = append(metadata, quote(key)+":"+value)
	}
	if w.mapped {
		w.lastID++
		metadata = append(metadata,
			quote(keyColumnID)+":"+strconv.FormatInt(w.lastID, 10),
			quote(keyPhysicalName)+":"+quote("col-"+uuid.NewString()))
	}
	dataType, err := w.dataType(field.Type, depth)
	return fmt.Sprintf(`{"name":%s,"type":%s,"nullable":%t,"metadata":{%s}}`,
		quote(field.Name), dataType, field.Nullable, strings.Join(metadata, ",")), err
}

// evolveStruct returns the struct's JSON with the wanted fields merged in.
func (w *schemaWriter) evolveStruct(node gjson.Result, wanted []arrow.Field, depth int) (string, error) {
	if err := checkDistinct(wanted); err != nil {
		return "", err
	}
	existing := node.Get("fields").Array()
	position := make(map[string]int, len(existing))
	rendered := make([]string, len(existing))
	for i, field := range existing {
		position[columnar.LowerName(field.Get("name").Str)], rendered[i] = i, field.Raw
	}
	changed := false
	for _, field := range wanted {
		var err error
		if i, ok := position[columnar.LowerName(field.Name)]; ok {
			rendered[i], err = w.evolveField(existing[i], field, depth)
			changed = changed || rendered[i] != existing[i].Raw
		} else if !w.retypes {
			field.Nullable = true // the rows already there have no value for it
			var added string
			added, err = w.field(field, depth)
			rendered, changed = append(rendered, added), true
		}
		if err != nil {
			return "", inColumn(field.Name, err)
		}
	}
	if !changed {
		return node.Raw, nil
	}
	return setMember(node.Raw, "fields", "["+strings.Join(rendered, ",")+"]"), nil
}

func (w *schemaWriter) evolveField(node gjson.Result, wanted arrow.Field, depth int) (string, error) {
	text, err := w.evolveMember(node.Raw, "type", wanted.Type, depth)
	if w.retypes && text != node.Raw {
		text = setFieldMetadata(text, "delta.typeChanges", "") // no file is left with an earlier type
	}
	for i, key := range wanted.Metadata.Keys() {
		value := wanted.Metadata.Values()[i]
		if !strings.HasPrefix(key, ownKeyPrefix) || fieldMetadata(node, key).String() == value {
			continue
		}
		if value != "" {
			value = quote(value)
		}
		text = setFieldMetadata(text, key, value)
	}
	return text, err
}

// evolveMember evolves the type that an object holds under key.
func (w *schemaWriter) evolveMember(object, key string, wanted arrow.DataType, depth int) (string, error) {
	node := gjson.Get(object, key)
	evolved, err := w.evolveType(node, wanted, depth)
	if err != nil || evolved == node.Raw {
		return object, err
	}
	return setMember(object, key, evolved), nil
}

func (w *schemaWriter) evolveType(node gjson.Result, wanted arrow.DataType, depth int) (string, error) {
	kind := node.Get("type").Str
	if t, ok := wanted.(*arrow.StructType); ok && kind == "struct" {
		return w.evolveStruct(node, t.Fields(), depth+1)
	}
	if t, ok := wanted.(*arrow.ListType); ok && kind == "array" {
		return w.evolveMember(node.Raw, "elementType", t.Elem(), depth+1)
	}
	if t, ok := wanted.(*arrow.MapType); ok && kind == "map" {
		text, err := w.evolveMember(node.Raw, "keyType", t.KeyType(), depth+1)
		if err != nil {
			return "", err
		}
		return w.evolveMember(text, "valueType", t.ItemType(), depth+1)
	}
	current, err := schemaReader{}.dataType(node, depth)
	if err == nil && !arrow.TypeEqual(current, wanted) {
		if w.retypes {
			return w.dataType(wanted, depth)
		}
		err = fmt.Errorf("its type cannot change from %s to %s", TypeName(current), TypeName(wanted))
	}
	return node.Raw, err
}

func fieldMetadata(field gjson.Result, key string) gjson.Result {
	return field.Get("metadata").Get(gjson.Escape(key))
}

func setFieldMetadata(field, key, value string) string {
	return setMember(field, "metadata", setMember(gjson.Get(field, "metadata").Raw, key, value))
}

// setMember returns a JSON object with one member replaced, appended or, if value is empty, removed.
func setMember(object, key, value string) string {
	var members []string
	found := false
	add := func(key, value string) {
		if value != "" {
			members = append(members, key+":"+value)
		}
	}
	if parsed := gjson.Parse(object); parsed.IsObject() {
		for k, v := range parsed.ForEach {
			if k.Str == key {
				found, v.Raw = true, value
			}
			add(k.Raw, v.Raw)
		}
	}
	if !found {
		add(quote(key), value)
	}
	return "{" + strings.Join(members, ",") + "}"
}
