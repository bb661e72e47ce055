# A fork's pull request gets no key, so merge-gate.yml fails it with no verdict. Its tests can be
# judged only by running its code beside the key. So read the change first, and then start this
# workflow with the very commit that you read. Ranking forks needs none of this; see rank.yml.
# Replace OWNER and the zeros with this action's home and commit.
name: Gate a fork that was reviewed

on:
  workflow_dispatch:
    inputs:
      pull-request:
        description: The pull request's number
        required: true
      commit:
        description: The full id of the commit that you reviewed
        required: true

permissions: {}

concurrency:
  group: verifier-gate-${{ inputs.pull-request }}

jobs:
  test:
    name: Test the reviewed commit
    runs-on: ubuntu-latest
    environment: forks # give it a key of its own, with a low spending limit
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          ref: ${{ inputs.commit }}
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
          python -m pytest
          --verifier-store="$RUNNER_TEMP/readings" --verifier-mode=live
          --verifier-report="$RUNNER_TEMP/record.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: record
          path: ${{ runner.temp }}/record.json

  report:
    name: Report
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write # for the comment; this job never sees the fork's code
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: record
          path: ${{ runner.temp }}/records
      - if: ${{ !cancelled() }}
        uses: OWNER/pytest-llm-verifier@0000000000000000000000000000000000000000 # your pin
        with:
          command: gate
          records: ${{ runner.temp }}/records
          commit: ${{ inputs.commit }}
          comment-on: ${{ inputs.pull-request }}
