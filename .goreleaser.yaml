version: 2
project_name: tofuw

builds:
  - main: ./cmd/tofuw
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs/*]

# The packages hold no tofu link, which would collide with OpenTofu's own package. "tofuw shim" makes one.
nfpms:
  - formats: [deb, rpm]
    description: Runs the OpenTofu release that a configuration needs, verified and checked beforehand
    maintainer: tofuw maintainers
    section: admin
    recommends: [ca-certificates]

checksum:
  name_template: "tofuw_{{ .Version }}_SHA256SUMS"

changelog:
  disable: true
