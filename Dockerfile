FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
# Building the wheel builds the page, which is all that Node is for.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
COPY . /source
RUN python -m venv /opt/termbus && /opt/termbus/bin/pip install --no-cache-dir /source

FROM python:3.11-slim-bookworm
# Runs execute in this image, so add your own tools here.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl git less procps \
    && rm -rf /var/lib/apt/lists/*
ARG UID=1000
ARG GID=1000
# A new volume takes the owner and the mode of the folder that it is mounted on.
RUN groupadd --non-unique --gid "$GID" termbus \
    && useradd --non-unique --uid "$UID" --gid "$GID" --create-home --shell /bin/bash termbus \
    && install -d -o termbus -g termbus -m 0700 /state /keys /workspace
COPY --from=build /opt/termbus /opt/termbus
RUN ln -s /opt/termbus/bin/termbus /usr/local/bin/termbus
ENV LANG=C.UTF-8 SHELL=/bin/bash
USER termbus
WORKDIR /workspace
CMD ["termbus", "--help"]
