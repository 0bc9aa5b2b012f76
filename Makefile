# `make demo` and `make test` do their own set-up. `make help` lists the targets, from the `##` comment on each rule.

BUILD := build
CARGO ?= cargo
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
SHARED ?= ../shared
WARNINGS := -Wall -Wextra -Werror -pedantic
CFLAGS ?= -O2 -g
C_COMPILE = $(CC) -std=c99 $(WARNINGS) -Iinclude $(CFLAGS)
POSIX := -D_POSIX_C_SOURCE=200809L
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
SYSTEM_LIBS := -lm -lpthread -ldl

RUST_SOURCES := Cargo.toml Cargo.lock build.rs $(shell find src -name '*.rs')
HEADERS := $(wildcard include/*.h examples-c/*.h examples-c/*/*.h benches/*.h benches/*/*.h tests/c/*.h)
STATIC := $(BUILD)/lib/libsnapwire.a
DYNAMIC := $(BUILD)/lib/libsnapwire.so
TOOL := $(BUILD)/snapwire
VENV := $(BUILD)/venv
# No release breaks a compiled program, so this never changes.
SONAME := libsnapwire.so.1

.PHONY: all help tool header replay bench test clean
all: $(STATIC) $(DYNAMIC) ## Builds build/lib/libsnapwire.a and .so (the default)

help: ## Lists these targets
	@awk -F ':.* ## ' 'FNR == 1 && NR > 1 { print "" } /^[a-z-]+:.* ## / { printf "%-23s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# One compilation gives both. The rlib is left out: with it among the crate types, cargo skips link-time optimisation.
# CMakeLists.txt and packaging/wheel_hook.py pass cargo these very arguments, so that they reuse the result.
$(STATIC) $(DYNAMIC) &: $(RUST_SOURCES)
	$(CARGO) rustc --locked --release --lib --crate-type staticlib,cdylib -- --cfg snapwire_allocator -C link-arg=-Wl,-soname,$(SONAME)
	mkdir -p $(BUILD)/lib && rm -f $(DYNAMIC)
	cp $(TARGET_DIR)/release/libsnapwire.a $(TARGET_DIR)/release/libsnapwire.so $(BUILD)/lib
	ln -sf libsnapwire.so $(BUILD)/lib/$(SONAME)

tool: $(TOOL) ## Builds the command-line tool, build/snapwire
$(TOOL): $(RUST_SOURCES)
	$(CARGO) build --locked --profile tool --features cli --bin snapwire
	mkdir -p $(@D) && rm -f $@ && cp $(TARGET_DIR)/tool/$(@F) $@

header: ## Regenerates the C headers from the source
	SNAPWIRE_UPDATE_HEADER=1 $(CARGO) test --quiet --all-features --test header

$(BUILD)/%: examples-c/%.c $(HEADERS) $(STATIC)
	mkdir -p $(@D) && $(C_COMPILE) $< $(STATIC) $(SYSTEM_LIBS) -o $@

$(VENV)/ready:
	python3 -m venv $(VENV) || { tools/require python3-venv && python3 -m venv $(VENV); }
	$(VENV)/bin/pip install --quiet --disable-pip-version-check 'ruff==0.14.*' 'mypy==1.18.*' hatchling
	touch $@

clean: ## Removes all that was built
	rm -rf $(BUILD) $(TARGET_DIR)

# Each may name the variables of those before it in its prerequisites.
include examples-c/arena/arena.mk
include examples-c/physics/physics.mk
include packaging/install.mk
include tests/test.mk
include tests/extended.mk
include benches/bench.mk
