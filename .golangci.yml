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
    modernize:
      # These loops join a few short strings.
      disable: [stringsbuilder]
    misspell:
      locale: UK
      # Names that OpenTofu, Go and SARIF spell their own way.
      ignore-rules: [color, artifact, artifacts, organization, authorization, canceled, analyze, license, armor, serialize, signaled]
  exclusions:
    # Closing a file that was only read, and printing to the terminal.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
