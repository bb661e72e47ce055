# Keeps main's record for merge-gate.yml. It takes every repeat, so that the comparison is sharp.
name: Verifier baseline

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * 1,4" # GitHub drops a cache that goes unused for a week

permissions: {}

concurrency:
  group: verifier-baseline

jobs:
  record:
    name: Record main's scores
    runs-on: ubuntu-latest
    environment: verifier # holds the model's key
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - name: Install the project
        run: python -m pip install -r requirements.txt
      - name: Run the tests
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # or your provider's
        run: >-
          python -m pytest --verifier-adaptive=false
          --verifier-store="$RUNNER_TEMP/readings" --verifier-mode=live
          --verifier-report="$RUNNER_TEMP/baseline.json"
      - name: Keep the record
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/baseline.json
          key: verifier-baseline-${{ github.sha }}-${{ github.run_id }}
