# Builds build/stackpause. Installs nothing: scripts/setup does that.

VERSION := 0.1.0
BUILD ?= build
OLDEST_GLIB := 2.68
PACKAGES := glib-2.0 jansson libdw libelf libunwind-ptrace libunwind-generic zlib liblzma libzstd \
	libdeflate ncursesw libprotobuf-c

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
# So that a recording gives the same report on every processor.
ARITHMETIC := -fsigned-char -ffp-contract=off
PROJECT_FLAGS := -std=gnu11 $(ARITHMETIC) -pthread -I. -isystem $(BUILD) -D_GNU_SOURCE -DSTACKPAUSE_VERSION='"$(VERSION)"' \
	$(foreach limit,MIN_REQUIRED MAX_ALLOWED,-DGLIB_VERSION_$(limit)=GLIB_VERSION_$(subst .,_,$(OLDEST_GLIB))) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
LIBRARIES := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -liberty -ldl -lm
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)

# Files of a name at any depth, but of the folders in an arch/ only that of the compiler's processor.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
find = $(sort $(shell find $(1) -name '$(2)' \( ! -path '*/arch/*/*' -o -path '*/arch/$(ARCH)/*' \)))

PARTS := cli profile report sampler symbolize
SOURCES := $(call find,$(PARTS),*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
ARCHIVE := $(BUILD)/libstackpause.a
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(call find,tests/unit,*.c))
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: all clean generated guest-programs libraries print-flags test-programs \
	test-programs-sanitized unit unit-sanitized
all: $(BUILD)/stackpause

# Parts with generated or embedded files, and installation, bring their own rules.
include $(call find,$(PARTS),build.mk) packaging/build.mk

# Headers that must exist before anything is compiled or linted.
generated: $(GENERATED)

# What the end-to-end tests run.
TOOLS := $(BUILD)/convoy $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
test-programs: all $(TOOLS)

# Without the manual and completions, which take running a program of the build.
guest-programs: $(BUILD)/stackpause $(BUILD)/unit $(TOOLS)

$(BUILD)/stackpause: $(BUILD)/cli/main.o $(ARCHIVE)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(ARCHIVE): $(filter-out $(BUILD)/cli/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c | libraries $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

# Files that the assembler embeds, which the compiler's dependency list misses.
$(BUILD)/sampler/resolve/waits/rules.o: sampler/resolve/waits/builtin.rules

$(BUILD)/convoy: examples/convoy.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -D_GNU_SOURCE -pthread $(LDFLAGS) -o $@ $<

# Programs through which tests reach one layer.
$(BUILD)/tools/%: $(BUILD)/tests/tools/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/unit: $(UNIT_OBJECTS) $(ARCHIVE)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcriterion

unit: $(BUILD)/unit
	$(BUILD)/unit

# As two shared libraries, gcc's runtimes send UBSan's reports to standard error despite log_path.
unit-sanitized test-programs-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZERS)' \
		LDFLAGS='$(if $(findstring clang,$(CC)),,-static-libasan -static-libubsan)' $(@:-sanitized=)

libraries:
	@CC='$(CC)' scripts/check-libraries $(OLDEST_GLIB) $(PACKAGES)

print-flags:
	@echo $(PROJECT_FLAGS) $(WARNINGS) | sed 's/"/\\"/g'

clean:
	rm -rf $(BUILD)

.SECONDARY:
-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d) $(wildcard $(BUILD)/tests/tools/*.d)
