# The long soak, and the threads under a sanitizer.

.PHONY: soak test-progress test-threads

# 24 simulated hours of 64 clients.
soak:
	SNAPWIRE_SOAK_MINUTES=1440 cargo test --release --all-features --test scenarios -- soak:: --nocapture

# 20,000 games at random legal settings; `make test` plays the first few hundred.
test-progress:
	SNAPWIRE_PROGRESS_DRAWS=20000 cargo test --release --all-features --test scenarios -- progress:: --nocapture

# The worker threads and the I/O thread under ThreadSanitizer. Naming the target keeps the flags off build scripts.
test-threads:
	TSAN_OPTIONS=suppressions=tests/tsan.supp \
	RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=thread -Cunsafe-allow-abi-mismatch=sanitizer" \
	cargo test --target "$$(rustc --print host-tuple)" --target-dir target/tsan --test scenarios -- \
		--test-threads=1 worker_threads io_thread
