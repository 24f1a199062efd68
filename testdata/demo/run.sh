#!/bin/sh
# Loads the sample drops into a scratch table: run.sh BINARY
set -eu
samples=$(cd "$(dirname "$0")" && pwd)
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir landing

step() { printf '\n# %s\n' "$1"; }
deltaload() {
	echo "\$ deltaload $*"
	"$binary" "$@" 2>&1
}

step "Monday's drop arrives, and loads."
cp -R "$samples/monday" landing/
deltaload copy landing orders

step "A rerun loads nothing twice."
deltaload copy landing orders

step "Tuesday's drop has semicolons, decimal commas and a new column."
cp -R "$samples/tuesday" landing/
deltaload copy landing orders

step "A restore takes Tuesday's rows out. A replay brings them back, once."
deltaload restore orders --version 0
deltaload replay landing orders

step "Every file is accounted for."
deltaload files orders
deltaload show orders
