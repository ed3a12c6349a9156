# The freshet command, serving /data/app.db on port 7420. See docs/install.md.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN version=$(sed -n 's/^  "version": "\(.*\)",$/\1/p' client/package.json) && \
    CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=$version" -o /out/freshet ./cmd/freshet && \
    mkdir /out/data

# This base has CA certificates, for Postgres and JWK Sets, time zones, /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/freshet /freshet
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV FRESHET_LISTEN=:7420
EXPOSE 7420
ENTRYPOINT ["/freshet"]
CMD ["serve", "app.db"]
