# Publishes the version in Cargo.toml: binaries, the image, and a tag whose actions use them.
name: Release

on:
  workflow_dispatch:

concurrency:
  group: release
  cancel-in-progress: false

permissions: {}

jobs:
  plan:
    name: plan
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      tag: ${{ steps.names.outputs.tag }}
      image: ${{ steps.names.outputs.image }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: 0
      - id: names
        name: Check the address and the version
        run: |
          if ! grep -qxF "repository = \"https://github.com/$GITHUB_REPOSITORY\"" Cargo.toml; then
            echo "::error::Set repository in Cargo.toml to this repository. init writes it into users' workflows."
            exit 1
          fi
          tag=v$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
          if git rev-parse --quiet --verify "refs/tags/$tag"; then
            echo "::error::$tag exists. Raise the version in Cargo.toml."
            exit 1
          fi
          printf '%s\n' "tag=$tag" "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"
      - run: rustup toolchain install 1.95 --profile minimal && cargo +1.95 test --locked

  # The Linux binary is the image's own.
  linux:
    name: linux ${{ matrix.machine }}
    needs: plan
    strategy:
      matrix:
        include:
          - {machine: x86_64, runner: ubuntu-24.04}
          - {machine: aarch64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write # the image for this machine
    env:
      MACHINE: ${{ matrix.machine }}
      IMAGE: ${{ needs.plan.outputs.image }}:${{ needs.plan.outputs.tag }}-${{ matrix.machine }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build and try the image
        run: |
          docker build --tag "$IMAGE" --label "org.opencontainers.image.source=https://github.com/$GITHUB_REPOSITORY" .
          docker run --rm "$IMAGE" demo
          docker cp "$(docker create "$IMAGE"):/usr/local/bin/gap-loop" gap-loop
          tar -czf "gap-loop-linux-$MACHINE.tar.gz" gap-loop LICENSE
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$IMAGE"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: linux-${{ matrix.machine }}
          path: gap-loop-*.tar.gz

  macos:
    name: macos ${{ matrix.machine }}
    needs: plan
    strategy:
      matrix:
        machine: [x86_64, aarch64]
    runs-on: macos-latest
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      MACHINE: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build
        run: |
          target=$MACHINE-apple-darwin
          rustup toolchain install 1.95 --profile minimal --target "$target"
          cargo +1.95 build --release --locked --target "$target"
          cp "target/$target/release/gap-loop" .
          tar -czf "gap-loop-macos-$MACHINE.tar.gz" gap-loop LICENSE
      - name: Try the binary
        if: matrix.machine == 'aarch64'
        run: ./gap-loop demo
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: macos-${{ matrix.machine }}
          path: gap-loop-*.tar.gz

  publish:
    name: publish
    needs: [plan, linux, macos]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # the tag and the release
      packages: write # the image for both machines
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          path: dist
          merge-multiple: true
      # The commit is on no branch, so the default branch goes on building from its own source.
      - name: Pin the actions, tag and release
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ needs.plan.outputs.image }}
          TAG: ${{ needs.plan.outputs.tag }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$TAG" "$IMAGE:$TAG-x86_64" "$IMAGE:$TAG-aarch64"
          digest=$(docker buildx imagetools inspect "$IMAGE:$TAG" --format '{{json .Manifest}}' | jq -r .digest)
          scripts/pin-release "$IMAGE@$digest" "https://github.com/$GITHUB_REPOSITORY/releases/download/$TAG" dist/*
          git add action.yml host/release.txt
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Release $TAG"
          gh auth setup-git
          git push origin "HEAD:refs/tags/$TAG"
          (cd dist && sha256sum -- *) >SHA256SUMS
          gh release create "$TAG" --verify-tag --generate-notes dist/* SHA256SUMS
