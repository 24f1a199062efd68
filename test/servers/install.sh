#!/bin/sh
# Installs MinIO and Azurite into DIR. Set DELTALOAD_SERVERS=DIR for the tests to find them.
set -eu

if [ $# -ne 1 ]; then
	echo "usage: $0 DIR" >&2
	exit 2
fi
mkdir -p "$1"
dir=$(cd "$1" && pwd)

need() {
	command -v "$1" >/dev/null || { echo "$0: $2" >&2; exit 1; }
}

if ! command -v minio >/dev/null && [ ! -x "$dir/minio/bin/minio" ]; then
	need micromamba "put minio on PATH, or install micromamba to fetch it"
	micromamba create --yes --quiet --prefix "$dir/minio" --override-channels --channel conda-forge minio-server
fi

azurite=azurite@3.38
need npm "install Node.js and npm, which Azurite needs"
if ! npm ls --prefix "$dir/azurite" "$azurite" >/dev/null 2>&1; then
	npm install --prefix "$dir/azurite" --ignore-scripts --no-audit --no-fund --loglevel error "$azurite"
fi
