VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# All targets share these settings, so that the dependencies compile once. The tag
# leaves out the gRPC transport of Google's SDK, which is unused and slows the start.
export GOFLAGS := -trimpath -tags=disable_grpc_modules
export CGO_ENABLED := 0
LDFLAGS = -ldflags '-s -w -X main.version=$(VERSION)'
CACHE := $(CURDIR)/.cache
PYTHON := $(CACHE)/venv/bin/python
LINTER_VERSION := 2.16.0
LINTER := $(CACHE)/golangci-lint-$(LINTER_VERSION)/golangci-lint
# A cache shared with another checkout would report that one's files.
export GOLANGCI_LINT_CACHE := $(CACHE)/lint
# The linter runs vet. In go test it would analyze every dependency again for each build configuration.
GO_TEST := go test -vet=off

.PHONY: build install demo tools test race torture lint interop bench dist clean

build:
	go build $(LDFLAGS) -o bin/deltaload ./cmd/deltaload

install:
	go install $(LDFLAGS) ./cmd/deltaload

demo: build
	@sh testdata/demo/run.sh bin/deltaload

tools: $(LINTER) $(CACHE)/venv/.ready
	test/servers/install.sh $(CACHE)/servers

test:
	$(GO_TEST) ./...

race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 $(GO_TEST) -race -short ./...

torture:
	DELTALOAD_TORTURE=1 $(GO_TEST) -count=1 -timeout=0 -p 1 -v ./ingest/faults ./test/simulation | awk '!/^ *(=== |--- PASS)/; /^ok/ { ok++ } END { exit ok != 2 }'
	ingest/faults/mutants.sh

lint: $(LINTER) $(CACHE)/venv/.ready
	go build ./...
	$(LINTER) run ./...
	$(PYTHON) -m ruff check test
	$(PYTHON) -m ruff format --check test
	$(PYTHON) -m mypy

interop: build $(CACHE)/venv/.ready
	test/servers/install.sh $(CACHE)/servers
	DELTALOAD_SERVERS=$(CACHE)/servers $(GO_TEST) -tags disable_grpc_modules,interop ./internal/storage/... ./test/...
	DELTALOAD_SERVERS=$(CACHE)/servers $(PYTHON) -m pytest test/interop

bench: build $(CACHE)/venv/.ready
	$(PYTHON) test/bench/compare.py bin/deltaload --chart docs/speed.svg $(BENCH)

dist:
	deploy/dist.sh $(VERSION)

clean:
	rm -rf bin dist $(CACHE)

$(CACHE)/venv/.ready: test/requirements.txt
	python3 -m venv $(CACHE)/venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(LINTER):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)
