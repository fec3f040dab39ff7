/* Writes JSON one value at a time, for arrays too long to build in memory first. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Compact and in ASCII, so that no name can steer a terminal. Takes the value. */
void json_stream_value(GString *text, json_t *value);

/* Writes an object up to its last field, `name`, and opens an array there. Takes the object, which
 * must have a field. */
void json_stream_open(GString *text, json_t *object, const char *name);

/* Comes before each element of the array: a comma, unless it is the first. */
void json_stream_next(GString *text);

/* Closes the array and its object. */
void json_stream_close(GString *text);
