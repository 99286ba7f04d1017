# Add this to .gitlab-ci.yml with `include: .gitlab/loopcraft.yml`. It is linted, but has never run on GitLab.

.loopcraft:
  image: rust:1
  needs: []
  variables:
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone
  before_script:
    - cargo install --locked loopcraft --version LOOPCRAFT_VERSION

# Works through the backlog in a scheduled pipeline. The runner must let bubblewrap make user namespaces.
# GITLAB_TOKEN is a project access token with the role Developer and the scopes `api` and `write_repository`.
loopcraft-night:
  extends: .loopcraft
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: loopcraft
  timeout: 6h
  cache:
    key: loopcraft
    paths: [.loop/state/night]
    when: always
  script:
    # Add whatever your gates need.
    - apt-get update -qq && apt-get install -y -qq bubblewrap jq npm
    - npm install --global @anthropic-ai/claude-code
    - git config --global user.name loopcraft
    - git config --global user.email "$GITLAB_USER_EMAIL"
    # A token in .git/config could be read from inside the sandbox.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config --global "credential.$CI_SERVER_URL.helper" '!f() { echo username=loopcraft; echo "password=$GITLAB_TOKEN"; }; f'
    - GITLAB_URL=$CI_SERVER_URL bash .loop/night.sh .loop/state/night
  artifacts:
    when: always
    paths: [.loop/state/night/report.html]

# Fails if a commit has changed since loopcraft verified it. With --strict, it also fails on any other commit.
loopcraft-audit:
  extends: .loopcraft
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - loopcraft audit "$CI_MERGE_REQUEST_DIFF_BASE_SHA..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
