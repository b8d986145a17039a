name: End to end

on:
  schedule:
    - cron: "43 4 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: e2e-${{ github.ref }}
  cancel-in-progress: true

jobs:
  e2e:
    name: Coder ${{ matrix.release }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        release: ["2.37", "2.38", "2.39"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version-file: .python-version

      - name: Start Postgres
        run: |
          docker run --detach --name postgres --publish 127.0.0.1:5432:5432 --env POSTGRES_HOST_AUTH_METHOD=trust postgres:18
          timeout 60 sh -c 'until docker exec postgres pg_isready --host 127.0.0.1; do sleep 1; done'

      # On the host's network, so that Coder reaches the tests' mock servers on loopback.
      - name: Start the release's newest patch
        env:
          RELEASE: ${{ matrix.release }}
        run: |
          tag=$(git ls-remote --tags --refs --sort=-version:refname https://github.com/coder/coder "v$RELEASE.*" |
            grep --max-count=1 --only-matching 'v[0-9.]*$')
          echo "Coder $tag" >> "$GITHUB_STEP_SUMMARY"
          docker run --detach --name coder --network host --env-file tests/e2e/coder.env \
            --env CODER_PG_CONNECTION_URL='postgres://postgres@127.0.0.1/postgres?sslmode=disable' \
            "ghcr.io/coder/coder:$tag"
          curl --fail --silent --show-error --retry 120 --retry-delay 1 --retry-all-errors http://127.0.0.1:3000/api/v2/buildinfo

      - run: make e2e CODER_URL=http://127.0.0.1:3000

      - name: Show Coder's log
        if: failure()
        run: docker logs --tail 500 coder
