version: "2"

linters:
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      locale: UK
      # Names that OpenTofu, Go and SARIF spell their own way.
      ignore-rules: [color, artifact, artifacts, organization, authorization, canceled, analyze, license, armor, serialize, signaled]
  exclusions:
    # Closing a file that was only read, and printing to the terminal.
    presets: [std-error-handling]

issues:
  # Show every finding, not the first three of a kind.
  max-same-issues: 0
  max-issues-per-linter: 0

formatters:
  enable: [gofmt]
