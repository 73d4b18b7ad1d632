# Build from the repository's root: docker build -f deploy/Dockerfile -t banditd .
FROM mambaorg/micromamba:2-debian13-slim AS build
USER root
RUN apt-get update && apt-get install -y --no-install-recommends make binutils
WORKDIR /src
COPY . .
RUN make package DEPS=conda \
 && mkdir -p /image/opt/banditd /image/var/lib/banditd \
 && tar -xzf build/banditd-*.tar.gz --strip-components=1 -C /image/opt/banditd

# The package brings all that it needs but the C library.
FROM gcr.io/distroless/base-nossl-debian13:nonroot
COPY --from=build /image/opt /opt
COPY --from=build --chown=65532:65532 /image/var/lib/banditd /var/lib/banditd
ENV PATH=/opt/banditd/bin
USER 65532:65532
WORKDIR /var/lib/banditd
VOLUME /var/lib/banditd
EXPOSE 50051
# To be reached from outside, add --listen 0.0.0.0:50051 with TLS and credentials.
ENTRYPOINT ["banditd"]
