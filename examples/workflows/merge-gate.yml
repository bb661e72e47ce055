# Fails a pull request whose outputs score too low, or lower than on main.
# baseline.yml keeps main's record. Replace OWNER and the zeros with this action's home and commit.
name: Merge gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions: {}

concurrency:
  group: verifier-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    name: Verifier gate
    runs-on: ubuntu-latest
    environment: verifier # holds the model's key
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      # Scores under another model or rubric cannot be compared; the label waives the comparison.
      - name: Get main's latest record
        if: ${{ !contains(github.event.pull_request.labels.*.name, 'new-baseline') }}
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/baseline.json
          key: verifier-baseline-${{ github.event.pull_request.base.sha }}
          restore-keys: verifier-baseline-
      - name: Install the project
        run: python -m pip install -r requirements.txt
      # The store lies outside the checkout, so readings that the pull request brings are not used.
      - name: Run the tests
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # or your provider's
        run: >-
          python -m pytest
          --verifier-store="$RUNNER_TEMP/readings" --verifier-mode=live
          --verifier-baseline="$RUNNER_TEMP/baseline.json"
          --verifier-report="$RUNNER_TEMP/record.json"
      - name: Report
        if: ${{ !cancelled() }}
        uses: OWNER/pytest-llm-verifier@0000000000000000000000000000000000000000 # your pin
        with:
          command: gate
          records: ${{ runner.temp }}/record.json
