FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /tofuw ./cmd/tofuw

FROM alpine:3
# OpenTofu fetches modules with git and ssh.
RUN apk add --no-cache ca-certificates git openssh-client
COPY --from=build /tofuw /usr/local/bin/tofuw
ENV TOFUW_CACHE_DIR=/var/cache/tofuw

# Releases to bake in, such as "1.11 1.12.6". Any other is downloaded on first use.
ARG RELEASES=""
RUN tofuw shim /usr/local/bin && mkdir -p "$TOFUW_CACHE_DIR" && \
    if [ -n "$RELEASES" ]; then tofuw install $RELEASES; fi && \
    adduser -D -u 10000 tofu && chown -R tofu "$TOFUW_CACHE_DIR"
USER 10000
WORKDIR /work
ENTRYPOINT ["tofuw"]
