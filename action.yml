name: Set up tofuw
description: Puts tofuw on PATH as tofu. Can also run the preflight, with annotations and a job summary.

inputs:
  preflight:
    description: Set to true to run tofuw preflight.
    default: "false"
  directory:
    description: The directory that the preflight checks.
    default: .
  recursive:
    description: Check every root below the directory.
    default: "true"
  opentofu-version:
    description: The OpenTofu version to check against. By default, the one that would run.
    default: ""
  strict:
    description: Fail on warnings too.
    default: "false"
  portable:
    description: Also report what Terraform refuses.
    default: "false"
  baseline:
    description: The path of an earlier JSON report. The findings in it do not fail the check.
    default: ""
  exclude:
    description: Roots to leave out, as one .gitignore pattern on each line.
    default: ""
  from:
    description: The version before an upgrade. The preflight also reports what behaves differently since then.
    default: ""
  base:
    description: The directory of another checkout. Only the roots that have another version there are checked, as upgrades from that version.
    default: ""
  fetch:
    description: Download remote modules, and check that providers are available. This contacts the hosts that the configuration names.
    default: "false"
  fail-on:
    description: Set to support to fail on a release that is out of support or lacks a security fix.
    default: ""

outputs:
  report:
    description: The path of the preflight's Markdown report.
    value: ${{ steps.tofuw.outputs.report }}

runs:
  using: composite
  steps:
    # setup-go changes PATH and GOTOOLCHAIN for the rest of the job, so the last step puts the job's own back.
    - id: before
      shell: bash
      run: |
        echo "goroot=$(GOTOOLCHAIN=local GOWORK=off go env GOROOT 2>/dev/null)" >>"$GITHUB_OUTPUT"
        echo "gotoolchain=${GOTOOLCHAIN-}" >>"$GITHUB_OUTPUT"
    - uses: actions/setup-go@v7
      env:
        GOWORK: "off"
      with:
        go-version: "1.26"
        cache: false
    - id: tofuw
      shell: bash
      # Inputs travel as variables, so none of them is ever read as shell code.
      env:
        JOB_GOROOT: ${{ steps.before.outputs.goroot }}
        JOB_GOTOOLCHAIN: ${{ steps.before.outputs.gotoolchain }}
        INPUT_PREFLIGHT: ${{ inputs.preflight }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_RECURSIVE: ${{ inputs.recursive }}
        INPUT_OPENTOFU_VERSION: ${{ inputs.opentofu-version }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_PORTABLE: ${{ inputs.portable }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FETCH: ${{ inputs.fetch }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
      run: bash "$GITHUB_ACTION_PATH/integrations/github/action.sh"
