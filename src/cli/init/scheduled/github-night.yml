# Works through the backlog every night. This file is linted, but has never run on GitHub.
name: loopcraft

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

concurrency: loopcraft

jobs:
  night:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    permissions:
      contents: write
      issues: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # A token in .git/config could be read from inside the sandbox.
          persist-credentials: false

      # Add whatever your gates need.
      - name: Install the tools
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          # Ubuntu keeps bubblewrap from making its namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          npm install --global @anthropic-ai/claude-code
          cargo install --locked loopcraft --version LOOPCRAFT_VERSION
          git config --global user.name loopcraft
          git config --global user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git config --global "credential.$GITHUB_SERVER_URL.helper" '!gh auth git-credential'

      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/loopcraft
          key: loopcraft-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: loopcraft-

      - name: Work through the backlog
        run: bash .loop/night.sh "$RUNNER_TEMP/loopcraft"
        env:
          # GitHub starts no checks for what its own token pushes. To have them, add the secret LOOPCRAFT_TOKEN.
          GH_TOKEN: ${{ secrets.LOOPCRAFT_TOKEN || github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - if: always()
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/loopcraft
          key: loopcraft-${{ github.run_id }}-${{ github.run_attempt }}

      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: loopcraft-report
          path: ${{ runner.temp }}/loopcraft/report.html
