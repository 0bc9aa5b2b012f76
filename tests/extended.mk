# The tests that `make test` leaves out, for their time or their set-up.

# ---- Long runs

.PHONY: soak test-progress

soak: ## Plays 24 simulated hours with 64 clients, random settings and outages [SEED=number]
	SNAPWIRE_SOAK_SEED=$(or $(SEED),$$(date +%s)) SNAPWIRE_SOAK_MINUTES=1440 \
	    cargo test --release --all-features --test scenarios -- soak:: --nocapture

test-progress: ## Plays 20,000 random legal configurations; `make test` plays a few hundred
	SNAPWIRE_PROGRESS_DRAWS=20000 cargo test --release --all-features --test scenarios -- progress:: --nocapture

# ---- Fuzzing. An input that fails is saved in tests/fuzz/artifacts

# TARGET picks one fuzzer, and SANITIZER=address adds that sanitizer.
FUZZ_TARGETS := $(or $(TARGET),session files api recordings classic classic_client)
SECONDS ?= 600
SANITIZER ?= none
CARGO_FUZZ := $(or $(shell command -v cargo-fuzz),$(BUILD)/cargo-fuzz/bin/cargo-fuzz)

$(BUILD)/cargo-fuzz/bin/cargo-fuzz:
	$(CARGO) install --locked --root $(BUILD)/cargo-fuzz cargo-fuzz

# RUSTC_BOOTSTRAP lets a stable compiler take the instrumentation flags.
.PHONY: fuzz
fuzz: $(CARGO_FUZZ) ## Runs the coverage-guided fuzzers [TARGET=name] [SECONDS=600] [SANITIZER=address]
	set -e; for target in $(FUZZ_TARGETS); do \
	    RUSTC_BOOTSTRAP=1 $(CARGO_FUZZ) run --fuzz-dir tests/fuzz --sanitizer $(SANITIZER) --debug-assertions \
	        --codegen-units 16 $$target -- -max_total_time=$(SECONDS) -max_len=2048 -len_control=0 \
	        -entropic_scale_per_exec_time=1 -timeout=10 -malloc_limit_mb=512 -print_final_stats=1; \
	done

# ---- Other platforms, from an x86-64 Linux machine. See docs/install.md

CROSS := $(BUILD)/cross
# Wine links to `/` from here, and cargo follows links everywhere in a package but in its target folder.
WINE_HOME := $(TARGET_DIR)/wine
CROSS_WINDOWS := x86_64-pc-windows-gnu
CROSS_I686 := i686-unknown-linux-gnu
CROSS_ARM := aarch64-unknown-linux-gnu
CROSS_NATIVE := x86_64-unknown-linux-gnu
CROSS_LINUX := $(CROSS_NATIVE) $(CROSS_I686) $(CROSS_ARM)
CROSS_CHECKED := x86_64-pc-windows-msvc aarch64-apple-darwin

CROSS_CC_$(CROSS_WINDOWS) := x86_64-w64-mingw32-gcc
CROSS_CC_$(CROSS_I686) := i686-linux-gnu-gcc
CROSS_CC_$(CROSS_ARM) := aarch64-linux-gnu-gcc
CROSS_CC_$(CROSS_NATIVE) := $(CC)
CROSS_FLAGS := -std=c99 $(WARNINGS) -Iinclude -O1

# Naming a launcher and a C library here spares the machine binfmt rules and multiarch packages.
CROSS_RUN_$(CROSS_WINDOWS) := tests/cross/wine.sh $(WINE_HOME)
CROSS_RUN_$(CROSS_I686) := /usr/i686-linux-gnu/lib/ld-linux.so.2 --library-path /usr/i686-linux-gnu/lib
CROSS_RUN_$(CROSS_ARM) := qemu-aarch64 -L /usr/aarch64-linux-gnu

# The dev profile has no LTO, and its overflow checks catch what a 32-bit usize cannot hold.
CROSS_CARGO := $(CROSS)/toolchain/cargo
CROSS_OPTIONS := --locked --lib --target-dir $(CROSS)/target --config profile.dev.debug=false \
    --config profile.dev.incremental=false

.PHONY: test-cross cross-tools cross-demo cross-check $(addprefix cross-play-,$(CROSS_WINDOWS) $(CROSS_LINUX))
test-cross: cross-demo $(addprefix cross-play-,$(CROSS_WINDOWS) $(CROSS_I686) $(CROSS_ARM)) cross-check ## Runs Windows, i686 and aarch64 builds against this one
	@echo "All cross-platform tests passed."

cross-tools:
	tools/require gcc-mingw-w64-x86-64-win32 wine wine64 qemu-user \
	    gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-i686-linux-gnu libc6-dev-i386-cross

$(CROSS_CARGO): tests/cross/toolchain.sh
	$(CARGO) clippy --version || rustup component add clippy
	$< $(@D) $(CROSS_WINDOWS) $(CROSS_LINUX) $(CROSS_CHECKED)

cross-check: $(CROSS_CARGO) | cross-tools
	$(CROSS_CC_$(CROSS_I686)) -std=c99 $(WARNINGS) -Wpadded -fsyntax-only -xc include/*.h
	$< clippy $(CROSS_OPTIONS) $(CROSS_CHECKED:%=--target %) -- -D warnings

$(CROSS_LINUX:%=$(CROSS)/%/libsnapwire.a): $(CROSS)/%/libsnapwire.a: $(RUST_SOURCES) $(CROSS_CARGO)
	$(CROSS_CARGO) rustc $(CROSS_OPTIONS) --target $* --crate-type staticlib -- --cfg snapwire_allocator -D warnings
	mkdir -p $(@D) && cp $(CROSS)/target/$*/debug/$(@F) $@

$(CROSS_LINUX:%=$(CROSS)/%/peer): $(CROSS)/%/peer: tests/cross/peer.c $(HEADERS) $(CROSS)/%/libsnapwire.a | cross-tools
	$(CROSS_CC_$*) $(CROSS_FLAGS) $< $(@D)/libsnapwire.a $(SYSTEM_LIBS) -o $@

CROSS_DLL := $(CROSS)/$(CROSS_WINDOWS)/snapwire.dll
CROSS_EXE := $(CROSS)/$(CROSS_WINDOWS)/%.exe

$(CROSS_DLL): $(RUST_SOURCES) $(CROSS_CARGO) | cross-tools
	$(CROSS_CARGO) rustc $(CROSS_OPTIONS) --target $(CROSS_WINDOWS) --crate-type cdylib,staticlib -- --cfg snapwire_allocator -D warnings
	mkdir -p $(@D) && cp $(addprefix $(CROSS)/target/$(CROSS_WINDOWS)/debug/,libsnapwire.a snapwire.dll) $(@D)

$(subst %,demo,$(CROSS_EXE)): $(ARENA)/demo.c $(ARENA_GAME) $(HEADERS) $(CROSS_DLL)
	$(CROSS_CC_$(CROSS_WINDOWS)) $(CROSS_FLAGS) $(filter %.c,$^) $(CROSS_DLL) -o $@

$(subst %,peer,$(CROSS_EXE)): tests/cross/peer.c $(HEADERS) $(CROSS_DLL)
	$(CROSS_CC_$(CROSS_WINDOWS)) $(CROSS_FLAGS) $< $(CROSS_DLL) -o $@

# Linked statically, to check the list of system libraries in docs/install.md.
$(subst %,sockets,$(CROSS_EXE)): tests/cross/sockets.c $(HEADERS) $(CROSS_DLL)
	$(CROSS_CC_$(CROSS_WINDOWS)) $(CROSS_FLAGS) $< $(@D)/libsnapwire.a -lws2_32 -lntdll -luserenv -ldbghelp -o $@

$(WINE_HOME)/ready: tests/cross/prng.c | cross-tools
	$(CROSS_RUN_$(CROSS_WINDOWS)) wineboot --init
	dll=$(@D)/drive_c/windows/system32/bcryptprimitives.dll; \
	    test -e $$dll || $(CROSS_CC_$(CROSS_WINDOWS)) $(CROSS_FLAGS) -shared $< -ladvapi32 -o $$dll
	touch $@

cross-demo: $(subst %,demo,$(CROSS_EXE)) $(subst %,sockets,$(CROSS_EXE)) $(WINE_HOME)/ready
	$(CROSS_RUN_$(CROSS_WINDOWS)) $(word 1,$^)
	$(CROSS_RUN_$(CROSS_WINDOWS)) $(word 2,$^)

cross-play-$(CROSS_WINDOWS): $(CROSS)/$(CROSS_NATIVE)/peer $(subst %,peer,$(CROSS_EXE)) $(WINE_HOME)/ready
	tests/cross/play.sh $< "$(CROSS_RUN_$(CROSS_WINDOWS)) $(word 2,$^)"
	tests/cross/play.sh "$(CROSS_RUN_$(CROSS_WINDOWS)) $(word 2,$^)" $<

$(CROSS_LINUX:%=cross-play-%): cross-play-%: $(CROSS)/$(CROSS_NATIVE)/peer $(CROSS)/%/peer
	tests/cross/play.sh $< "$(CROSS_RUN_$*) $(word 2,$^)"
	tests/cross/play.sh "$(CROSS_RUN_$*) $(word 2,$^)" $<
