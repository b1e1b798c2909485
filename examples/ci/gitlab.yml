# Add this to .gitlab-ci.yml, and set two CI/CD variables:
#   GIT_DWP        what pip installs git dwp from, such as a git+https URL with a commit id
#   GIT_DWP_TOKEN  protected and masked: an access token with read_api and write_repository
# A pipeline that runs in a fork does not see the first, so you may prefer to write it below.
#
# A contributor pushes their branch, and runs `git dwp sync` against the same remote.
.git-dwp:
  image: python:3.15
  variables:
    GIT_DEPTH: "0"
  before_script:
    - pip install "$GIT_DWP"

# Checks that the record backs each commit that cites it, and runs those commits' gates again.
# Use an image that has what the gates need.
git-dwp-verify:
  extends: .git-dwp
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      git config credential.helper '!f() { echo username=gitlab-ci-token; echo "password=$CI_JOB_TOKEN"; }; f'
      range=$CI_MERGE_REQUEST_DIFF_BASE_SHA..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      git dwp sync "$CI_MERGE_REQUEST_PROJECT_URL.git" --fetch-only --range "$range"
      git dwp sync "$CI_MERGE_REQUEST_SOURCE_PROJECT_URL.git" --fetch-only --range "$range"
      git dwp verify --range "$range" --rerun

# Copies the record of a merged request from its fork. The token must be able to read that fork.
git-dwp-keep-record:
  extends: .git-dwp
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      git config credential.helper '!f() { echo username=git-dwp; echo "password=$GIT_DWP_TOKEN"; }; f'
      api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $GIT_DWP_TOKEN" "$CI_API_V4_URL/projects/$1"; }
      requests=$(api "$CI_PROJECT_ID/repository/commits/$CI_COMMIT_SHA/merge_requests" | python3 -c '
      import json, sys
      for each in json.load(sys.stdin):
          if each["state"] == "merged" and each["source_project_id"] != each["target_project_id"]:
              print(each["source_project_id"], each["iid"], sep=":")')
      for request in $requests; do
        fork=$(api "${request%:*}" | python3 -c 'import json, sys; print(json.load(sys.stdin)["http_url_to_repo"])')
        git fetch origin "refs/merge-requests/${request#*:}/head"
        range=$CI_COMMIT_BEFORE_SHA..$(git rev-parse FETCH_HEAD)
        git dwp sync "$CI_PROJECT_URL.git" --fetch-only
        git dwp sync "$fork" --fetch-only --range "$range"
        git dwp verify --range "$range"
        git dwp sync "$CI_PROJECT_URL.git"
      done
