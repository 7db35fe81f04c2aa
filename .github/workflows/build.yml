name: Test, build and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  IS_RELEASE: ${{ github.ref_type == 'tag' }}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo "$(command -v python)" -B installer/dev.py libraries
      - if: runner.os == 'macOS' # the other two come with PostgreSQL
        run: brew install postgresql@17
      - run: python installer/dev.py test

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: windows, runner: windows-2025 }
          - { target: macos, runner: macos-15 }
          # It runs on no older a system than it was built on, and a container outlasts a runner.
          - { target: linux, runner: ubuntu-24.04, container: "python:3.11-bookworm" }
          - { target: wheel, runner: ubuntu-24.04 }
    name: build (${{ matrix.target }})
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the Windows check builds the last release
          persist-credentials: false
      - if: ${{ !matrix.container }} # this one runs the build script, and is not bundled
        uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os != 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      - name: Check that the tag is the version
        if: env.IS_RELEASE == 'true'
        run: test "$GITHUB_REF_NAME" = "v$(python -c 'import engine; print(engine.__version__, end="")')"

      - if: matrix.target == 'wheel' # in the container the build is root, and installs what it needs
        run: sudo "$(command -v python)" -B installer/dev.py libraries
      - if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress

      - name: Set up the Windows signing service's tool, if there is one
        if: runner.os == 'Windows' && env.IS_RELEASE == 'true'
        env:
          SETUP: ${{ secrets.WINDOWS_SIGNING_SETUP }}
        run: bash -eo pipefail -c "$SETUP"

      - name: Take up the Apple certificate, if there is one
        if: runner.os == 'macOS' && env.IS_RELEASE == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          [ -n "$CERTIFICATE" ] || exit 0
          file="$RUNNER_TEMP/certificate.p12" keychain="$RUNNER_TEMP/signing.keychain-db" key="$(uuidgen)"
          printf %s "$CERTIFICATE" | base64 --decode > "$file"
          security create-keychain -p "$key" "$keychain"
          security set-keychain-settings -lut 21600 "$keychain"
          security unlock-keychain -p "$key" "$keychain"
          security import "$file" -P "$PASSWORD" -f pkcs12 -k "$keychain" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$key" "$keychain" > /dev/null
          security list-keychains -d user -s "$keychain" login.keychain
          rm "$file"
          identity="$(security find-identity -v -p codesigning "$keychain" | awk '/Developer ID Application/ { print $2; exit }')"
          test -n "$identity"
          echo "MACOS_SIGNING_IDENTITY=$identity" >> "$GITHUB_ENV"

      - name: Build it, install it, and run self-test and the other checks
        run: python installer/build.py ${{ matrix.target }}
        env:
          WINDOWS_SIGNING_COMMAND: ${{ runner.os == 'Windows' && env.IS_RELEASE == 'true' && secrets.WINDOWS_SIGNING_COMMAND || '' }}
          APPLE_ID: ${{ env.MACOS_SIGNING_IDENTITY && secrets.APPLE_ID || '' }}
          APPLE_TEAM_ID: ${{ env.MACOS_SIGNING_IDENTITY && secrets.APPLE_TEAM_ID || '' }}
          APPLE_APP_PASSWORD: ${{ env.MACOS_SIGNING_IDENTITY && secrets.APPLE_APP_PASSWORD || '' }}

      - uses: actions/upload-artifact@v7
        with:
          name: download-${{ matrix.target }}
          path: dist/*
          if-no-files-found: error
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: screenshots-${{ matrix.target }}
          path: build/${{ matrix.target }}/*.png
          if-no-files-found: ignore

  release:
    if: github.ref_type == 'tag'
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: download-*
          merge-multiple: true
      - name: Attach the downloads and their checksums to the tag's release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          downloads=(*)
          sha256sum "${downloads[@]}" > SHA256SUMS
          gh release view "$GITHUB_REF_NAME" > /dev/null 2>&1 ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --title "OvScreen ${GITHUB_REF_NAME#v}" --generate-notes
          gh release upload "$GITHUB_REF_NAME" "${downloads[@]}" SHA256SUMS --clobber
