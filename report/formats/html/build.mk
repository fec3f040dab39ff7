# The page's files, which page.c embeds. The modules become one script, with main.js last: they have
# no default or renamed import, and no two have a top-level name in common.

PAGE_MAIN := report/formats/html/script/main.js
PAGE_MODULES := $(filter-out $(PAGE_MAIN),$(sort $(wildcard report/formats/html/script/*.js))) $(PAGE_MAIN)

$(BUILD)/report/formats/html/page.js: $(PAGE_MODULES)
	@mkdir -p $(@D)
	@sed -E '/^import .*;$$/d; /^import /,/;$$/d; s/^export //' $^ >$@

$(BUILD)/report/formats/html/page.css: $(sort $(wildcard report/formats/html/style/*.css))
	@mkdir -p $(@D)
	@cat $^ >$@

$(BUILD)/report/formats/html/page.o: $(BUILD)/report/formats/html/page.js $(BUILD)/report/formats/html/page.css \
	report/formats/html/page.html
$(BUILD)/report/formats/html/page.o: PROJECT_FLAGS += -Wa,-I$(BUILD)
