# pprof's messages, which protobuf-c generates.

PPROF := $(BUILD)/report/formats/pprof.pb-c
GENERATED += $(PPROF).h
OBJECTS += $(PPROF).o

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: %.proto | libraries
	@mkdir -p $(@D)
	@echo "  GEN $@"
	@protoc-c --c_out=$(BUILD) $<

$(PPROF).o: $(PPROF).c
	@echo "  CC $<"
	@$(COMPILE) -c -o $@ $<
