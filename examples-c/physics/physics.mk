# The physics example, in C++ on Bullet: its window and its headless test.

PHYSICS := examples-c/physics
PHYSICS_BUILD := $(BUILD)/physics
PHYSICS_HEADERS := $(HEADERS) $(wildcard include/*.hpp include/snapwire/*.hpp $(PHYSICS)/*.hpp)
PHYSICS_GAME := $(patsubst %,$(PHYSICS_BUILD)/%.o,game schema world beam server prediction client bot match)
# As system headers, Bullet's are spared the warnings.
BULLET_FLAGS = $$(pkg-config --cflags bullet | sed 's/-I/-isystem /g')
CXXFLAGS ?= -O2 -g
PHYSICS_COMPILE = $(CXX) -std=c++17 $(WARNINGS) -Iinclude $(BULLET_FLAGS) $(CXXFLAGS)
PHYSICS_LINK = $(CXX) $(CXXFLAGS) $^ $$(pkg-config --libs bullet) $(SYSTEM_LIBS)

.PHONY: play-physics test-physics bullet
play-physics: $(PHYSICS_BUILD)/play ## Opens the physics example [DURATION=seconds]
	$< $(DURATION)

bullet:
	@tools/require g++ libbullet-dev pkg-config

$(PHYSICS_BUILD)/%.o: $(PHYSICS)/%.cpp $(PHYSICS_HEADERS) | bullet
	mkdir -p $(@D) && $(PHYSICS_COMPILE) -c $< -o $@

PHYSICS_WINDOW := $(PHYSICS_BUILD)/play.o $(PHYSICS_BUILD)/view.o
$(PHYSICS_WINDOW): PHYSICS_COMPILE += $(SDL_FLAGS)
$(PHYSICS_WINDOW): | sdl

$(PHYSICS_BUILD)/play: $(PHYSICS_WINDOW) $(PHYSICS_GAME) $(STATIC)
	$(PHYSICS_LINK) $(SDL_LIBS) -o $@

$(PHYSICS_BUILD)/headless: $(PHYSICS_BUILD)/headless.o $(PHYSICS_GAME) $(STATIC)
	$(PHYSICS_LINK) -o $@

test-physics: $(PHYSICS_BUILD)/headless $(PHYSICS_BUILD)/play ## Tests the physics example
	for seed in 1 2 3; do $< $$seed || exit; done
	SDL_VIDEODRIVER=dummy $(PHYSICS_BUILD)/play 1
