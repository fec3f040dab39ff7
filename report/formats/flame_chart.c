#include "report/formats/flame_chart.h"

#include "profile/key.h"
#include "report/text/names.h"

DEFINE_KEY(box, Box, module)

FlameChart flame_chart_new(const Catalog *catalog)
{
    return (FlameChart){catalog, NUMBERING_OF(box, Box),
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
}

void flame_chart_clear(FlameChart *chart)
{
    numbering_free(chart->boxes);
    g_hash_table_unref(chart->paths);
}

static guint add_box(FlameChart *chart, Box box)
{
    box.name = g_intern_string(box.name);
    return numbering_add(chart->boxes, &box);
}

guint flame_chart_add_mark(FlameChart *chart, const char *name)
{
    return add_box(chart, (Box){.name = name});
}

static guint add_frame(FlameChart *chart, const Frame *frame)
{
    g_autofree char *name = symbol_of_function(chart->catalog, frame);
    const char *module = catalog_module(chart->catalog, frame->module)->name;
    return add_box(chart, (Box){name, frame->file, module ? module : "?", NULL});
}

static guint add_class_mark(FlameChart *chart, const Sample *sample)
{
    /* A running sample's object is a function, which its frames show already. */
    g_autofree char *object =
        sample->wait_class == CLASS_RUNNING ? NULL : name_object(chart->catalog, sample);
    g_autofree char *name =
        g_strchomp(g_strdup_printf("[%s] %s", wait_class_names[sample->wait_class], object ?: ""));
    return add_box(chart, (Box){.name = name, .sample = sample});
}

const GArray *flame_chart_path(FlameChart *chart, const Sample *sample)
{
    GArray *path = g_hash_table_lookup(chart->paths, sample);
    if (path)
        return path;
    const Catalog *catalog = chart->catalog;
    guint length = 1 + (sample->end != STACK_COMPLETE);
    for (uint32_t at = sample->stack; at; at = catalog_stack(catalog, at)->parent)
        length++;
    path = g_array_set_size(g_array_new(false, false, sizeof(guint)), length);
    g_array_index(path, guint, --length) = add_class_mark(chart, sample);
    for (uint32_t at = sample->stack; at; at = catalog_stack(catalog, at)->parent)
        g_array_index(path, guint, --length) =
            add_frame(chart, catalog_innermost_frame(catalog, at));
    if (length)
        g_array_index(path, guint, 0) = flame_chart_add_mark(chart, "[cut]");
    g_hash_table_insert(chart->paths, (void *)sample, path);
    return path;
}

static guint count_shared(const GArray *first, const GArray *second)
{
    guint depth = 0;
    while (depth < MIN(first->len, second->len) &&
           g_array_index(first, guint, depth) == g_array_index(second, guint, depth))
        depth++;
    return depth;
}

void flame_chart_walk(FlameChart *chart, const Lane *lane, BoxEventFunc on_event, void *data)
{
    guint depth = 0;
    const Stay *last = &g_array_index(lane->stays, Stay, lane->stays->len - 1);
    FOR_EACH_VALUE (const Stay, stay, lane->stays) {
        const GArray *path = flame_chart_path(chart, stay->entry->sample);
        for (; depth < path->len; depth++)
            on_event(g_array_index(path, guint, depth), true, stay->start_ns, data);
        const Stay *next = stay < last ? stay + 1 : NULL;
        guint shared = next && next->start_ns == stay->end_ns
                           ? count_shared(path, flame_chart_path(chart, next->entry->sample))
                           : 0;
        while (depth > shared)
            on_event(g_array_index(path, guint, --depth), false, stay->end_ns, data);
    }
}
