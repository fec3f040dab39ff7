/* Turns each pause's snapshots into named, classified samples: the worker thread's job. */
#pragma once

#include "profile/catalog.h"
#include "sampler/resolve/waits/rules.h"
#include "sampler/snapshot/batch.h"
#include "symbolize/symbolizer.h"

typedef struct Resolver Resolver;

/* The catalog must have no processes or threads yet. */
Resolver *resolver_new(Catalog *catalog, uint32_t run, const Rules *rules, FrameMode frames,
                       const SymbolizerOptions *options, NoticeFunc on_notice);
void resolver_free(Resolver *resolver);

/* The result lasts until the next call, and no longer than the batch. Sets `hinted` if the pause
 * thread should look at the stack hints. */
Pause resolver_read(Resolver *resolver, const Batch *batch, bool *hinted);

/* For a batch that never became a pause. */
void resolver_add_notes(Resolver *resolver, const Batch *batch);
