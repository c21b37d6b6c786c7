# Any Debian or Ubuntu with glibc 2.34 or later. The driver comes from NVIDIA's container runtime.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl
WORKDIR /src
ARG LAUNCHGATE_MICROMAMBA_URL
COPY environment.yml ./
COPY scripts/env.sh scripts/
RUN bash -c '. scripts/env.sh && use_toolchain'
COPY . .
# The runtime component leaves out ptxas, which NVIDIA's licence does not let an image hold.
RUN bash -c '. scripts/env.sh && use_toolchain && build build -DLAUNCHGATE_TESTS=OFF \
 && cmake --install build --prefix /out/usr/local --component runtime --strip'

FROM ${BASE_IMAGE}
# skopeo fetches the images that `launchgate check` is given by name.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates skopeo \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/usr/local /usr/local
RUN install -d -o 65532 -g 65532 /run/launchgate /var/cache/launchgate /home/launchgate
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV LAUNCHGATE_CACHE_DIR=/var/cache/launchgate HOME=/home/launchgate XDG_RUNTIME_DIR=/home/launchgate
USER 65532:65532
CMD ["launchgated"]
