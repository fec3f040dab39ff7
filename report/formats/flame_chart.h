/* Turns samples into paths of boxes, and a lane into boxes that open and close over time. */
#pragma once

#include "report/formats/lanes.h"
#include "report/formats/numbering.h"

/* A function, or a mark: "[cut]" before the frames, or the class and object after them. */
typedef struct {
    const char *name;
    const char *file;     /* NULL if it is unknown */
    const char *module;   /* NULL for a mark */
    const Sample *sample; /* for a class mark only: one of those that it stands for */
} Box;

typedef struct {
    const Catalog *catalog;
    Numbering *boxes;  /* of Box */
    GHashTable *paths; /* Sample -> GArray */
} FlameChart;

FlameChart flame_chart_new(const Catalog *catalog);
void flame_chart_clear(FlameChart *chart);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlameChart, flame_chart_clear)

guint flame_chart_add_mark(FlameChart *chart, const char *name);

/* Of guint: the sample's boxes, outermost first. The chart owns it. */
const GArray *flame_chart_path(FlameChart *chart, const Sample *sample);

typedef void (*BoxEventFunc)(guint box, bool opens, int64_t time_ns, void *data);

/* Boxes nest, and time never goes back. One that neighbouring samples share stays open. */
void flame_chart_walk(FlameChart *chart, const Lane *lane, BoxEventFunc on_event, void *data);
