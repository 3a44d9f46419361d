# See docs/testing.md.

# Many tests wait on clocks, so it pays to run more of them at once than there are cores.
THREADS ?= 8

.PHONY: demo test bench server

demo:
	@scripts/demo

test: server
	@scripts/with-more-files cargo test --workspace --exclude respire-benches --all-features \
		--no-fail-fast $(TESTS) -- --test-threads $(THREADS)

bench: server
	@scripts/with-more-files cargo run --release -p respire-benches -- $(ROWS)

server:
	@server=$$(scripts/server) && echo "Using $$server"
