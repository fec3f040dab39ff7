/* The servers through which a launched client's request went. */
#pragma once

#include "report/analysis/selection.h"

typedef struct {
    GPtrArray *labels;  /* the client's first */
    int64_t ns;         /* for which the client waited on the first server */
    const char *unsure; /* the label whose link onward is least sure; or NULL */
    double unsure_share;
} Route;

/* A server also waits for its client's next request, but that is input. */
bool route_is_request(const Catalog *catalog, const Holding *holding);

/* The commonest that ends at the label `end`. NULL if no connection led there. */
Route *route_find(const Profile *profile, const char *end);
void route_free(Route *route);
