#!/bin/sh
# Makes a zone and a table for the tests to keep: make.sh DELTALOAD FOLDER
# Each ledger format gets a folder. Never make an old one again: it stands for the tables that people have.
set -eu
deltaload=$(realpath "$1")
kept=$(realpath -m "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir zone

# load NAME RECORD
load() {
	printf 'id,key,part,op,value\n%s\n' "$2" >"zone/$1"
	"$deltaload" copy zone table --mode merge --key key --sequence-by id --delete-when "op = 'delete'" \
		--property delta.checkpointInterval=8 || [ $? = 3 ]
}

for id in 1 2 3 4 5 6; do
	load "$id.csv" "$id,$id,0,put,$id"
done
load delete.csv 20,1,0,delete,20
load bad.csv none,7,0,put,0
load restored-away.csv 8,8,0,put,8
"$deltaload" restore table --version 7
mkdir "$kept"
cp -R zone table "$kept"
