/* Looks up a symbol by name as the loader does, which is cheap enough for the pause thread. */
#pragma once

#include "symbolize/module.h"

/* Its address, if the module defines and exports it; or 0. */
uint64_t exports_find(const Module *module, const char *name);
