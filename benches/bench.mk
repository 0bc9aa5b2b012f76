# The benchmarks. docs/performance.md gives their methods and results.

REPLAY_OPTIONS := UDP LOSS RATE STEP SET_ALL COMMANDS RUNS LEARN MODEL SAVE_MODEL TICKS READS RECORD RECORD_WORLD
replay_arguments = $(foreach option,$(REPLAY_OPTIONS),$(if $($(option)),$(option)=$($(option))))

$(BUILD)/replay: $(wildcard benches/replay/*.c) $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $(filter %.c,$^) $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: replay-setup
replay-setup:
	@tools/require zstd
ifeq ($(VISIBILITY),bsp)
	@tools/require openarena-server
else ifneq ($(VISIBILITY),)
	@echo "VISIBILITY is bsp, or empty for the recorded sets" >&2; exit 2
endif

replay: $(BUILD)/replay replay-setup
	@test -f "$(TRACE)" || { echo "usage: make replay TRACE=file.trace.zst" >&2; exit 2; }
ifeq ($(VISIBILITY),bsp)
	@python3 tools/find_map.py "$$(zstd -dc "$(TRACE)" | head -c 72 | tail -c 64 | tr -d '\0')" $(BUILD)/replay.bsp
endif
	@zstd -dc "$(TRACE)" | $< $(replay_arguments) $(if $(VISIBILITY),MAP=$(BUILD)/replay.bsp)

.PHONY: bench-traces bench-feel
bench: bench-$(or $(NAME),traces)

bench-traces: $(BUILD)/replay replay-setup
	@python3 -B benches/traces.py --traces $(SHARED)/traces $(if $(PEER),--peer "$(PEER)") \
	    $(if $(CHART),--chart "$(CHART)") $(if $(VISIBILITY),--maps) $< $(replay_arguments)

DEMO_PACKAGES := openarena-data openarena-081-misc openarena-088-data

.PHONY: bench-demos
bench-demos: $(TOOL)
	@tools/require $(DEMO_PACKAGES)
	@python3 -B benches/demos.py $<

$(BUILD)/scale: benches/scale.c $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-scale
bench-scale: $(BUILD)/scale
	@$<

bench-feel: $(BUILD)/feel
	@$< MINUTES=$(MINUTES) SWEEP=$(SWEEP) KIND=$(KIND)

$(BUILD)/seek: benches/seek.c $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-seek
bench-seek: $(BUILD)/seek
	@$< $(BUILD)

$(BUILD)/classic: benches/classic.c $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-classic
bench-classic: $(BUILD)/classic replay-setup
	@python3 -B benches/classic.py --traces $(SHARED)/traces $(if $(PEER),--peer "$(PEER)") $< \
	    RUNS=$(RUNS) LISTS=$(LISTS)
