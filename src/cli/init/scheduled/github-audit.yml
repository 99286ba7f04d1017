# Fails if a commit has changed since loopcraft verified it. This file is linted, but has never run on GitHub.
name: loopcraft audit

on: pull_request

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: cargo install --locked loopcraft --version LOOPCRAFT_VERSION
      # With --strict, it also fails on any commit that loopcraft did not verify.
      - run: loopcraft audit "$BASE..$HEAD"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
