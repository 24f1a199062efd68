version: "2"

run:
  build-tags: [interop, disable_grpc_modules]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # Imports point down: cmd, ingest, then deltalog and ingest/decode, then parquetio and storage.
    depguard:
      rules:
        libraries:
          files: ["!**/cmd/**", "!$test"]
          deny:
            - { pkg: github.com/deltaload/deltaload/cmd, desc: libraries know nothing of the command line }
        deltalog:
          files: ["**/deltalog/**", "!$test"]
          deny:
            - { pkg: github.com/deltaload/deltaload/ingest, desc: the log knows nothing of ingestion }
        decode:
          files: ["**/ingest/decode/**", "!$test"]
          deny:
            - { pkg: github.com/deltaload/deltaload/deltalog, desc: decoding knows nothing of the log }
            - { pkg: github.com/deltaload/deltaload/ingest/ledger, desc: decoding knows nothing of the ledger }
            - { pkg: github.com/deltaload/deltaload/internal/storage, desc: decoding is handed its readers }
        foundations:
          files: ["**/parquetio/**", "**/internal/storage/**", "!$test"]
          deny:
            - { pkg: github.com/deltaload/deltaload/deltalog, desc: files and stores know nothing of the log }
            - { pkg: github.com/deltaload/deltaload/ingest, desc: files and stores know nothing of ingestion }
  exclusions:
    rules:
      # Closing what was only read cannot lose anything.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'

formatters:
  enable: [gofmt]
