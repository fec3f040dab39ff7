/* Whole stacks: the view that ranks them, and how one is shown anywhere. */
#pragma once

#include "report/report.h"
#include "report/text/sources.h"

void stacks_write_text(Page *page, const Report *report);
void stacks_add_json(json_t *root, const Report *report);

/* A frame a line, innermost first, with the site marked, and why the stack is cut if it is. */
void stacks_write_frames(Page *page, const Catalog *catalog, const Sample *sample);

/* Ends the line with the sample's state and object. Then come its frames, with the runtime's
 * outermost left out and, if `sources` is given, their lines' text. */
void stacks_write_sample(Page *page, const Catalog *catalog, const Sample *sample,
                         Sources *sources);

/* Samples with equal keys differ at most in their objects. */
const void *stacks_key(GHashTable *keys, const Sample *sample);
GHashTable *stacks_new_keys(void);
