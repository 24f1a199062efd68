package column

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Rescued is a JSON object of the values that one row's columns could not take.
type Rescued struct {
	text []byte
	keys map[string]int
}

// Reset empties the object.
func (r *Rescued) Reset() {
	if len(r.text) > 0 {
		r.text = r.text[:0]
		clear(r.keys)
	}
}

// AddJSON adds a member. A key that is taken gets #2, #3 and so on.
func (r *Rescued) AddJSON(key string, value []byte) {
	if r.keys == nil {
		r.keys = map[string]int{}
	}
	if r.keys[key]++; r.keys[key] > 1 {
		key += "#" + strconv.Itoa(r.keys[key])
	}
	r.text = append(AppendQuoted(append(r.text, ','), key), ':')
	r.text = append(r.text, value...)
}

// AddText adds a member whose value is a string.
func (r *Rescued) AddText(key, value string) { r.AddJSON(key, AppendQuoted(nil, value)) }

// AppendTo appends the object to a string column, or null if it is empty.
func (r *Rescued) AppendTo(b *Builder) {
	if len(r.text) == 0 {
		b.AppendNull()
		return
	}
	b.text = append(append(append(b.text, '{'), r.text[1:]...), '}')
	b.endText()
}

// AppendQuoted appends text as a JSON string.
func AppendQuoted(out []byte, text string) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and a buffer always takes it
	return bytes.TrimSuffix(buffer.Bytes(), []byte{'\n'})
}
