#!/usr/bin/env bash
# The body of action.yml.
set -euo pipefail

# Later steps get the Go that the job had before.
if [ -n "$JOB_GOROOT" ]; then
  echo "$JOB_GOROOT/bin" >>"$GITHUB_PATH"
fi
echo "GOTOOLCHAIN=$JOB_GOTOOLCHAIN" >>"$GITHUB_ENV"

# The job's Go settings are meant for its own code. Only those about fetching and caching modules apply here.
build() (
  unset GOROOT
  export GOTOOLCHAIN=local GOWORK=off
  kept=()
  for name in GOPROXY GONOPROXY GOAUTH GOINSECURE GOPATH GOMODCACHE GOCACHE; do
    kept+=("$name=$(go env "$name")")
  done
  unset "${!GO@}"
  env "${kept[@]}" GOENV=off GOTOOLCHAIN=local GOWORK=off CGO_ENABLED=0 \
    go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$1/" ./cmd/tofuw
)

bin=$RUNNER_TEMP/tofuw-bin
if [ ! -e "$bin/tofu" ]; then
  mkdir -p "$bin"
  build "$bin"
  PATH=$bin:$PATH "$bin/tofuw" shim "$bin"
fi
echo "$bin" >>"$GITHUB_PATH"

case $INPUT_PREFLIGHT in
true) ;;
false) exit 0 ;;
*) echo "::error::The preflight input must be true or false." && exit 1 ;;
esac

# The status table and the preflight see the same code, and judge it on the same release.
scope=(-opentofu-version="$INPUT_OPENTOFU_VERSION" -fetch="${INPUT_FETCH:-false}")
while IFS=$' \t\r' read -r glob; do
  scope+=(${glob:+"-exclude=$glob"})
done <<<"$INPUT_EXCLUDE"
scope+=(-- "$INPUT_DIRECTORY")

preflight() {
  "$bin/tofuw" preflight -format="$1" -recursive="$INPUT_RECURSIVE" -strict="$INPUT_STRICT" -portable="$INPUT_PORTABLE" \
    ${INPUT_BASELINE:+"-baseline=$INPUT_BASELINE"} ${INPUT_FROM:+"-from=$INPUT_FROM"} ${INPUT_BASE:+"-base=$INPUT_BASE"} \
    ${INPUT_FAIL_ON:+"-fail-on=$INPUT_FAIL_ON"} "${scope[@]}"
}
report=$(mktemp "$RUNNER_TEMP/tofuw-report.XXXXXX")
# Only the last run decides the step's result, and names the cause of a failure.
preflight markdown >"$report" 2>/dev/null || true
{
  "$bin/tofuw" status -format=markdown "${scope[@]}" 2>/dev/null || true
  echo
  cat "$report"
} >>"$GITHUB_STEP_SUMMARY"
echo "report=$report" >>"$GITHUB_OUTPUT"
preflight github
