name: Test
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  # Every test, with the real programs, and the linter.
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  # Every test that needs no real program. conda-forge lacks the older releases for Apple silicon.
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
      # The usual temporary directory lies behind a link, and tests compare paths with those that tofuw resolves.
      - run: TMPDIR=/private/tmp scripts/test

  # The packages whose tests need no shell. The other tests use sh scripts in place of OpenTofu.
  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
      # The usual temporary directory has a short name in its path, which tofuw would expand.
      - run: >-
          TMP="$RUNNER_TEMP" TEMP="$RUNNER_TEMP" go test
          ./preflight ./resolve ./internal/cmdline ./internal/planfile ./internal/release ./internal/syntax ./internal/wire
      - name: Build tofuw, and check the example with it
        run: |
          go build -o bin/tofuw.exe ./cmd/tofuw
          bin/tofuw.exe preflight examples/hello
