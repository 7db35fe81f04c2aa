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
          - { target: linux, runner: ubuntu-22.04 } # it runs on no older a system than it was built on
          - { target: wheel, runner: ubuntu-24.04 }
    name: build (${{ matrix.target }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Check that the tag is the version
        if: env.IS_RELEASE == 'true'
        run: test "$GITHUB_REF_NAME" = "v$(python -c 'import engine; print(engine.__version__, end="")')"

      - if: runner.os == 'Linux'
        run: |
          sudo "$(command -v python)" -B installer/dev.py libraries
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends binutils desktop-file-utils xvfb
      - if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress

      - name: Take up the Windows certificate, if there is one
        if: runner.os == 'Windows' && env.IS_RELEASE == 'true'
        shell: pwsh
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
        run: |
          if (-not $env:CERTIFICATE) { exit 0 }
          $file = Join-Path $env:RUNNER_TEMP certificate.pfx
          [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($env:CERTIFICATE))
          $password = ConvertTo-SecureString $env:PASSWORD -AsPlainText -Force
          $own = Import-PfxCertificate $file -CertStoreLocation Cert:\CurrentUser\My -Password $password |
            Where-Object HasPrivateKey
          Remove-Item $file
          "WINDOWS_SIGNING_THUMBPRINT=$($own.Thumbprint)" >> $env:GITHUB_ENV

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
