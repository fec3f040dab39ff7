# The built-in terminal description, compiled to the form that ncurses takes from $TERMINFO.
GENERATED += $(BUILD)/ansi_terminfo.h

$(BUILD)/ansi_terminfo.h: report/live/ansi.terminfo
	@mkdir -p $(@D)
	@compiled=$$(tic -I -0 -q -Q2 $<) && echo "#define ANSI_TERMINFO \"$$compiled\"" >$@
