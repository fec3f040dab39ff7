/* Reads Java's objects: their classes, fields and strings.
 *
 * A collector moves them. What was read holds only if objects_read_epoch() gives the same, and not
 * 0, before and after. */
#pragma once

#include "sampler/runtimes/java/layout.h"

typedef struct Objects Objects;

Objects *objects_new(const Jvm *jvm);
void objects_free(Objects *objects);

/* Changes with each collection; 0 while one has stopped the world. It reads afresh. */
uint64_t objects_read_epoch(const Jvm *jvm);

/* What a reference gives that ZGC has yet to bring up to date, so that it may lead to an old copy.
 * It lies in no object, so all that is read through it is 0. */
#define OBJECT_UNKNOWN UINT64_C(1)

/* The object that the JVM itself refers to at that address. */
uint64_t objects_read_root(const Objects *objects, const Jvm *jvm, uint64_t address,
                           bool is_handle);

/* Shenandoah moves objects while Java runs, and leaves the new address in the old copy. */
uint64_t objects_follow_move(const Jvm *jvm, uint64_t object);

uint64_t objects_read_class(const Objects *objects, const Jvm *jvm, uint64_t object);

/* The address of a field that the JDK's class `owner` declares; 0 if the object is none of those.
 */
uint64_t objects_find_field(Objects *objects, const Jvm *jvm, uint64_t object, const char *owner,
                            const char *field);

/* The object that such a field refers to. */
uint64_t objects_follow(const Objects *objects, const Jvm *jvm, uint64_t field);

/* Appends the start of a String, as UTF-8. */
bool objects_read_string(Objects *objects, const Jvm *jvm, uint64_t string, GString *text);
