# `make install` and `make wheel`.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PACKED_STATIC := $(BUILD)/packed/libsnapwire.a

# The static library holds Rust's own runtime, whose symbols would clash with those of another Rust library.
$(PACKED_STATIC): $(STATIC)
	mkdir -p $(@D) && rm -f $@
	$(LD) -r -S --gc-sections $$(nm --quiet -g --defined-only $(DYNAMIC) | awk '/ snw_/ { print "-u", $$3 }') $< -o $(@D)/snapwire.o
	objcopy --wildcard --keep-global-symbol='snw_*' -R .group -R .llvmbc -R .llvmcmd $(@D)/snapwire.o
	$(AR) rcs $@ $(@D)/snapwire.o
$(PACKED_STATIC): | $(DYNAMIC)

fill = sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|; s|@SONAME@|$(SONAME)|' \
    -e "s|@INCLUDE_FROM_LIB@|$$(realpath -ms --relative-to='$(LIBDIR)' '$(PREFIX)/include')|" \
    packaging/$(1).in > '$(DESTDIR)$(LIBDIR)/$(2)/$(1)'

.PHONY: install wheel
install: $(DYNAMIC) $(PACKED_STATIC) $(TOOL) ## Installs the headers, libraries, packages and tool [PREFIX=] [LIBDIR=] [DESTDIR=]
	@case '$(PREFIX)' in /*) ;; *) echo "PREFIX must be an absolute path" >&2; exit 2;; esac
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig' '$(DESTDIR)$(LIBDIR)/cmake/snapwire'
	cd include && find . -type f -exec install -D -m 644 {} '$(abspath $(DESTDIR))$(PREFIX)/include/{}' ';'
	install -D -s $(TOOL) '$(DESTDIR)$(PREFIX)/bin/snapwire'
	install -m 644 $(PACKED_STATIC) '$(DESTDIR)$(LIBDIR)'
	install -s $(DYNAMIC) '$(DESTDIR)$(LIBDIR)/libsnapwire.so.$(VERSION)'
	ln -sf libsnapwire.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libsnapwire.so'
	install -m 644 packaging/snapwireTargets.cmake '$(DESTDIR)$(LIBDIR)/cmake/snapwire'
	$(call fill,snapwire.pc,pkgconfig)
	$(call fill,snapwireConfig.cmake,cmake/snapwire)
	$(call fill,snapwireConfigVersion.cmake,cmake/snapwire)

wheel: $(VENV)/ready ## Builds the Python wheel in build/wheel
	rm -rf $(BUILD)/wheel && $(VENV)/bin/pip wheel --quiet --no-deps --wheel-dir $(BUILD)/wheel .

$(VENV)/auditwheel-ready: $(VENV)/python-ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check 'auditwheel>=6.8,<7'
	touch $@

.PHONY: test-packaging
test-install: test-packaging
test-packaging: $(VENV)/auditwheel-ready wheel ## Checks the wheel's tag, and CMake with other toolchains
	@tools/require cmake clang
	WHEEL_FOLDER=$(BUILD)/wheel $(VENV)/bin/python -B -m pytest -q -p no:cacheprovider tests/install
