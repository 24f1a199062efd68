# From the root of the project: docker build -f deploy/Dockerfile -t deltaload .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN make build VERSION=$VERSION

# The base has root certificates and a /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/deltaload /usr/local/bin/deltaload
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/deltaload"]
