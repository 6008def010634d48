# Annotates a pull request, and keeps one comment on it up to date.
name: Preflight
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency: preflight-${{ github.event.pull_request.number }}

jobs:
  preflight:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - id: tofuw
        uses: ./.github/actions/tofuw # A copy of tofuw. Or name the repository that holds it.
        with:
          preflight: true
      - name: Comment
        # A fork's token cannot write; its pull requests still get the annotations and the summary.
        if: ${{ !cancelled() && steps.tofuw.outputs.report && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          REPORT: ${{ steps.tofuw.outputs.report }}
        run: |
          comments="repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- tofuw-preflight -->"))) | .id'
          id=$(gh api --paginate "$comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$id" --field "body=@$REPORT" --silent
          else
            gh api "$comments" --field "body=@$REPORT" --silent
          fi
