# Ishu with no server. Copy this file to .github/workflows/ishu.yml; docs/github.md has the rest.
name: Ishu

on:
  issues: {types: [opened]}
  issue_comment: {types: [created]}
  pull_request: {types: [opened]}
  pull_request_review: {types: [submitted]}
  pull_request_review_comment: {types: [created]}

permissions: {}

jobs:
  answer:
    # This only saves minutes: Ishu checks the mention and the person itself.
    # An event on a fork's pull request has no secrets, unless it is a plain comment.
    if: >-
      github.event.sender.type != 'Bot'
      && (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      && contains(
        github.event.comment.body || github.event.review.body
          || format('{0} {1} {2} {3}', github.event.issue.title, github.event.issue.body,
            github.event.pull_request.title, github.event.pull_request.body),
        '@ishu')
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
      issues: write
      pull-requests: write
      checks: read
      statuses: read
    # The repository is never checked out, so none of its code runs beside the secrets.
    steps:
      - id: cache
        uses: actions/cache@v5
        with:
          path: ~/.cargo/bin/ishu
          key: ishu-${{ runner.os }}-${{ runner.arch }}-${{ vars.ISHU_COMMIT }}

      - name: Build Ishu
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          SOURCE: ${{ vars.ISHU_SOURCE }}
          COMMIT: ${{ vars.ISHU_COMMIT }}
        run: |
          rustup toolchain install 1.100 --profile minimal
          cargo +1.100 install --locked --git "${SOURCE:?set the variable ISHU_SOURCE}" \
            --rev "${COMMIT:?set the variable ISHU_COMMIT}" ishu

      - name: Answer
        env:
          # The git URL of your config repository. Without it, the starter serves.
          ISHU_CONFIG: ${{ vars.ISHU_CONFIG }}
          ISHU_GIT_TOKEN: ${{ secrets.ISHU_GIT_TOKEN || github.token }}
          ISHU_PROFILE: github-only
          GITHUB_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if [ -z "$ISHU_CONFIG" ]; then
            export ISHU_CONFIG="$RUNNER_TEMP/config"
            ishu init >/dev/null
          fi
          # A logged line that begins with :: must not be taken for a workflow command.
          echo "::stop-commands::$(openssl rand -hex 16)"
          ishu github event
