/* Turns each pause's snapshots into named, classified samples: the worker thread's job. */
#pragma once

#include "profile/catalog.h"
#include "sampler/resolve/waits/rules.h"
#include "sampler/snapshot/batch.h"
#include "symbolize/symbolizer.h"

typedef struct Interpreter Interpreter;

/* The catalog must have no processes or threads yet. */
Interpreter *interpreter_new(Catalog *catalog, uint32_t run, const Rules *rules,
                             const SymbolizerOptions *options);
void interpreter_free(Interpreter *interpreter);

/* The result lasts until the next call, and no longer than the batch. Sets `hinted` if the pause
 * thread should look at the stack hints. */
Pause interpreter_read(Interpreter *interpreter, const Batch *batch, bool *hinted);

/* For a batch that never became a pause. */
void interpreter_add_notes(Interpreter *interpreter, const Batch *batch);
