name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-14, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked
      - run: cargo test --release --locked --lib
      - name: Pack the binary with its man pages and completions
        env:
          NAME: dsh-revive-${{ github.ref_name }}-${{ matrix.target }}
        run: |
          mkdir -p "$NAME/completions"
          cp target/release/dsh-revive README.md LICENSE-MIT LICENSE-APACHE "$NAME"
          "$NAME/dsh-revive" man "$NAME/man"
          for shell in bash zsh fish; do
            "$NAME/dsh-revive" completions "$shell" > "$NAME/completions/dsh-revive.$shell"
          done
          tar czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum ./*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft ./*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
