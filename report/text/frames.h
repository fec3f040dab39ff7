/* How a whole stack is shown, in any view. */
#pragma once

#include "report/text/sources.h"

/* A frame a line, innermost first, with the site marked, and why the stack is cut if it is. */
void frames_write(Page *page, const Catalog *catalog, const Sample *sample);

/* Ends the line with the sample's state and object. Then come its frames, with the runtime's
 * outermost left out and, if `sources` is given, their lines' text. */
void frames_write_sample(Page *page, const Catalog *catalog, const Sample *sample,
                         Sources *sources);
