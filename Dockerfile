# The image of the container action. docs/setup.md shows how to build your own on top of it.

FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
# Static, so that the binary can be copied into any image. Naming the target keeps the flag from
# procedural macros, which cannot be static.
RUN target="$(rustc --print host-tuple)" \
    && LIBZ_SYS_STATIC=1 RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --locked --target "$target" \
    && cp "target/$target/release/gap-loop" /gap-loop

FROM docker.io/library/debian:bookworm-slim
# The runner replaces HOME and another user owns the workspace, so git is told in the system's config.
# Versions are not pinned, because Debian removes a version when it ships a security fix.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bash ca-certificates git nodejs npm python-is-python3 python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory '*'
COPY --from=build /gap-loop /usr/local/bin/gap-loop
# No shell comes between: dash would drop the inputs whose names have a hyphen, and the signals too.
# There is no USER, because GitHub gives the workspace to root alone.
ENTRYPOINT ["/usr/local/bin/gap-loop"]
