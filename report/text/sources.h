/* The text of source lines, where the files are at hand.
 *
 * The target or a recording chose the paths. So root reads them as the user who owns those. */
#pragma once

#include "report/text/text.h"

#include "report/report.h"

typedef struct Sources Sources;

/* A uid that has no more right than either. */
unsigned sources_join_owners(unsigned one, unsigned other);

Sources *sources_new(const Report *report);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* Valid UTF-8 without the white space around it, or NULL. Newly allocated. */
char *sources_line(Sources *sources, const Frame *frame);

/* Whether the file was changed after the program was built or, without that at hand, sampled. */
bool sources_is_newer(Sources *sources, const Frame *frame);

/* Warns if any line that was given is from such a file. */
void sources_write_warning(Page *page, const Sources *sources);
