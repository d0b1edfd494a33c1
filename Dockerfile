# docker build --pull -t mcpfw --build-arg VERSION=v1.0.0 .
# Without --pull, Docker reuses a local copy of the Go image, which may lack the newest patch.
FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$VERSION" -o /out/mcpfw ./cmd/mcpfw \
 && install -d -m 700 /out/state/mcpfw

# With no shell and no Node or Python, this image reaches servers by `url`. For servers that are
# started by `command`, copy the binary into an image that has them.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/mcpfw /usr/local/bin/mcpfw
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
USER 65532:65532
ENV MCPFW_LISTEN=0.0.0.0:8787 \
    MCPFW_BUNDLE=/etc/mcpfw/bundle.json \
    MCPFW_STATE=/var/lib/mcpfw \
    MCPFW_LOG_FORMAT=json \
    TMPDIR=/var/lib/mcpfw
VOLUME /var/lib/mcpfw
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=6s --start-period=15s CMD ["/usr/local/bin/mcpfw", "health"]
ENTRYPOINT ["/usr/local/bin/mcpfw"]
CMD ["serve"]
