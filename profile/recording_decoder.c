#include "profile/recording_decoder.h"

#include "profile/recording_fields.h"

#include <inttypes.h>

enum {
    MAX_STACK_DEPTH = 65536
};

/* Views add up every thread's time in 64 bits. This is 146 years. */
#define MAX_SUM_NS (INT64_C(1) << 62)

#define DAMAGED(error, ...) FAIL(error, ERROR_FAILED, __VA_ARGS__)

struct RecordingDecoder {
    Catalog *catalog;
    RecordingListener listener;
    RecordingExtent extent;
    GArray *ids[TABLE_COUNT]; /* the catalog's, by the file's */
    GHashTable *depths;       /* by the catalog's stack id */
    GHashTable *live;         /* threads that have a sample */
    double sum_ns;

    /* Held back until the next one, since its counters follow it. */
    bool has_pause;
    Pause pause;
    GArray *changes;
    GArray *usages;
    GArray *stops;
};

typedef union {
    RunInfo run;
    ModuleInfo module;
    Frame frame;
    Stack stack;
    Sample sample;
    Note note;
    ProcessInfo process;
    ThreadInfo thread;
} AnyEntry;

RecordingDecoder *recording_decoder_new(Catalog *catalog, const RecordingListener *listener)
{
    RecordingDecoder *decoder = g_new0(RecordingDecoder, 1);
    decoder->catalog = catalog;
    decoder->listener = *listener;
    for (CatalogTable each = 0; each < TABLE_COUNT; each++)
        decoder->ids[each] = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
    decoder->depths = g_hash_table_new(NULL, NULL);
    decoder->live = g_hash_table_new(NULL, NULL);
    decoder->changes = g_array_new(false, false, sizeof(Change));
    decoder->usages = g_array_new(false, false, sizeof(Usage));
    decoder->stops = g_array_new(false, false, sizeof(uint32_t));
    return decoder;
}

void recording_decoder_free(RecordingDecoder *decoder)
{
    for (CatalogTable each = 0; each < TABLE_COUNT; each++)
        g_array_unref(decoder->ids[each]);
    g_hash_table_unref(decoder->depths);
    g_hash_table_unref(decoder->live);
    g_array_unref(decoder->changes);
    g_array_unref(decoder->usages);
    g_array_unref(decoder->stops);
    g_free(decoder);
}

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

/* An absent one is 0. */
static bool read_integer(const json_t *value, const char *name, int64_t least, int64_t most,
                         int64_t *number, GError **error)
{
    *number = json_integer_value(value);
    return ((is_absent(value) || json_is_integer(value)) && *number >= least && *number <= most) ||
           DAMAGED(error, "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, name, least,
                   most);
}

static bool read_time(const json_t *record, const char *name, int64_t *ns, GError **error)
{
    return read_integer(json_object_get(record, name), name, 0, RECORDING_MAX_NS, ns, error);
}

static bool read_id(const RecordingDecoder *decoder, const json_t *value, const char *name,
                    CatalogTable table, bool required, uint32_t *id, GError **error)
{
    int64_t number;
    if (!read_integer(value, name, required, UINT32_MAX, &number, error))
        return false;
    if (number >= decoder->ids[table]->len)
        return DAMAGED(error, "no earlier line defines %s %" PRId64, name, number);
    *id = g_array_index(decoder->ids[table], uint32_t, number);
    return true;
}

static bool read_name(const json_t *value, const char *name, const char *const *names, int64_t last,
                      uint8_t *index, GError **error)
{
    for (*index = 0; *index <= last; ++*index) {
        if (is_absent(value) || g_strcmp0(json_string_value(value), names[*index]) == 0)
            return true;
    }
    return DAMAGED(error, "\"%s\" must be a name such as \"%s\"", name, names[0]);
}

static bool read_list(const json_t *record, const char *name, const json_t **list, GError **error)
{
    *list = json_object_get(record, name);
    return is_absent(*list) || json_is_array(*list) ||
           DAMAGED(error, "\"%s\" must be a list", name);
}

static bool read_integer_field(const Field *field, const json_t *value, void *place, GError **error)
{
    int64_t number;
    if (!read_integer(value, field->name, field->least, field->most, &number, error))
        return false;
    if (field->size == sizeof(int64_t))
        *(int64_t *)place = number;
    else if (field->size == sizeof(uint32_t))
        *(uint32_t *)place = (uint32_t)number;
    else
        *(uint8_t *)place = (uint8_t)number;
    return true;
}

static bool read_field(const RecordingDecoder *decoder, const Field *field, const json_t *value,
                       void *place, GError **error)
{
    const char *text = json_string_value(value);
    double real = json_number_value(value);
    if (is_absent(value))
        return !field->required || DAMAGED(error, "\"%s\" is missing", field->name);
    switch (field->type) {
    case FIELD_TEXT:
        *(const char **)place = text;
        return text || DAMAGED(error, "\"%s\" must be a string", field->name);
    case FIELD_LETTER:
        *(char *)place = text ? text[0] : '\0';
        return (text && g_ascii_isgraph(text[0]) && !text[1]) ||
               DAMAGED(error, "\"%s\" must be one letter", field->name);
    case FIELD_BOOL:
        *(bool *)place = json_is_true(value);
        return json_is_boolean(value) ||
               DAMAGED(error, "\"%s\" must be true or false", field->name);
    case FIELD_REAL:
        *(double *)place = real;
        return (json_is_number(value) && real >= 0 && real <= (double)field->most) ||
               DAMAGED(error, "\"%s\" must be a number from 0 to %" PRId64, field->name,
                       field->most);
    case FIELD_NAME:
        return read_name(value, field->name, field->names, field->most, place, error);
    case FIELD_ID:
        return read_id(decoder, value, field->name, field->table, field->required, place, error);
    default:
        return read_integer_field(field, value, place, error);
    }
}

static guint depth_of(const RecordingDecoder *decoder, uint32_t stack)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(decoder->depths, GUINT_TO_POINTER(stack)));
}

static bool check_entry(const RecordingDecoder *decoder, CatalogTable table, const AnyEntry *entry,
                        GError **error)
{
    if (table == TABLE_RUNS && decoder->extent.has_run)
        return DAMAGED(error, "a recording has only one run");
    if (table == TABLE_STACKS && depth_of(decoder, entry->stack.parent) >= MAX_STACK_DEPTH)
        return DAMAGED(error, "the stack is deeper than the limit of %d frames", MAX_STACK_DEPTH);
    if (table != TABLE_SAMPLES || !entry->sample.site)
        return true;
    uint32_t stack = entry->sample.stack;
    while (stack && stack != entry->sample.site)
        stack = catalog_stack(decoder->catalog, stack)->parent;
    return stack || DAMAGED(error, "\"site\" is not part of \"stack\"");
}

static uint32_t add_entry(RecordingDecoder *decoder, CatalogTable table, const AnyEntry *entry)
{
    Catalog *catalog = decoder->catalog;
    uint32_t id;
    switch (table) {
    case TABLE_RUNS:
        id = catalog_add_run(catalog, &entry->run);
        decoder->extent.has_run = true;
        decoder->listener.on_run(id, decoder->listener.data);
        return id;
    case TABLE_MODULES:
        return catalog_add_module(catalog, &entry->module);
    case TABLE_FRAMES:
        return catalog_add_frame(catalog, &entry->frame);
    case TABLE_STACKS:
        id = catalog_add_stack(catalog, entry->stack.parent, entry->stack.frame);
        g_hash_table_insert(decoder->depths, GUINT_TO_POINTER(id),
                            GUINT_TO_POINTER(depth_of(decoder, entry->stack.parent) + 1));
        return id;
    case TABLE_SAMPLES:
        return catalog_add_sample(catalog, &entry->sample);
    case TABLE_NOTES:
        return catalog_add_note(catalog, entry->note.topic, entry->note.text);
    case TABLE_PROCESSES:
        return catalog_add_process(catalog, &entry->process);
    default:
        return catalog_add_thread(catalog, &entry->thread);
    }
}

static bool read_entry(RecordingDecoder *decoder, const RecordType *type, const json_t *record,
                       GError **error)
{
    GArray *ids = decoder->ids[type->table];
    AnyEntry entry;
    memset(&entry, 0, sizeof entry);
    if (json_integer_value(json_object_get(record, "id")) != ids->len)
        return DAMAGED(error, "the next %s must have id %u, so a line is lost or repeated",
                       type->name, ids->len);
    for (const Field *field = type->fields; field->name; field++) {
        if (!read_field(decoder, field, json_object_get(record, field->name),
                        (char *)&entry + field->offset, error))
            return false;
    }
    if (!check_entry(decoder, type->table, &entry, error))
        return false;
    uint32_t id = add_entry(decoder, type->table, &entry);
    g_array_append_val(ids, id);
    return true;
}

static void hand_over_pause(RecordingDecoder *decoder)
{
    Pause *pause = &decoder->pause;
    pause->changes = (const Change *)decoder->changes->data;
    pause->change_count = decoder->changes->len;
    pause->usages = (const Usage *)decoder->usages->data;
    pause->usage_count = decoder->usages->len;
    pause->stops_us = (const uint32_t *)decoder->stops->data;
    pause->stop_count = decoder->stops->len;
    if (decoder->has_pause)
        decoder->listener.on_pause(pause, decoder->listener.data);
    decoder->has_pause = false;
    *pause = (Pause){0};
    g_array_set_size(decoder->changes, 0);
    g_array_set_size(decoder->usages, 0);
    g_array_set_size(decoder->stops, 0);
}

static bool add_to_sum(RecordingDecoder *decoder, double ns, GError **error)
{
    decoder->sum_ns += ns;
    return decoder->sum_ns < (double)MAX_SUM_NS ||
           DAMAGED(error, "its times add up to more than the limit of 146 years");
}

static bool read_change(RecordingDecoder *decoder, const json_t *list, GError **error)
{
    const json_t *ran = json_array_get(list, 2);
    Change change = {.ran = !json_is_false(ran)};
    if (json_array_size(list) < 2 || (ran && !json_is_boolean(ran)))
        return DAMAGED(error, "a change must be [thread, sample], or [thread, sample, ran, …]");
    if (!read_id(decoder, json_array_get(list, 0), "thread", TABLE_THREADS, true, &change.thread,
                 error) ||
        !read_id(decoder, json_array_get(list, 1), "sample", TABLE_SAMPLES, false, &change.sample,
                 error) ||
        !read_name(json_array_get(list, 3), "link", link_names, LINK_COUNT - 1, &change.link,
                   error) ||
        !read_id(decoder, json_array_get(list, 4), "holder", TABLE_THREADS, false, &change.holder,
                 error))
        return false;
    if (change.sample)
        g_hash_table_add(decoder->live, GUINT_TO_POINTER(change.thread));
    else
        g_hash_table_remove(decoder->live, GUINT_TO_POINTER(change.thread));
    g_array_append_val(decoder->changes, change);
    return true;
}

static bool read_pause(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    Pause *pause = &decoder->pause;
    const json_t *changes;
    const json_t *stops;
    int64_t number;
    hand_over_pause(decoder);
    if (!read_time(record, "time_ns", &pause->time_ns, error) ||
        !read_integer(json_object_get(record, "weight_ns"), "weight_ns", 1, pause->time_ns,
                      &pause->weight_ns, error) ||
        !read_integer(json_object_get(record, "missed"), "missed", 0, UINT32_MAX, &number, error) ||
        !read_list(record, "changes", &changes, error) ||
        !read_list(record, "stops_us", &stops, error))
        return false;
    if (pause->time_ns <= decoder->extent.time_ns)
        return DAMAGED(error, "the pause is no later than the one before it");
    pause->missed = number;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (!read_change(decoder, json_array_get(changes, i), error))
            return false;
    }
    for (size_t i = 0; i < json_array_size(stops); i++) {
        if (!read_integer(json_array_get(stops, i), "stops_us", 0, UINT32_MAX, &number, error))
            return false;
        g_array_append_vals(decoder->stops, &(uint32_t){number}, 1);
    }
    decoder->has_pause = true;
    decoder->extent.pauses++;
    decoder->extent.time_ns = pause->time_ns;
    return add_to_sum(decoder, (double)pause->weight_ns * (g_hash_table_size(decoder->live) + 1),
                      error);
}

static bool read_counter(RecordingDecoder *decoder, const json_t *value, const char *name,
                         int64_t *sum_ns, GError **error)
{
    int64_t ns;
    if (!read_integer(value, name, 0, RECORDING_MAX_NS, &ns, error) ||
        !add_to_sum(decoder, (double)ns, error))
        return false;
    *sum_ns += ns;
    return true;
}

static bool read_usage(RecordingDecoder *decoder, const json_t *list, GError **error)
{
    Usage usage = {0};
    int64_t *counters[] = {&usage.cpu_ns, &usage.queued_ns, &usage.user_ns, &usage.system_ns};
    if (!read_id(decoder, json_array_get(list, 0), "thread", TABLE_THREADS, true, &usage.thread,
                 error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        if (!read_counter(decoder, json_array_get(list, i + 1), "threads", counters[i], error))
            return false;
    }
    g_array_append_val(decoder->usages, usage);
    return true;
}

static bool read_counters(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    const json_t *threads;
    if (!decoder->has_pause)
        return DAMAGED(error, "counters must follow a pause");
    if (!read_counter(decoder, json_object_get(record, "sampler_cpu_ns"), "sampler_cpu_ns",
                      &decoder->pause.sampler_cpu_ns, error) ||
        !read_counter(decoder, json_object_get(record, "throttled_ns"), "throttled_ns",
                      &decoder->pause.throttled_ns, error) ||
        !read_list(record, "threads", &threads, error))
        return false;
    for (size_t i = 0; i < json_array_size(threads); i++) {
        if (!read_usage(decoder, json_array_get(threads, i), error))
            return false;
    }
    return true;
}

static bool read_rename(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    const char *name = json_string_value(json_object_get(record, "name"));
    uint32_t thread;
    if (!name)
        return DAMAGED(error, "\"name\" must be a string");
    if (!read_id(decoder, json_object_get(record, "thread"), "thread", TABLE_THREADS, true, &thread,
                 error))
        return false;
    hand_over_pause(decoder);
    catalog_rename_thread(decoder->catalog, thread, name);
    return true;
}

static bool read_end(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    int64_t pauses, real_ns, user_ns, system_ns;
    if (!read_integer(json_object_get(record, "pauses"), "pauses", 0, INT64_MAX, &pauses, error) ||
        !read_time(record, "real_ns", &real_ns, error) ||
        !read_time(record, "user_ns", &user_ns, error) ||
        !read_time(record, "system_ns", &system_ns, error))
        return false;
    if (pauses && (uint64_t)pauses != decoder->extent.pauses)
        return DAMAGED(error,
                       "it should have %" PRId64 " pauses and has %" PRIu64 ", so lines are lost",
                       pauses, decoder->extent.pauses);
    hand_over_pause(decoder);
    if (real_ns)
        catalog_end_run(decoder->catalog, g_array_index(decoder->ids[TABLE_RUNS], uint32_t, 1),
                        real_ns, user_ns, system_ns);
    return decoder->extent.has_end = true;
}

bool recording_decoder_add(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    static const struct {
        const char *name;
        bool (*read)(RecordingDecoder *decoder, const json_t *record, GError **error);
    } events[] = {
        {"pause", read_pause},
        {"counters", read_counters},
        {"rename", read_rename},
        {"end", read_end},
    };
    const char *type = json_string_value(json_object_get(record, "type"));
    if (!type)
        return DAMAGED(error, "the record has no \"type\"");
    if (decoder->extent.has_end)
        return DAMAGED(error, "a record follows the recording's end");
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        if (strcmp(type, events[i].name) == 0)
            return decoder->extent.has_run ? events[i].read(decoder, record, error)
                                           : DAMAGED(error, "no earlier line defines the run");
    }
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        if (strcmp(type, recording_types[i].name) == 0)
            return read_entry(decoder, &recording_types[i], record, error);
    }
    return true; /* a later release's */
}

bool recording_decoder_has_pauses(const RecordingDecoder *decoder)
{
    return decoder->extent.pauses;
}

RecordingExtent recording_decoder_finish(RecordingDecoder *decoder)
{
    hand_over_pause(decoder);
    return decoder->extent;
}
