package deltalog

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestEmptyGeneratedPartitionValueViolatesNotNull(t *testing.T) {
	input := arrow.Field{Name: "code", Type: arrow.BinaryTypes.String, Nullable: true}
	generated := arrow.Field{Name: "suffix", Type: input.Type, Metadata: arrow.MetadataFrom(map[string]string{GenerationKey: "substring(code, 2)"})}
	meta, err := NewMetadata(arrow.NewSchema([]arrow.Field{input, generated}, nil), []string{"suffix"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	rules, err := meta.Rules()
	if err != nil {
		t.Fatal(err)
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{input}, nil), strings.NewReader(`[{"code":"ab"},{"code":"a"}]`))
	if err != nil {
		t.Fatal(err)
	}
	if violations := rules.Violations(batch); len(violations) != 1 || violations[0].Row != 1 {
		t.Errorf("the violations are %+v, expected one for row 1", violations)
	}
}
