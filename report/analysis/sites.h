/* Groups the selected samples by site: a source line, but a function for running native code. */
#pragma once

#include "report/analysis/selection.h"
#include "report/analysis/sums.h"

typedef struct {
    const char *function;
    const char *file;
    uint64_t offset;
    Kind kind;
    uint32_t module;
    uint32_t line;
    uint16_t wait_class;
    uint8_t absence; /* StackEnd, for samples with no stack */
    uint8_t standing;
} SiteKey;

SiteKey site_key(const Catalog *catalog, const Sample *sample);

typedef struct Site {
    SiteKey key;
    unsigned rank; /* from 1, with those that await work after the others; 0 if it is not ranked */
    Tally tally;
    Estimate share; /* of the ranked samples */
    bool idle;
    bool awaits_work;
    GPtrArray *entries; /* of Entry */

    /* The commonest sample of those with the commonest line and object. */
    const Sample *sample;
    char state;
    guint object_count;
    bool has_uncounted_objects;
    guint thread_count;
    const char *thread_name; /* the commonest */
    bool has_other_names;
    const char *label;   /* the commonest */
    const char *command; /* the same */
    double label_share, command_share;
    uint64_t episodes;
    int64_t longest_ns;

    GPtrArray *holders;          /* of Holder, commonest first */
    int64_t link_ns[LINK_COUNT]; /* its time by what was known of the holder */
} Site;

/* Of Site: the ranked ones by size, then the rest. They have no holders yet. */
GPtrArray *sites_new(const Selection *selection);

/* Whether each of its threads sat through one long wait, rather than many short ones. */
bool site_is_unbroken(const Site *site);

/* The commonest chain of callers, as a stack, with its share of the site's time. Paths are told
 * apart by their nearest `depth` frames. */
uint32_t site_find_callers(const Site *site, const Catalog *catalog, unsigned depth, double *share,
                           guint *other_paths);

/* The next frame worth showing as a caller, from `stack` outward; or 0. */
uint32_t site_next_caller(const Catalog *catalog, uint32_t stack, bool keep_runtime);
uint32_t site_caller_after(const Catalog *catalog, uint32_t shown, bool keep_runtime);

/* If `stack` ends in a signal's frame, the program's call of the runtime that it interrupted; or 0.
 * That call may hold the lock for which the handler waits. */
uint32_t site_find_interrupted(const Catalog *catalog, uint32_t stack);
