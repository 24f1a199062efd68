// Package simulation holds only tests. Seeded senders deliver, rotate, re-send and move files, an operator loads them
// through the public API, and the table is compared with the rows that the senders delivered. The expected rows never
// depend on how the planner identifies files. docs/guarantees.md describes the tests.
package simulation
