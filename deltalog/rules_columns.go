package deltalog

// Involved names the columns whose types the rules rest on: those that are
// computed, have a default or are computed from, and those that a constraint reads.
func (r *Rules) Involved() (computed, checked []string) {
	for name := range r.defaults {
		computed = append(computed, name)
	}
	for _, column := range r.generated {
		computed = append(append(computed, column.field.Name), column.value.Columns()...)
	}
	for _, c := range r.checks {
		checked = append(checked, c.Columns()...)
	}
	return computed, checked
}
