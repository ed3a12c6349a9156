# Run this with release/build, which gives it the version and the tools.
version: 2
project_name: freshet

snapshot:
  version_template: "{{ .Env.RELEASE_VERSION }}"

builds:
  - main: ./cmd/freshet
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Windows has no time zone files, which AT TIME ZONE needs on a node.
    tags: ['{{ if eq .Os "windows" }}timetzdata{{ end }}']
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    hooks:
      post: node release/pack.js binary {{ .Os }} {{ .Arch }} "{{ .Path }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: "{{ .Env.RELEASE_PACKAGES }}/*.tgz"

release:
  disable: true
