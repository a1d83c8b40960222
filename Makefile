.PHONY: build install test race lint fmt bench scale lab ci clean help

build: ## build bin/causal
	go build -o bin/causal ./cmd/causal

install: ## install causal into Go's bin folder
	go install ./cmd/causal

test: ## run the tests
	go test ./...

race: ## run the tests under the race detector
	go test -race ./...

lint: ## check formatting, go vet, go.mod, golangci-lint and the page's JavaScript
	.ci/run format vet tidy lint page

fmt: ## format the code
	gofmt -w .

bench: ## run the benchmarks, one package at a time
	go test -p 1 -run '^$$' -bench . ./...

scale: ## time the command on large generated dumps, beside the Collector's decoders
	go run ./internal/rig/bench

lab: ## measure accuracy on real real databases
	.ci/run lab

ci: ## run everything that CI runs
	.ci/run

clean: ## remove bin/
	rm -rf bin

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-8s %s\n", $$1, $$2 }' Makefile
