/* The table of keys, from which the help screen and the man page are made too. */
#pragma once

#include "report/live/setup.h"

typedef struct {
    const char *label;
    int forward[3];  /* keys that give `act` a step of 1 */
    int backward[3]; /* and of -1 */
    void (*act)(Live *live, int step);
    const char *help;
} Binding;

/* It ends in an entry with no label. */
extern const Binding key_bindings[];

void keys_press(Live *live, int key);
void keys_write_help(Page *page);
