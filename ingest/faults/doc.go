// Package faults holds only tests. They try to make the commands lose or double
// a row: by failing each storage call in turn, by interleaving writers, and by
// damaging tables. docs/guarantees.md describes them.
package faults
