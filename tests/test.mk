# `make test`: every lint and test, with its own set-up.

VENV := $(BUILD)/venv
PYTHON_SOURCES := benches tools packaging bindings/python/snapwire bindings/python/examples
C_PROGRAMS := $(basename $(wildcard examples-c/*.c tests/c/*.c))
C_CHECKS := $(foreach linkage,static shared,$(C_PROGRAMS:%=$(BUILD)/$(linkage)/%))

.PHONY: test-setup lint test-rust test-c test-traces
test: test-setup
	$(MAKE) -j2 $(DYNAMIC) lint $(STATIC) $(TOOL)
	$(MAKE) test-rust test-threads
	$(MAKE) -j2 test-install test-traces test-c test-arena test-classic test-cpp test-python test-abi test-docs \
	    test-releases
	@echo "All tests passed."

test-setup:
	tools/require clang g++ zstd libsdl2-dev libsodium-dev libenet-dev libglm-dev pkg-config cmake git \
	    openarena-server $(DEMO_PACKAGES)
	$(CARGO) fmt --version && $(CARGO) clippy --version || rustup component add rustfmt clippy

$(VENV)/ready:
	python3 -m venv $(VENV) || { tools/require python3-venv && python3 -m venv $(VENV); }
	$(VENV)/bin/pip install --quiet --disable-pip-version-check 'ruff==0.14.*' 'mypy==1.18.*' hatchling
	touch $@

lint: $(VENV)/ready
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets --all-features -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS=-Dwarnings $(CARGO) doc --locked --no-deps
	$(VENV)/bin/ruff check --no-cache && $(VENV)/bin/ruff format --no-cache --check
	MYPYPATH=bindings/python $(VENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES)
	for header in include/*.h; do \
	    for compiler in 'gcc -std=c99 -Wpadded -xc' 'clang -std=c99 -xc' 'g++ -std=c++11 -xc++' 'clang++ -std=c++11 -xc++'; do \
	        $$compiler $(WARNINGS) -fsyntax-only $$header || exit; \
	    done; \
	done
	clang -std=c99 $(WARNINGS) $(POSIX) -Iinclude $(SDL_FLAGS) -fsyntax-only $(shell find examples-c tests benches -name '*.c')

test-rust:
	SHARED=$(SHARED) $(CARGO) test --locked --all-features

$(BUILD)/static/%: %.c $(HEADERS) $(STATIC)
	mkdir -p $(@D) && $(C_COMPILE) $(POSIX) $(SANITIZERS) -O1 $(filter %.c,$^) $(STATIC) $(SYSTEM_LIBS) -o $@

$(BUILD)/shared/%: %.c $(HEADERS) $(DYNAMIC)
	mkdir -p $(@D) && $(C_COMPILE) $(POSIX) $(SANITIZERS) -O1 $(filter %.c,$^) -L$(BUILD)/lib -lsnapwire -Wl,-rpath,$(abspath $(BUILD)/lib) $(SYSTEM_LIBS) -o $@

$(BUILD)/ticket $(BUILD)/static/examples-c/ticket $(BUILD)/shared/examples-c/ticket: SYSTEM_LIBS += -lsodium

%.run: %
	$<

%/minimal.run: %/examples-c/minimal/server %/examples-c/minimal/client
	test $$(cat examples-c/minimal/* | wc -l) -lt 100
	address=127.0.0.1:$$((20000 + $$$$ % 10000)); $< $$address & $(word 2,$^) $$address && wait $$!

.SECONDARY:
test-c: $(C_CHECKS:=.run) $(BUILD)/static/minimal.run $(BUILD)/shared/minimal.run

test-traces: $(BUILD)/replay
	tests/traces.sh $< $(SHARED)/traces

.PHONY: test-docs
test-docs: $(STATIC)
	tests/docs.sh '$(C_COMPILE) $(SANITIZERS)' '$(STATIC) $(SYSTEM_LIBS)'

# The promise in docs/limits.md. A release adds its commit here; this one is 1.0.0.
RELEASES := 0f2c2cc22c498fea54ac4bb5015be1ecb57bbf76

.PHONY: test-releases test-release-programs test-release-files
test-releases: test-release-programs test-release-files

# Not C_COMPILE, which names the present header, and whose warnings a later compiler may find in code that cannot change.
test-release-programs: $(DYNAMIC)
	@tools/require libsodium-dev
	for commit in $(RELEASES); do \
	    tests/releases/programs.sh $$commit $(BUILD)/releases/$$commit $(<D) $(CC) -std=c99 $(POSIX) $(SANITIZERS) || exit; \
	done

$(BUILD)/shared/tests/releases/read: tests/releases/every.h

test-release-files: $(BUILD)/shared/tests/releases/read
	cd tests/fixtures && sha256sum --quiet --check SHA256SUMS
	cd tests/fixtures && $(abspath $<) >$(abspath $<).txt
	diff -U6 tests/fixtures/contents-1.txt $<.txt
