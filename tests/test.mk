# `make test`: every lint and test, with its own set-up.

PYTHON_SOURCES := benches tools packaging bindings/python/snapwire bindings/python/examples
C_PROGRAMS := $(basename $(wildcard examples-c/*.c tests/c/*.c))
C_CHECKS := $(foreach linkage,static shared,$(C_PROGRAMS:%=$(BUILD)/$(linkage)/%))

.PHONY: test-setup lint test-build test-rust test-c test-traces
test: test-setup ## Runs every lint and test but soak, test-progress, fuzz and test-cross
	$(MAKE) -j2 $(DYNAMIC) lint
	$(MAKE) -j3 test-rust test-threads test-install
	$(MAKE) -j2 test-traces test-c test-arena test-classic test-cpp test-python test-abi test-docs \
	    test-physics test-releases
	@echo "All tests passed."

test-setup: ## Installs or names the packages that the tests need
	tools/require clang g++ zstd libsdl2-dev libsodium-dev libenet-dev libglm-dev pkg-config cmake git \
	    libbullet-dev openarena-server $(DEMO_PACKAGES)
	$(CARGO) fmt --version && $(CARGO) clippy --version || rustup component add rustfmt clippy

lint: $(VENV)/ready ## Checks the format, warnings and types of Rust, Python and C
	$(CARGO) fmt --check
	python3 tools/imports.py src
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

test-build:
	$(CARGO) test --locked --all-features --no-run

test-rust: test-build ## Runs the Rust tests
	SHARED=$(SHARED) $(CARGO) test --locked --all-features

.PHONY: test-threads
# The worker threads and the I/O thread under ThreadSanitizer. Naming the target keeps the flags off build scripts.
# These few tests run in less time than it would take to optimise the crate.
test-threads: ## Runs the worker and I/O threads under ThreadSanitizer
	TSAN_OPTIONS=suppressions=tests/tsan.supp CARGO_INCREMENTAL=0 \
	RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=thread -Cunsafe-allow-abi-mismatch=sanitizer" \
	cargo test --target "$$(rustc --print host-tuple)" --target-dir target/tsan --no-default-features \
		--config profile.dev.opt-level=0 --config 'profile.dev.package."*".opt-level=1' \
		--test scenarios -- --test-threads=1 worker_threads io_thread

# ---- C programs, under sanitizers and with both libraries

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
test-c: $(C_CHECKS:=.run) $(BUILD)/static/minimal.run $(BUILD)/shared/minimal.run ## Runs the C examples and tests under sanitizers

test-traces: $(BUILD)/replay $(BUILD)/games ## Replays the recorded matches [SHARED=folder]
	tests/traces.sh $< $(SHARED)/traces
	benches/games.sh $(BUILD)/games $(SHARED)/traces FRAMES=500

# id Tech 3's codec must write the original's very bytes for every recorded match.
.PHONY: test-classic
test-classic: $(BUILD)/classic ## Checks id Tech 3's codec on the recorded matches [SHARED=folder]
	@[ -f $(SHARED)/traces/reference.tsv ] || exec tools/skipped "the recorded matches are not in $(SHARED)/traces"; \
	for lists in 0 1; do python3 -B benches/classic.py --traces $(SHARED)/traces $< RUNS=1 LISTS=$$lists || exit; done

.PHONY: test-docs
test-docs: $(STATIC) ## Runs the docs' C programs and checks their links
	tests/docs.sh '$(C_COMPILE) $(SANITIZERS)' '$(STATIC) $(SYSTEM_LIBS)'

# ---- Earlier releases

# The promise in docs/limits.md. A release adds its commit here; this one is 1.0.0.
RELEASES := 0f2c2cc22c498fea54ac4bb5015be1ecb57bbf76

RELEASE_PROGRAMS := $(addprefix test-release-,c cpp python rust)
# Runs a script of tests/releases for each release, with further arguments.
each_release = for commit in $(RELEASES); do \
    tests/releases/$(1).sh $$commit $(BUILD)/releases/$$commit/$(1) $(2) || exit; done

.PHONY: test-releases test-release-programs test-release-files $(RELEASE_PROGRAMS)
test-releases: test-release-programs test-release-files ## Runs test-release-programs and test-release-files

test-release-programs: $(RELEASE_PROGRAMS) ## Runs earlier releases' programs, in each language, with this library and tool

# Not C_COMPILE, which names the present header, and whose warnings a later compiler may find in code that cannot change.
test-release-c: $(DYNAMIC)
	@tools/require libsodium-dev
	$(call each_release,c,$(<D) $(CC) -std=c99 $(POSIX) $(SANITIZERS))

test-release-cpp: $(DYNAMIC) | cpp-setup
	$(call each_release,cpp,$(<D) g++ -std=c++11)

test-release-python: $(VENV)/python-ready $(DYNAMIC) $(BUILD)/arena/dedicated
	export $(PYTHON_ENVIRONMENT) ARENA_SERVER=$(abspath $(BUILD)/arena/dedicated); \
	$(call each_release,python,$(abspath $(VENV))/bin/python)

test-release-rust:
	export SHARED=$(abspath $(SHARED)); $(call each_release,rust,$(CARGO))

FORMAT_VERSIONS := 1 2
FIXTURE_READER := $(abspath $(BUILD))/shared/tests/releases/read_
FIXTURE_READERS := $(FORMAT_VERSIONS:%=$(BUILD)/shared/tests/releases/read_%)
$(FIXTURE_READERS): $(wildcard tests/releases/*.h)

test-release-files: $(FIXTURE_READERS) ## Opens the stored files of each format version
	cd tests/fixtures && sha256sum --quiet --check SHA256SUMS
	cd tests/fixtures && for version in $(FORMAT_VERSIONS); do \
	    $(FIXTURE_READER)$$version >$(FIXTURE_READER)$$version.txt && \
	    diff -U6 contents-$$version.txt $(FIXTURE_READER)$$version.txt || exit; \
	done

# ---- The C++ headers

CPP_BUILD := $(BUILD)/cpp
CPP_HEADERS := $(wildcard include/*.h include/*.hpp include/snapwire/*.hpp examples-c/cpp/*.hpp)
CPP_FLAGS := $(WARNINGS) -Iinclude -Iexamples-c/cpp
CPP_BARE := -fno-exceptions -fno-rtti

# Each compiler meets both standards, and runs with exceptions and RTTI both on and off.
CPP_WAYS := gcc11 gcc20 clang11 clang20
CPP_gcc11 := g++ -std=c++11 $(SANITIZERS)
CPP_gcc20 := g++ -std=c++20 -O2 $(CPP_BARE)
CPP_clang11 := clang++ -std=c++11 $(CPP_BARE)
CPP_clang20 := clang++ -std=c++20
CPP_CHECKS := $(foreach way,$(CPP_WAYS),$(addprefix $(CPP_BUILD)/$(way)/,fields session storage engine_loop))
CPP_CHECKS += $(CPP_BUILD)/clang11/walk

.PHONY: test-cpp test-entt cpp-setup
test-cpp: $(CPP_CHECKS:=.run) test-entt ## Tests the C++ headers, and that they wrap every C function
	tests/cpp/complete.sh
	tests/cpp/defaults.sh $(CPP_BUILD)/defaults '$(CPP_gcc11) $(CPP_FLAGS)' '$(STATIC) $(SYSTEM_LIBS)'
	tests/cpp/mistakes.sh g++ -std=c++11 $(CPP_FLAGS)
	tests/cpp/mistakes.sh clang++ -std=c++20 -ferror-limit=0 $(CPP_FLAGS)

cpp-setup:
	@tools/require g++ clang libglm-dev

define cpp_rule
$(CPP_BUILD)/$(1)/%: $(2)/%.cpp $(CPP_HEADERS) $(STATIC) | cpp-setup
	mkdir -p $$(@D) && $(CPP_$(1)) $(CPP_FLAGS) $$< $(STATIC) $(SYSTEM_LIBS) -o $$@
endef
$(foreach way,$(CPP_WAYS),$(foreach folder,tests/cpp examples-c/cpp,$(eval $(call cpp_rule,$(way),$(folder)))))

# EnTT comes from the system, from Debian where that has it (12 does not), or from conda-forge.
ENTT := $(BUILD)/entt
HAVE_ENTT := echo '\#include <entt/entity/fwd.hpp>' | g++ -std=c++20 -isystem $(ENTT)/include -E -xc++ - >/dev/null 2>&1

test-entt: $(STATIC) | cpp-setup ## Runs the EnTT example
	@$(HAVE_ENTT) || ! apt-cache show libentt-dev >/dev/null 2>&1 || tools/require libentt-dev || true
	@$(HAVE_ENTT) || ! command -v micromamba >/dev/null || \
	    micromamba create -q -y -p $(abspath $(ENTT)) -c conda-forge --no-deps 'entt=3.16' || true
	@if $(HAVE_ENTT); then \
	    mkdir -p $(CPP_BUILD) && g++ -std=c++20 $(CPP_FLAGS) -isystem $(ENTT)/include examples-c/cpp/entt.cpp \
	        $(STATIC) $(SYSTEM_LIBS) -o $(CPP_BUILD)/entt && $(CPP_BUILD)/entt; \
	else tools/skipped "the EnTT example needs EnTT's headers, or micromamba to fetch them"; fi

# ---- The Python package

PYTHON_ENVIRONMENT = SNAPWIRE_LIBRARY=$(abspath $(DYNAMIC)) PYTHONPATH=$(abspath bindings/python) \
    PYTHONDONTWRITEBYTECODE=1
PYTHON_RUN = $(PYTHON_ENVIRONMENT) $(VENV)/bin/python

.PHONY: python-declarations test-python
python-declarations: ## Regenerates the Python package's declarations from the headers
	python3 -B tools/generate_python.py

$(VENV)/python-ready: $(VENV)/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check 'numpy==2.*' 'pytest==8.*'
	touch $@

# mypy reads the types of both.
lint: $(VENV)/python-ready

test-python: $(VENV)/python-ready $(DYNAMIC) $(BUILD)/arena/dedicated ## Tests the Python package
	ARENA_SERVER=$(abspath $(BUILD)/arena/dedicated) $(PYTHON_RUN) -m pytest -q -p no:cacheprovider tests/python

# ---- The packages, used as a user would, and the ABI's record

.PHONY: test-install test-abi abi
test-install: $(DYNAMIC) $(PACKED_STATIC) test-build wheel ## Installs the packages, and builds and runs programs with them
	@tools/require cmake pkg-config git
	TARGET_DIR=$(abspath $(TARGET_DIR)) tests/install/run.sh $(abspath $(BUILD))/wheel/snapwire-*.whl

test-abi: $(DYNAMIC) ## Compares the ABI with its record
	tests/abi.sh $<

abi: $(DYNAMIC) ## Updates the ABI's record
	python3 tools/abi.py --record $<
