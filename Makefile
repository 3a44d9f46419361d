# See docs/testing.md.

# Many tests wait on clocks, so it pays to run more of them at once than there are cores.
THREADS ?= 8
# For each fuzz target.
FUZZ_SECONDS ?= 600

.PHONY: demo test bench fuzz server

demo:
	@scripts/demo

test: server
	@scripts/with-more-files cargo test --workspace --exclude respire-benches --all-features \
		--no-fail-fast $(TESTS) -- --test-threads $(THREADS)

bench: server
	@scripts/with-more-files cargo run --release -p respire-benches -- $(ROWS)

fuzz:
	@fuzz/run $(FUZZ_SECONDS) $(TARGETS)

server:
	@server=$$(scripts/server) && echo "Using $$server"
