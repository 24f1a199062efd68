#!/bin/sh
# Builds the release archives and their checksums in dist/: dist.sh VERSION
# `make dist` runs it with the project's build settings.
set -eu
version=$1
rm -rf dist
mkdir dist
for target in linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64; do
	name=deltaload_${version}_$target
	stage=dist/$name
	mkdir "$stage"
	GOOS=${target%_*} GOARCH=${target#*_} go build -ldflags "-s -w -X main.version=$version" -o "$stage/" ./cmd/deltaload
	cp -R LICENSE README.md CHANGELOG.md docs "$stage"
	case $target in
	windows_*) (cd "$stage" && zip -qr "../$name.zip" -- *) ;;
	*) (cd "$stage" && tar -czf "../$name.tar.gz" -- *) ;;
	esac
	rm -r "$stage"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum deltaload_*; else shasum -a 256 deltaload_*; fi >checksums.txt
