# The page's files, which page.c embeds. The modules become one script, with main.js last: they have
# no default or renamed import, and no two have a top-level name in common.

PAGE_MAIN := report/html/script/main.js
PAGE_MODULES := $(filter-out $(PAGE_MAIN),$(sort $(wildcard report/html/script/*.js))) $(PAGE_MAIN)

$(BUILD)/report/html/page.js: $(PAGE_MODULES)
	@mkdir -p $(@D)
	@sed -E '/^import .*;$$/d; /^import /,/;$$/d; s/^export //' $^ >$@

$(BUILD)/report/html/page.css: $(sort $(wildcard report/html/style/*.css))
	@mkdir -p $(@D)
	@cat $^ >$@

$(BUILD)/report/html/page.o: $(BUILD)/report/html/page.js $(BUILD)/report/html/page.css \
	report/html/page.html
$(BUILD)/report/html/page.o: PROJECT_FLAGS += -Wa,-I$(BUILD)
