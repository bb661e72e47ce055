# Label an issue "rank", and get one comment on which of the pull requests that close it to merge.
# The candidates' code runs only in a job that holds no secrets and cannot write.
# Replace OWNER and the zeros with this action's home and commit.
name: Rank candidates

on:
  issues:
    types: [labeled]

permissions: {}

concurrency:
  group: verifier-rank-${{ github.event.issue.number }}-${{ github.event.label.name }}
  cancel-in-progress: true

jobs:
  list:
    name: List the commits
    if: github.event.label.name == 'rank'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: read # to find the pull requests that close it
      pull-requests: read # to find their commits
    outputs:
      base: ${{ steps.list.outputs.base }}
      commits: ${{ steps.list.outputs.commits }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - id: list
        uses: OWNER/pytest-llm-verifier@0000000000000000000000000000000000000000 # your pin
        with:
          command: candidates # to rank branches, add `candidates: agent/*` here and below

  test:
    name: Test
    needs: list
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        commit: ${{ fromJSON(needs.list.outputs.commits) }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          ref: ${{ matrix.commit }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      # Without the merge, tests that the base gained since the branch began would count as removed.
      - name: Test it as it would be merged
        continue-on-error: true
        env:
          BASE: ${{ needs.list.outputs.base }}
        run: |
          git -c user.name=ci -c user.email=ci@example.invalid merge --no-edit "$BASE"
          python -m pip install -r requirements.txt
          python -m pytest --junitxml="$RUNNER_TEMP/evidence/junit.xml"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.commit }}
          path: ${{ runner.temp }}/evidence

  rank:
    name: Rank
    needs: [list, test]
    if: ${{ !cancelled() && needs.list.result == 'success' }}
    runs-on: ubuntu-latest
    environment: verifier # holds the model's key
    permissions:
      contents: read
      issues: write # for the comment
      pull-requests: read # to find the candidates
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: ${{ runner.temp }}/evidence
      - uses: OWNER/pytest-llm-verifier@0000000000000000000000000000000000000000 # your pin
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # or your provider's
        with:
          command: rank
          base: ${{ needs.list.outputs.base }}
          evidence: ${{ runner.temp }}/evidence
