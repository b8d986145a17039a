name: Coder Agents reconciler
description: Plan, apply, import and watch a Coder deployment's Agents configuration. See docs/github.md.

inputs:
  command:
    description: plan, apply, drift, import or lint.
    required: true
  config:
    description: The configuration file.
    default: coder-agents.yaml
  environment:
    description: One of the file's environments. An offline plan covers all of them without it.
  target:
    description: Only these addresses, on lines or between commas.
  live:
    description: "plan: compare with the server, which takes a Coder token."
    default: "false"
  base:
    description: "plan, apply: the commit to compare with, in place of the pull request's base or the last one applied."
  branch:
    description: "apply, drift: the branch that is applied. Apply runs on no other."
    default: ${{ github.event.repository.default_branch }}
  record-key:
    description: "apply, drift, import: a secret of the GitHub environment that signs the record of what was applied."
  overwrite-drift:
    description: "apply: revert dashboard edits."
    default: "false"
  overwrite:
    description: "apply: addresses whose dashboard edits to revert."
  allow-delete:
    description: "apply: addresses to delete that git never declared."
  rotate:
    description: "apply: addresses whose secrets are sent again."
  test:
    description: >-
      apply: run the tests afterwards. The default is to do so if CODER_TEST_TOKEN is set.
      drift: also probe the models. The default is not to.
  upload-backup:
    description: "apply: keep the backup as an artifact."
    default: "true"
  report:
    description: Write the plan comment and the drift issue.
    default: "true"
  path:
    description: "lint: the folder to check."
    default: .
  disable:
    description: "lint: rules to switch off."
  github-token:
    description: The token for GitHub's API and for git.
    default: ${{ github.token }}
  github-user:
    description: The account that `github-token` writes as. Only its comments and issues are edited.
    default: github-actions[bot]
  python:
    description: A Python 3.15 or later on the runner, to use in place of actions/setup-python.

outputs:
  changed:
    description: true if there are changes that are not held, or drift.
    value: ${{ steps.run.outputs.changed }}
  create:
    description: The number of objects to add.
    value: ${{ steps.run.outputs.create }}
  update:
    description: The number of objects to change.
    value: ${{ steps.run.outputs.update }}
  delete:
    description: The number of objects to delete.
    value: ${{ steps.run.outputs.delete }}
  held:
    description: The number of changes that apply held.
    value: ${{ steps.run.outputs.held }}
  plan:
    description: The path of the whole plan, in Markdown.
    value: ${{ steps.run.outputs.plan }}
  plan-json:
    description: The path of a JSON list, with the plan of each environment.
    value: ${{ steps.run.outputs.plan-json }}
  superseded:
    description: true if apply did nothing because the branch has moved past the commit.
    value: ${{ steps.run.outputs.superseded }}
  tests:
    description: passed or failed, or empty if no tests were run.
    value: ${{ steps.run.outputs.tests }}
  backup:
    description: The folder of apply's backup.
    value: ${{ steps.run.outputs.backup }}
  issue:
    description: The URL of the open drift issue.
    value: ${{ steps.run.outputs.issue }}
  pull-request:
    description: The URL of the import's pull request.
    value: ${{ steps.run.outputs.pull-request }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.15"
        update-environment: false

    # -I keeps the checked-out files off Python's import path.
    # On a self-hosted runner, a fetched Python does not find its shared library by itself.
    - id: install
      shell: bash
      run: |
        [ -z "$FETCHED" ] || export LD_LIBRARY_PATH="${FETCHED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I "$ACTION/reconciler/github/install.py"
      env:
        FETCHED: ${{ steps.python.outputs.python-path }}
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        ACTION: ${{ github.action_path }}

    # exec lets the signal of a cancelled job reach apply, which then stops in order.
    - id: run
      shell: bash
      run: |
        [ -z "$FETCHED" ] || export LD_LIBRARY_PATH="${FETCHED%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        exec "$PYTHON" -I -m reconciler github -- "$INPUT_COMMAND"
      env:
        FETCHED: ${{ steps.python.outputs.python-path }}
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ENVIRONMENT: ${{ inputs.environment }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_LIVE: ${{ inputs.live }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_RECORD_KEY: ${{ inputs.record-key }}
        INPUT_OVERWRITE_DRIFT: ${{ inputs.overwrite-drift }}
        INPUT_OVERWRITE: ${{ inputs.overwrite }}
        INPUT_ALLOW_DELETE: ${{ inputs.allow-delete }}
        INPUT_ROTATE: ${{ inputs.rotate }}
        INPUT_TEST: ${{ inputs.test }}
        INPUT_UPLOAD_BACKUP: ${{ inputs.upload-backup }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_DISABLE: ${{ inputs.disable }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_GITHUB_USER: ${{ inputs.github-user }}

    - id: upload
      if: always() && steps.run.outputs.artifact != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.run.outputs.artifact }}
        path: ${{ steps.run.outputs.backup }}
        include-hidden-files: true
        if-no-files-found: error
