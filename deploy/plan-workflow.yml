# Checks the config on each pull request, and says what the change does. It needs no secret.
# Set the repository variables ISHU_SOURCE (Ishu's git URL) and ISHU_COMMIT (the commit that you run).
name: Ishu plan

# Never pull_request_target: a fork's run has to get a token that only reads.
# A push is only checked. It runs since a cache is shared only if the default branch has filled it.
on: [pull_request, push]

permissions: {}

concurrency:
  group: ishu-plan-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  plan:
    if: github.event_name == 'pull_request' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    env:
      ISHU_CONFIG: . # the folder that holds ishu.yaml
    steps:
      - id: cache
        uses: actions/cache/restore@v5
        with:
          path: ~/.cargo/bin/ishu
          key: ishu-${{ runner.os }}-${{ runner.arch }}-${{ vars.ISHU_COMMIT }}

      # Before the checkout, so that no file of the pull request can steer the build.
      - name: Build Ishu
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          SOURCE: ${{ vars.ISHU_SOURCE }}
          COMMIT: ${{ vars.ISHU_COMMIT }}
        run: |
          rustup toolchain install 1.100 --profile minimal
          cargo +1.100 install --locked --git "${SOURCE:?set the variable ISHU_SOURCE}" \
            --rev "${COMMIT:?set the variable ISHU_COMMIT}" ishu

      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: ~/.cargo/bin/ishu
          key: ${{ steps.cache.outputs.cache-primary-key }}

      # This is the pull request merged into its base, which is its first parent.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false

      - name: Check
        run: ishu check --github

      - name: Plan
        id: plan
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: |
          plan="$RUNNER_TEMP/plan.md"
          if ! ishu plan 'HEAD^1' HEAD --state "$RUNNER_TEMP/state" --markdown >"$plan" 2>/dev/null; then
            printf '## Ishu plan\n\n**There is no plan.** See the errors of the check.\n' >"$plan"
            failed=1
          fi
          cat "$plan" >>"$GITHUB_STEP_SUMMARY"
          exit "${failed:-0}"

      - name: Comment
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' }}
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          api() {
            curl --silent --show-error --fail --header "Authorization: Bearer $TOKEN" \
              --header 'X-GitHub-Api-Version: 2022-11-28' \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$1" "${@:2}"
          }
          give_up() {
            echo '::notice::This run cannot comment, so the plan is in its summary.'
            exit 0
          }
          mark='<!-- ishu-plan -->'
          method=POST address="$NUMBER/comments"
          for page in $(seq 30); do
            comments=$(api "$NUMBER/comments?per_page=100&page=$page") || give_up
            own=$(jq --arg mark "$mark" 'first(.[] | select(.user.login == "github-actions[bot]"
              and (.body | startswith($mark))) | .id)' <<<"$comments")
            if [ -n "$own" ]; then
              method=PATCH address="comments/$own"
              break
            fi
            [ "$(jq length <<<"$comments")" -eq 100 ] || break
          done
          jq --raw-input --slurp --arg mark "$mark" '{body: ($mark + "\n" + .)}' "$RUNNER_TEMP/plan.md" |
            api "$address" --request "$method" --json @- >/dev/null || give_up
