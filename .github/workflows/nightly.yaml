name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  all-tests:
    runs-on: ubuntu-24.04
    container:
      image: python:3.11-bookworm
      # The node lab mounts overlays under the home folder, which GitHub binds in from its host.
      options: --init --privileged
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade tests build an earlier release
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/test --all
