# yaml-language-server: $schema=../schemas/config.json
version: 1

# These run with a write token, or on other people's runners.
hard_paths: [action.yml, host/**, Dockerfile, scripts/pin-release, src/ceremony/init/templates/*.yml]

suites:
  tests:
    run: cargo test --locked --no-fail-fast
    report: libtest
  lint:
    run: cargo clippy --locked --all-targets --message-format=json
    report: cargo
    harness: [cargo fmt --check]
