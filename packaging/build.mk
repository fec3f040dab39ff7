# The man page and completions; install and uninstall; the static file; the Debian package.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/stackpause
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d

MANUAL := README.md CONTRIBUTING.md LICENSE THIRD_PARTY.md $(wildcard docs/*.*)
FILLED := $(BUILD)/packaging/stackpause

.PHONY: deb install static uninstall
.DELETE_ON_ERROR:

# Part of `all`, so that `sudo make install` builds nothing as root.
all: $(addprefix $(FILLED),.1 .bash .zsh .fish)

$(BUILD)/packaging/fill_template: $(BUILD)/packaging/fill_template.o $(ARCHIVE)
	@$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(addprefix $(FILLED),.1.scd .bash .zsh .fish): $(BUILD)/%: % $(BUILD)/packaging/fill_template
	@$(BUILD)/packaging/fill_template <$< >$@

$(FILLED).1: $(FILLED).1.scd
	@scdoc <$< >$@

install: all
	install -D -m 755 $(BUILD)/stackpause "$(DESTDIR)$(BINDIR)/stackpause"
	install -D -m 644 $(FILLED).1 "$(DESTDIR)$(MANDIR)/man1/stackpause.1"
	install -D -m 644 $(FILLED).bash "$(DESTDIR)$(BASHDIR)/stackpause"
	install -D -m 644 $(FILLED).zsh "$(DESTDIR)$(ZSHDIR)/_stackpause"
	install -D -m 644 $(FILLED).fish "$(DESTDIR)$(FISHDIR)/stackpause.fish"
	@for file in $(wildcard $(MANUAL)); do \
		install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/stackpause" "$(DESTDIR)$(MANDIR)/man1/stackpause.1" \
		"$(DESTDIR)$(BASHDIR)/stackpause" "$(DESTDIR)$(ZSHDIR)/_stackpause" \
		"$(DESTDIR)$(FISHDIR)/stackpause.fish"
	@for file in $(MANUAL); do rm -f "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	@[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

# Only the files that test the switch are compiled again. They come before the archive, and so take
# the place of its members.
STATIC_OBJECTS := $(patsubst %.c,$(BUILD)/static/%.o,$(shell grep -l STACKPAUSE_STATIC $(SOURCES)))

static: $(BUILD)/stackpause-static

$(BUILD)/static/%.o: %.c $(BUILD)/%.o
	@mkdir -p $(@D)
	@echo "  CC $< (static)"
	@$(COMPILE) -DSTACKPAUSE_STATIC -c -o $@ $<

$(BUILD)/stackpause-static: $(BUILD)/cli/main.o $(STATIC_OBJECTS) $(ARCHIVE)
	$(CC) -static -s -pthread $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $^ -Wl,--start-group \
		$(shell pkg-config --static --libs $(PACKAGES)) -liberty -Wl,--end-group

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/stackpause PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

-include $(BUILD)/packaging/fill_template.d
