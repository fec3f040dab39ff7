/* A short cut for pause lines as the writer spells them. They are most of a recording, and building
 * Jansson's tree for each took half the time of a report. */
#pragma once

#include "profile/event.h"
#include "profile/recording/definitions.h"

#define PAUSE_LINE_START "{\"type\":\"pause\","

/* Sets the times and `missed` of `pause`, and appends to `changes` and `stops`. False, with those
 * half filled, if the line is spelled otherwise or a value is out of range: the full parser then
 * reads it, or says what is wrong. */
bool recording_scan_pause(const char *text, size_t length, const Definitions *definitions,
                          Pause *pause, GArray *changes, GArray *stops);
