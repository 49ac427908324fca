name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    # The script installs Debian's packages. Ubuntu has Chromium only as a snap.
    container: python:3.11-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # With micromamba, the script takes a recent software Vulkan driver, which compiles much faster than Debian's.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The script installs from a clone of this checkout, and Git refuses to read one that another user owns.
      - name: Own the checkout
        run: chown -R "$(id -u):$(id -g)" .
      - name: Run every check
        run: bash .ci/run
