# The benchmarks. docs/performance.md gives their methods and results.

REPLAY_OPTIONS := UDP LOSS RATE STEP SET_ALL COMMANDS RUNS LEARN MODEL SAVE_MODEL TICKS READS COLD RECORD RECORD_WORLD HINTS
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

replay: $(BUILD)/replay replay-setup ## Replays a recorded match and checks every snapshot: TRACE=file.trace.zst
	@test -f "$(TRACE)" || { echo "usage: make replay TRACE=file.trace.zst" >&2; exit 2; }
ifeq ($(VISIBILITY),bsp)
	@python3 tools/find_map.py "$$(zstd -dc "$(TRACE)" | head -c 72 | tail -c 64 | tr -d '\0')" $(BUILD)/replay.bsp
endif
	@zstd -dc "$(TRACE)" | $< $(replay_arguments) $(if $(VISIBILITY),MAP=$(BUILD)/replay.bsp)

.PHONY: bench-traces bench-feel
bench: bench-$(or $(NAME),traces) ## Runs bench-NAME [NAME=traces]

bench-traces: $(BUILD)/replay replay-setup ## Measures the recorded matches [SHARED=folder]
	@python3 -B benches/traces.py --traces $(SHARED)/traces $(if $(PEER),--peer "$(PEER)") \
	    $(if $(CHART),--chart "$(CHART)") $(if $(VISIBILITY),--maps) $< $(replay_arguments)

.PHONY: bench-instructions
bench-instructions: $(BUILD)/replay replay-setup ## Counts the instructions of a snapshot [MATCHES=names]
	@tools/require valgrind
	@python3 -B benches/instructions.py --traces $(SHARED)/traces $(MATCHES:%=--match %) \
	    $(if $(PROFILES),--profiles "$(PROFILES)") $< $(replay_arguments)

$(BUILD)/games: $(wildcard benches/games/*.c) $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $(filter %.c,$^) $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-games
bench-games: $(BUILD)/games ## Measures Teeworlds and the cubes [HINTS=] [FRAMES=] [LEARN=] [SEED=] [PROFILE=1]
	@benches/games.sh $< $(SHARED)/traces HINTS=$(HINTS) FRAMES=$(FRAMES) LEARN=$(LEARN) SEED=$(SEED) PROFILE=$(PROFILE)

DEMO_PACKAGES := openarena-data openarena-081-misc openarena-088-data

.PHONY: bench-demos
bench-demos: $(TOOL) ## Measures OpenArena's demos
	@tools/require $(DEMO_PACKAGES)
	@python3 -B benches/demos.py $<

$(BUILD)/scale: benches/scale.c $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-scale
bench-scale: $(BUILD)/scale ## Measures many clients and entities
	@$<

bench-feel: $(BUILD)/feel ## Measures the example game over bad links [MINUTES=] [SWEEP=] [KIND=]
	@$< MINUTES=$(MINUTES) SWEEP=$(SWEEP) KIND=$(KIND)

PHYSICS_OPTIONS := DURATION SEED SEEDS PLAYERS TICK_RATE FRAME_RATE ROUND_TRIP JITTER LOSS PART
PHYSICS_BENCH := $(patsubst %.cpp,$(PHYSICS_BUILD)/%.o,$(wildcard benches/physics/*.cpp))

$(PHYSICS_BENCH): $(PHYSICS_BUILD)/%.o: %.cpp $(wildcard benches/physics/*.hpp) $(PHYSICS_HEADERS) | bullet
	mkdir -p $(@D) && $(PHYSICS_COMPILE) -c $< -o $@

$(PHYSICS_BUILD)/bench: $(PHYSICS_BENCH) $(PHYSICS_GAME) $(STATIC)
	$(PHYSICS_LINK) -o $@

.PHONY: bench-physics
bench-physics: $(PHYSICS_BUILD)/bench ## Measures the physics example [SEEDS=] [ROUND_TRIP=ms] [LOSS=percent] [TICK_RATE=]
	@$< $(foreach option,$(PHYSICS_OPTIONS),$(option)=$($(option)))

$(BUILD)/seek: benches/seek.c $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-seek
bench-seek: $(BUILD)/seek ## Measures seeking in recordings
	@$< $(BUILD)

$(BUILD)/fit: benches/fit.c $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-fit
bench-fit: $(BUILD)/fit ## Measures lists, the list of changes and a local client
	@$<

$(BUILD)/classic: benches/classic.c $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $< $(STATIC) $(SYSTEM_LIBS) -o $@

.PHONY: bench-classic
bench-classic: $(BUILD)/classic replay-setup ## Measures id Tech 3's codec
	@python3 -B benches/classic.py --traces $(SHARED)/traces $(if $(PEER),--peer "$(PEER)") $< \
	    RUNS=$(RUNS) LISTS=$(LISTS)

# ---- snapwire and ENet through one lossy relay, in real time

.PHONY: bench-link enet
enet:
	@tools/require libenet-dev

$(BUILD)/link: benches/link.c $(wildcard benches/link/*.c) $(HEADERS) $(STATIC) | enet
	$(C_COMPILE) $(POSIX) $(filter %.c,$^) $(STATIC) -lenet $(SYSTEM_LIBS) -o $@

bench-link: $(BUILD)/link ## Compares the link with ENet [DURATION=seconds]
	@$< DURATION=$(DURATION)

# ---- The cost of the wrappers

.PHONY: bench-cpp bench-python
$(CPP_BUILD)/bench: benches/cpp.cpp $(CPP_HEADERS) $(STATIC) | cpp-setup
	mkdir -p $(@D) && g++ -std=c++11 -O2 $(CPP_FLAGS) $< $(STATIC) $(SYSTEM_LIBS) -o $@

bench-cpp: $(CPP_BUILD)/bench ## Counts the instructions of the C++ wrappers
	@tools/require valgrind
	@echo "Instructions for 1,000 entities:"
	@for name in set_c set_cpp read_c read_cpp read_range; do \
	    valgrind -q --tool=callgrind --toggle-collect=$$name --callgrind-out-file=$<.out $< $$name || exit; \
	    printf '%-12s%10s\n' $$name $$(sed -n 's/^totals: //p' $<.out); \
	done

bench-python: $(VENV)/python-ready $(DYNAMIC) ## Measures calls from Python
	@$(PYTHON_RUN) benches/python_calls.py
