# Save this as .github/workflows/git-dwp.yml, and make `verify` a required check. Set the repository
# variable GIT_DWP to what pipx installs git dwp from, such as a git+https URL with a commit id.
#
# A contributor pushes their branch, and runs `git dwp sync` against the same remote. The job's token
# cannot read a private fork.
name: git dwp

on:
  pull_request:
  pull_request_target:
    types: [closed]

permissions:
  contents: read

env:
  GIT_DWP: ${{ vars.GIT_DWP }}
  FORK: ${{ github.event.pull_request.head.repo.clone_url }}
  RANGE: ${{ github.event.pull_request.base.sha }}..${{ github.event.pull_request.head.sha }}

jobs:
  # Checks that the record backs each commit that cites it, and runs those commits' gates again.
  # Add the steps that install what the gates need.
  verify:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.15"
          update-environment: false # the gates keep the project's own Python
      - run: pipx install --python "${{ steps.python.outputs.python-path }}" "$GIT_DWP"
      - name: Verify
        run: |
          git dwp sync origin --fetch-only --range "$RANGE"
          git dwp sync "$FORK" --fetch-only --range "$RANGE"
          git dwp verify --range "$RANGE" --rerun

  # Copies the record of a merged pull request from its fork. This job may write to the repository,
  # so it must never run the pull request's code: do not add --rerun, or check out its head.
  keep-record:
    if: >-
      github.event_name == 'pull_request_target' && github.event.pull_request.merged
      && github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.15"
          update-environment: false # the gates keep the project's own Python
      - run: pipx install --python "${{ steps.python.outputs.python-path }}" "$GIT_DWP"
      - name: Keep the record
        env:
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          git fetch origin "refs/pull/$NUMBER/head"
          git dwp sync origin --fetch-only
          git dwp sync "$FORK" --fetch-only --range "$RANGE"
          git dwp verify --range "$RANGE"
          git dwp sync origin
