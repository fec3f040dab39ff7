/* Decides a sample's class, kind, object and site, from its snapshot and its frames' rules. */
#pragma once

#include "sampler/resolve/namer.h"
#include "sampler/snapshot/batch.h"

typedef struct Classifier Classifier;

Classifier *classifier_new(Catalog *catalog, Namer *namer);
void classifier_free(Classifier *classifier);

/* What classification leaves for when the holder is known. */
typedef struct {
    uint32_t sample;
    bool takes_blocker; /* the pause thread looked for the holder of this very kind of wait */
} Classified;

Classified classify_snapshot(Classifier *classifier, const Snapshot *snapshot, NamedStack named);

/* Sets the change's sample, link and holder. */
void classify_blocker(Classifier *classifier, Classified classified, const Blocker *blocker,
                      Change *change);
