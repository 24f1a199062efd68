#!/bin/sh
# Shows that the fault tests and the sender simulation can fail: takes each safeguard out of a copy of its
# source file, and expects the quick tests to notice. The checkout is not changed.
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# without SAFEGUARD FILE SED-SCRIPT TESTS [PACKAGE]
without() {
	sed "$3" "$2" >"$work/mutant.go"
	if cmp -s "$2" "$work/mutant.go"; then
		echo "$1 is no longer where this script looks for it, in $2" >&2
		exit 1
	fi
	printf '{"Replace": {"%s": "%s"}}' "$2" "$work/mutant.go" >"$work/overlay.json"
	go test -overlay "$work/overlay.json" -vet=off -failfast -run "$4" "${5:-./ingest/faults}" >"$work/output" 2>&1 || true
	if ! grep -q -e '--- FAIL' "$work/output"; then
		cat "$work/output"
		echo "NOT CAUGHT without $1" >&2
		exit 1
	fi
	echo "caught without $1:"
	grep -m 1 -E '^ *(=> |matrix_test.go:.* table is)' "$work/output" | cut -c 1-200
}

without 'the conflict recheck' ingest/load.go \
	's/if l.ledger.Marker() == b.basis.marker {/if true {/' TestHistories
without 'the lost-reply check' deltalog/commit.go \
	's/err = s.settle(ctx, entry, data, err)/if errors.Is(err, storage.ErrExist) { err = ErrConflict }/' TestEachFaultInTurn
without "a file's fsync" internal/storage/local_write.go \
	's/w.store.sync(w.file), //' TestEachFaultInTurn
without "a folder's fsync" internal/storage/local_write.go \
	's/syncErr := w.store.syncDir(filepath.Dir(w.path))/syncErr := error(nil)/' TestEachFaultInTurn
without 'the proof by a rotated name' ingest/internal/plan/identity.go \
	's/(hasSameTime || c.isRotationOf(g))/hasSameTime/' TestSenderHistories ./test/simulation
without 'the rejection of older content' ingest/internal/plan/identity.go \
	's/return semantics == Records && c.startsWith(g)/return false/' TestSenderHistories ./test/simulation
without 'the comparison of key=value directories' ingest/internal/plan/identity.go \
	's/ && !havePartitionConflict(c.file.Location, g.Location)//' TestSenderHistories ./test/simulation
without 'the record of cleanup' ingest/internal/plan/probe.go \
	's/case c.head.IsCleanedUp:/case false:/' TestSenderHistories ./test/simulation
without 'the stored options' ingest/stored_options.go \
	's/applied = l.options.applyStoredOptions(stored)/applied = l.options.applyStoredOptions(storedOptions{SourceColumn: stored.SourceColumn})/' \
	TestSenderHistories ./test/simulation
