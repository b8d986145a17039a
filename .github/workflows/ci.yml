name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: Checks
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version-file: .python-version
      - run: .ci/run
        env:
          GOTOOLCHAIN: auto # actionlint may need a newer Go than the runner's

  action:
    name: The action on a real runner
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not accept $/ yet
        with:
          command: lint
          path: examples/repository
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not accept $/ yet
        with:
          command: plan
          config: examples/repository/coder-agents.yaml
          base: ${{ github.sha }}
          report: false
