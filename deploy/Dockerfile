# From the repository's root: docker build --file deploy/Dockerfile --tag ishu .
FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM debian:trixie-slim
# Pinned versions would leave the mirrors with the next security update.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bash ca-certificates curl gpgv jq openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/ishu ishu \
    && install -d -m 700 -o ishu -g ishu /var/lib/ishu
COPY --from=build /source/target/release/ishu /usr/local/bin/ishu

USER 10001:10001
WORKDIR /var/lib/ishu
ENV ISHU_LISTEN=0.0.0.0:3000 ISHU_STATE=/var/lib/ishu/state
VOLUME /var/lib/ishu
EXPOSE 3000
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:3000/healthz"]
ENTRYPOINT ["ishu"]
CMD ["run"]
