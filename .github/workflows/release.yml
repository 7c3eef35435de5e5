# Publishes a release when a tag such as v1.2.3 is pushed. See docs/internals/releases.md.
name: Release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    # The oldest release that the .deb is for.
    container: debian:12
    steps:
      # A mirror has the sources only of current packages, and the release must include those.
      - name: Bring Debian up to date
        run: |
          apt-get -qq update
          apt-get -qq upgrade
          apt-get -qq install --no-install-recommends ca-certificates git make
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: grep -F "project(misscope VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: make release REPOSITORY="$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/release
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - name: Try the tarball on another system than the one that built it
        run: |
          tar -xf release/misscope-*-linux-x86_64.tar.xz --strip-components=1
          bin/misscope stat --source simulated -- ls
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cat > notes.md <<END
          The \`linux\` tarballs need nothing but the kernel: unpack one, and run \`bin/misscope\`.
          The \`sources\` file has the sources of the libraries in them and in the \`.deb\`.
          The \`.yml\` files are CI jobs, ready to copy. To upgrade, read
          [the changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md).
          END
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "misscope ${GITHUB_REF_NAME#v}" --notes-file notes.md release/*
