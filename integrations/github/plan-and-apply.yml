# Plans in one job and applies in another. The saved plan runs on the release that wrote it.
name: Deploy
on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: deploy

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      release: ${{ steps.plan.outputs.release }}
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/tofuw # A copy of tofuw. Or name the repository that holds it.
      - id: plan
        run: |
          tofu init -input=false
          tofu plan -input=false -out=saved.plan
          echo "release=$(tofu resolve)" >>"$GITHUB_OUTPUT"
      # A plan holds secrets unless it is encrypted, and whoever can read the repository can fetch its artifacts.
      - uses: actions/upload-artifact@v7
        with:
          name: plan
          path: saved.plan
          retention-days: 1

  apply:
    needs: plan
    runs-on: ubuntu-latest
    environment: production
    env:
      # Needed for an encrypted plan, whose version tofuw cannot read. It also saves init a download.
      TOFUW_VERSION: ${{ needs.plan.outputs.release }}
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/tofuw
      - uses: actions/download-artifact@v8
        with:
          name: plan
      - run: |
          tofu init -input=false
          tofu apply -input=false saved.plan
