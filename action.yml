name: pytest-llm-verifier
description: Gate a pull request on its verifier scores, or rank candidate branches, in one comment.
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: gate, rank, or candidates (which lists the commits for a matrix of test jobs).
    required: true

  records:
    description: "gate: the files of --verifier-report, as paths, folders or globs, one a line."
  expected-records:
    description: "gate: fail if there are fewer records than this."
    default: "1"
  baseline:
    description: "gate: main's record, to compare all shards with at once."
  tolerance:
    description: "gate: the fall against that baseline to accept."
  commit:
    description: "gate: the commit that the records must be of. The default is this run's."

  candidates:
    description: >-
      rank: branch names, globs and pull request numbers. The default is the open pull requests
      that close the issue.
  issue:
    description: "rank: the issue that the candidates solve. The default is the triggering one."
  base:
    description: "rank: the branch to merge into. The default is the pull request's, or the default branch."
  task:
    description: "rank: what the candidates had to do. The default is the issue's or pull request's text."
  evidence:
    description: "rank: a folder with each candidate's JUnit results, logs and transcript."
  require-pass:
    description: "rank: fail the job when no candidate is good enough."
    default: "false"
  model:
    description: "rank: the verifier, as provider:name. Its key goes in the step's env."
  base-url:
    description: "rank: the address of the model's server."
  criteria:
    description: "rank: a built-in rubric's name, a YAML file of the base, or a sentence."
  threshold:
    description: "rank: the score that the winner must reach."
  repeats:
    description: "rank: the most readings per criterion."
  max-cost:
    description: "rank: the dollars that the run may spend."

  comment-on:
    description: The number of the issue or pull request to comment on, or none.
  comment-id:
    description: Keeps apart several comments of one command on the same thread.
  report:
    description: Write the run record, as JSON, here.
  junit:
    description: Write JUnit XML here.
  html:
    description: Write the HTML report here.
  token:
    description: The token that reads the repository and writes the comment.
    default: ${{ github.token }}
  working-directory:
    description: The folder of the checkout, or of one project in it. Relative paths start there.
    default: "."
  python:
    description: The Python that runs the action, 3.11 or later.
    default: python3

outputs:
  passed:
    description: true if the gate passed, or if the winner is good enough.
    value: ${{ steps.run.outputs.passed }}
  winner:
    description: "rank: the best candidate's name; a pull request is named #NUMBER."
    value: ${{ steps.run.outputs.winner }}
  winner-commit:
    description: "rank: the winner's commit that was judged."
    value: ${{ steps.run.outputs.winner-commit }}
  decisive:
    description: "rank: true unless it is too close to call."
    value: ${{ steps.run.outputs.decisive }}
  json:
    description: "rank: the ranking as JSON, without the model's analyses."
    value: ${{ steps.run.outputs.json }}
  commits:
    description: "candidates: a JSON list of the base's commit and the candidates'."
    value: ${{ steps.run.outputs.commits }}
  base:
    description: "candidates: the base's commit."
    value: ${{ steps.run.outputs.base }}
  report:
    description: The path of the run record.
    value: ${{ steps.run.outputs.report }}
  comment-url:
    description: The comment's address; empty if none could be written.
    value: ${{ steps.run.outputs.comment-url }}

runs:
  using: composite
  steps:
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_INPUTS: ${{ toJSON(inputs) }}
        ACTION_PYTHON: ${{ inputs.python }}
        ACTION_TOKEN: ${{ inputs.token }}
      # -I keeps the checkout's modules off the path, and -S the packages that the job installed.
      run: '"$ACTION_PYTHON" -I -S "$GITHUB_ACTION_PATH/action/start.py"'
