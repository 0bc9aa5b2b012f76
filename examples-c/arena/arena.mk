# The arena example: its programs, its benchmark and their tests. DURATION=n sets a run time in seconds.
# RECORD=file makes the demo record one bot's view.

ARENA := examples-c/arena
ARENA_GAME := $(addprefix $(ARENA)/,game.c server.c client.c bot.c)
ARENA_WINDOW := $(addprefix $(ARENA)/,play.c draw.c font.c)
# As system headers, SDL's are spared the warnings.
SDL_FLAGS = $$(pkg-config --cflags sdl2 | sed 's/-I/-isystem /g')
SDL_LIBS = $$(pkg-config --libs sdl2)

.PHONY: demo play dedicated sdl test-arena
demo: $(BUILD)/arena/demo ## Runs a server and 16 bots over loopback [DURATION=seconds] [RECORD=file]
	@$< $(or $(DURATION),5) $(RECORD)

play: $(BUILD)/arena/play ## Opens the example game [DURATION=seconds]
	$< $(DURATION)

dedicated: $(BUILD)/arena/dedicated ## Runs the example game's server [ADDRESS=host:port] [DURATION=seconds]
	$< $(or $(ADDRESS),127.0.0.1:27960) $(DURATION)

sdl:
	tools/require libsdl2-dev pkg-config

$(BUILD)/arena/demo $(BUILD)/arena/dedicated: $(BUILD)/arena/%: $(ARENA)/%.c $(ARENA_GAME) $(HEADERS) $(STATIC)
	mkdir -p $(@D) && $(C_COMPILE) $(filter %.c,$^) $(STATIC) $(SYSTEM_LIBS) -o $@

$(BUILD)/arena/play: $(ARENA_WINDOW) $(ARENA_GAME) $(HEADERS) $(STATIC) | sdl
	mkdir -p $(@D) && $(C_COMPILE) $(SDL_FLAGS) $(filter %.c,$^) $(STATIC) $(SDL_LIBS) $(SYSTEM_LIBS) -o $@

$(BUILD)/feel: $(wildcard benches/feel/*.c) $(ARENA_GAME) $(HEADERS) $(STATIC)
	$(C_COMPILE) $(POSIX) $(filter %.c,$^) $(STATIC) $(SYSTEM_LIBS) -o $@

# The sanitized builds come from the rules in tests/test.mk.
ARENA_DEMOS := $(foreach linkage,static shared,$(addprefix $(BUILD)/$(linkage)/$(ARENA)/,demo rerun rockets))
$(ARENA_DEMOS): $(ARENA_GAME)

test-arena: $(ARENA_DEMOS:=.run) $(BUILD)/arena/play $(BUILD)/arena/dedicated $(BUILD)/feel ## Tests the example game
	$(BUILD)/arena/dedicated 127.0.0.1:0 0.2
	$(BUILD)/feel MINUTES=1 SWEEP=quick
