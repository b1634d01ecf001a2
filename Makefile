MODULE  := github.com/muster/muster
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X $(MODULE)/agent/cli.version=$(VERSION) -X $(MODULE)/console.version=$(VERSION)

# Root installs for everyone, and anyone else for themselves.
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)

# TESTFLAGS=-race also builds the agents that the tests start with the race detector.
TESTFLAGS     ?=
GOLANGCI_LINT ?= golangci-lint

.PHONY: build demo test test-integration lint install clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/muster-agent ./cmd/agent
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/muster ./cmd/console

demo: build
	@bin/muster-agent demo

# One package at a time, so that compiling one does not starve another's agents.
test:
	go test -p 1 -count=1 -timeout 20m $(TESTFLAGS) ./...

# These need outside programs, and root for sshd; .ci/run installs them. Every
# test that needs one is in a file with the integration tag, and only those run.
test-integration:
	@set -e; for dir in $$(grep -rl --exclude-dir=.tools --include='*_test.go' '^//go:build integration' . | xargs -n 1 dirname | sort -u); do \
		tests=$$(grep -l '^//go:build integration' $$dir/*_test.go | xargs sed -n 's/^func \(Test[A-Za-z0-9_]*\)(.*/\1/p' | paste -s -d '|' -); \
		go test -tags integration -count=1 -timeout 20m $(TESTFLAGS) -run "^($$tests)$$" $$dir; \
	done

lint:
	go vet -tags integration ./...
	GOOS=darwin CGO_ENABLED=0 go vet ./...
	$(GOLANGCI_LINT) run --build-tags integration ./...

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/muster-agent bin/muster '$(DESTDIR)$(PREFIX)/bin'

clean:
	rm -rf bin
