# The page's files, which page.c embeds. The modules become one script, with main.js last: they have
# no default or renamed import, and no two have a top-level name in common.

HTML := report/formats/html
PAGE_MAIN := $(HTML)/script/main.js
PAGE_MODULES := $(filter-out $(PAGE_MAIN),$(sort $(wildcard $(HTML)/script/*.js))) $(PAGE_MAIN)

$(BUILD)/$(HTML)/page.js: $(PAGE_MODULES)
	@mkdir -p $(@D)
	@sed -E '/^import .*;$$/d; /^import /,/;$$/d; s/^export //' $^ >$@

$(BUILD)/$(HTML)/page.css: $(sort $(wildcard $(HTML)/style/*.css))
	@mkdir -p $(@D)
	@cat $^ >$@

$(BUILD)/$(HTML)/page.o: $(BUILD)/$(HTML)/page.js $(BUILD)/$(HTML)/page.css $(HTML)/page.html
$(BUILD)/$(HTML)/page.o: PROJECT_FLAGS += -Wa,-I$(BUILD)
