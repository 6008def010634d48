# Rehearses every root in every environment, spread over many machines, and gathers one table in the run's summary.
name: Rehearsal of all roots
on:
  workflow_dispatch:
    inputs:
      from:
        description: The old program, which is terraform or a release
        default: terraform

permissions:
  contents: read

jobs:
  rehearse:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        environment: [staging, prod]
        shard: [0, 1, 2, 3]
    outputs:
      jobs: ${{ strategy.job-total }}
    env:
      # Your own command that plans one root in one environment. Keep the quotes, so that a name is never read as shell code.
      PLAN: make -C "$ROOT" plan ENV="$ENVIRONMENT"
      SHARDS: 4 # The length of the list above.
      SHARD: ${{ matrix.shard }}
      ENVIRONMENT: ${{ matrix.environment }}
      JOB: ${{ strategy.job-index }}
      FROM: ${{ inputs.from }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/tofuw # A copy of tofuw. Or name the repository that holds it.
      # Put Terraform on PATH here, and sign in to this environment's cloud.
      - name: Rehearse
        shell: bash
        run: |
          reports=$RUNNER_TEMP/reports
          mkdir -p "$reports"
          tofuw status -json | jq -j --argjson shard "$SHARD" --argjson shards "$SHARDS" \
            '.roots | to_entries[] | select(.key % $shards == $shard) | .value.dir + "\u0000"' >"$RUNNER_TEMP/roots"
          n=0 code=0
          while IFS= read -r -d '' -u 3 root; do
            n=$((n + 1))
            ROOT=$root tofuw rehearse -json -from "$FROM" -to resolved -run "$PLAN" >"$reports/job$JOB-root$n.json" 3<&- || code=1
          done 3<"$RUNNER_TEMP/roots"
          echo '{"roots": []}' >"$reports/job$JOB-finished.json"
          exit "$code"
      # A report names resources and the place of the state, and holds no value from a plan.
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: rehearsals-${{ strategy.job-index }}
          path: ${{ runner.temp }}/reports
          overwrite: true

  gather:
    needs: rehearse
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/tofuw
      - uses: actions/download-artifact@v8
        with:
          pattern: rehearsals-*
          merge-multiple: true
          path: ${{ runner.temp }}/reports
      - name: Gather
        shell: bash
        env:
          JOBS: ${{ needs.rehearse.outputs.jobs }}
        run: |
          reports=$RUNNER_TEMP/reports table=$RUNNER_TEMP/status.md
          mkdir -p "$reports"
          # A job that died gets an empty file here, and status names it.
          for ((job = 0; job < ${JOBS:-0}; job++)); do
            touch "$reports/job$job-finished.json"
          done
          code=0
          # A summary holds 1 MiB, so a larger table is folded.
          for all in true false; do
            tofuw status -fetch -all="$all" -rehearsals "$reports" -format markdown >"$table" || code=$?
            [ "$(wc -c <"$table")" -gt 1000000 ] || break
          done
          cat "$table" >>"$GITHUB_STEP_SUMMARY"
          exit "$code"
