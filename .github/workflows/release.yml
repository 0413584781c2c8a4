# A tag such as v0.1.0 publishes static binaries and the image.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  binary:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build
        env:
          RUSTFLAGS: -C target-feature=+crt-static
        run: |
          rustup toolchain install 1.100 --profile minimal
          cargo +1.100 build --locked --release --target "$TARGET"
      - name: Try it, and pack it
        run: |
          mkdir -p package/completions
          cp "target/$TARGET/release/ishu" package/
          file package/ishu | grep static
          package/ishu init "$RUNNER_TEMP/ops"
          package/ishu ask --config "$RUNNER_TEMP/ops" 'the disk is full' | grep disk-space
          for shell in bash fish zsh; do
            package/ishu completions "$shell" >"package/completions/ishu.$shell"
          done
          tar --create --gzip --directory package --file "ishu-${TARGET%%-*}-linux.tar.gz" .
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: ishu-*.tar.gz

  image:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build and push
        env:
          TOKEN: ${{ github.token }}
        run: |
          registry="ghcr.io"
          image="$registry/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker build --file deploy/Dockerfile --tag "$image" .
          docker login "$registry" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image"

  publish:
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum ishu-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ishu-*.tar.gz SHA256SUMS
