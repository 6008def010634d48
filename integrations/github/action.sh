#!/usr/bin/env bash
# The body of action.yml.
set -euo pipefail

bin=$RUNNER_TEMP/tofuw-bin
if [ ! -e "$bin/tofu" ]; then
  mkdir -p "$bin"
  CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -trimpath -o "$bin/" ./cmd/tofuw
  PATH=$bin:$PATH "$bin/tofuw" shim "$bin"
fi
echo "$bin" >>"$GITHUB_PATH"

case $INPUT_PREFLIGHT in
true) ;;
false) exit 0 ;;
*) echo "::error::The preflight input must be true or false." && exit 1 ;;
esac

preflight() {
  "$bin/tofuw" preflight -format="$1" -recursive="$INPUT_RECURSIVE" -strict="$INPUT_STRICT" -portable="$INPUT_PORTABLE" \
    -opentofu-version="$INPUT_OPENTOFU_VERSION" -- "$INPUT_DIRECTORY"
}
report=$(mktemp "$RUNNER_TEMP/tofuw-report.XXXXXX")
preflight markdown >"$report" 2>/dev/null || true # The second run gives the status and the cause.
cat "$report" >>"$GITHUB_STEP_SUMMARY"
echo "report=$report" >>"$GITHUB_OUTPUT"
preflight github
