# A job for .gitlab-ci.yml that fails a merge request that makes a benchmark slower.
# See docs/pull-request-gate.md.
performance-gate:
  image: buildpack-deps:bookworm # Any image that builds your project, and has git, curl and xz.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    MISSCOPE_VERSION: "0.2.0"
    MISSCOPE_RELEASES: https://github.com/OWNER/misscope/releases/download # Name the repository that you have misscope from.
    GIT_DEPTH: "0" # The base must be in the clone.
  script:
    - |
      name=misscope-$MISSCOPE_VERSION-linux-$(uname -m)
      folder=$(mktemp -d)
      for file in "$name.tar.xz" SHA256SUMS; do
        curl -fsSL --retry 3 -o "$folder/$file" "$MISSCOPE_RELEASES/v$MISSCOPE_VERSION/$file"
      done
      (cd "$folder" && grep -F " $name.tar.xz" SHA256SUMS | sha256sum -c - && tar -xJf "$name.tar.xz")
      export PATH="$folder/$name/bin:$PATH"
    # Only a pipeline for merged results has the first variable.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - misscope compare "$base" --html comparison.html
  artifacts:
    when: always
    expose_as: comparison
    paths: [comparison.html]
