#include "profile/recording/decoder.h"

#include "profile/recording/scanner.h"

#include <inttypes.h>

/* Views add up every thread's time in 64 bits. This is 146 years. */
#define MAX_SUM_NS (INT64_C(1) << 62)

struct RecordingDecoder {
    Catalog *catalog;
    RecordingListener listener;
    RecordingExtent extent;
    uint32_t run;
    Definitions definitions;
    double sum_ns;

    /* Held back until the next one, since its counters follow it. */
    bool has_pause;
    Pause pause;
    GArray *changes;
    GArray *usages;
    GArray *stops;
    GArray *starts;
};

RecordingDecoder *recording_decoder_new(Catalog *catalog, const RecordingListener *listener)
{
    RecordingDecoder *decoder = g_new0(RecordingDecoder, 1);
    decoder->catalog = catalog;
    decoder->listener = *listener;
    definitions_init(&decoder->definitions, catalog, listener->sequel);
    decoder->changes = g_array_new(false, false, sizeof(Change));
    decoder->usages = g_array_new(false, false, sizeof(Usage));
    decoder->stops = g_array_new(false, false, sizeof(uint32_t));
    decoder->starts = g_array_new(false, false, sizeof(Start));
    return decoder;
}

void recording_decoder_free(RecordingDecoder *decoder)
{
    definitions_clear(&decoder->definitions);
    g_array_unref(decoder->changes);
    g_array_unref(decoder->usages);
    g_array_unref(decoder->stops);
    g_array_unref(decoder->starts);
    g_free(decoder);
}

static bool read_integer(const json_t *record, const char *name, int64_t least, int64_t most,
                         int64_t *number, GError **error)
{
    return field_read_integer(json_object_get(record, name), name, least, most, number, error);
}

static bool read_list(const json_t *record, const char *name, const json_t **list, GError **error)
{
    *list = json_object_get(record, name);
    return !*list || json_is_null(*list) || json_is_array(*list) ||
           DAMAGED(error, "\"%s\" must be a list", name);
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
    pause->starts = (const Start *)decoder->starts->data;
    pause->start_count = decoder->starts->len;
    if (decoder->has_pause)
        decoder->listener.on_pause(pause, decoder->listener.data);
    decoder->has_pause = false;
    *pause = (Pause){0};
    g_array_set_size(decoder->changes, 0);
    g_array_set_size(decoder->usages, 0);
    g_array_set_size(decoder->stops, 0);
    g_array_set_size(decoder->starts, 0);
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
    Change change = {.ran = !json_is_false(ran), .is_near = json_is_true(json_array_get(list, 5))};
    change.flags = (uint8_t)json_integer_value(json_array_get(list, 6));
    if (json_array_size(list) < 2 || (ran && !json_is_boolean(ran)))
        return DAMAGED(error, "a change must be [thread, sample], or [thread, sample, ran, …]");
    if (!definitions_find(&decoder->definitions, json_array_get(list, 0), "thread", TABLE_THREADS,
                          true, &change.thread, error) ||
        !definitions_find(&decoder->definitions, json_array_get(list, 1), "sample", TABLE_SAMPLES,
                          false, &change.sample, error) ||
        !field_read_name(json_array_get(list, 3), "link", link_names, LINK_COUNT - 1, &change.link,
                         error) ||
        !definitions_find(&decoder->definitions, json_array_get(list, 4), "holder", TABLE_THREADS,
                          false, &change.holder, error))
        return false;
    g_array_append_val(decoder->changes, change);
    return true;
}

/* Checks the pause that was just read against those before it. */
static bool accept_pause(RecordingDecoder *decoder, GError **error)
{
    Pause *pause = &decoder->pause;
    Sequel *sequel = decoder->listener.sequel;
    int64_t time_ns = pause->time_ns;
    if (!sequel_add_pause(sequel, pause, decoder->changes))
        return DAMAGED(error, "the pause is no later than the one before it");
    decoder->has_pause = true;
    decoder->extent.pauses++;
    decoder->extent.time_ns = time_ns;
    return add_to_sum(decoder, (double)pause->weight_ns * (g_hash_table_size(sequel->live) + 1),
                      error);
}

static bool read_pause(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    Pause *pause = &decoder->pause;
    const json_t *changes;
    const json_t *stops;
    int64_t number;
    hand_over_pause(decoder);
    if (!read_integer(record, "time_ns", 0, RECORDING_MAX_NS, &pause->time_ns, error) ||
        !read_integer(record, "weight_ns", 1, pause->time_ns, &pause->weight_ns, error) ||
        !read_integer(record, "missed", 0, UINT32_MAX, &number, error) ||
        !read_list(record, "changes", &changes, error) ||
        !read_list(record, "stops_us", &stops, error))
        return false;
    pause->missed = number;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        if (!read_change(decoder, json_array_get(changes, i), error))
            return false;
    }
    for (size_t i = 0; i < json_array_size(stops); i++) {
        if (!field_read_integer(json_array_get(stops, i), "stops_us", 0, UINT32_MAX, &number,
                                error))
            return false;
        g_array_append_vals(decoder->stops, &(uint32_t){number}, 1);
    }
    return accept_pause(decoder, error);
}

static bool read_counter(RecordingDecoder *decoder, const json_t *value, const char *name,
                         int64_t *sum_ns, GError **error)
{
    int64_t ns;
    if (!field_read_integer(value, name, 0, RECORDING_MAX_NS, &ns, error) ||
        !add_to_sum(decoder, (double)ns, error))
        return false;
    *sum_ns += ns;
    return true;
}

static bool read_usage(RecordingDecoder *decoder, const json_t *list, GError **error)
{
    Usage usage = {0};
    int64_t *counters[] = {&usage.cpu_ns, &usage.queued_ns, &usage.user_ns, &usage.system_ns,
                           &usage.faults};
    if (!definitions_find(&decoder->definitions, json_array_get(list, 0), "thread", TABLE_THREADS,
                          true, &usage.thread, error))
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

static bool read_start(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    const json_t *command = json_object_get(record, "command");
    Start start = {.command = catalog_string(decoder->catalog, json_string_value(command))};
    int64_t count;
    if (!decoder->has_pause)
        return DAMAGED(error, "a start must follow a pause");
    if (command && !json_is_null(command) && !start.command)
        return DAMAGED(error, "\"command\" must be a string");
    if (!read_integer(record, "count", 1, UINT32_MAX, &count, error) ||
        !definitions_find(&decoder->definitions, json_object_get(record, "thread"), "thread",
                          TABLE_THREADS, true, &start.thread, error))
        return false;
    start.count = count;
    g_array_append_val(decoder->starts, start);
    return true;
}

static bool read_rename(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    const char *name = json_string_value(json_object_get(record, "name"));
    uint32_t thread;
    if (!name)
        return DAMAGED(error, "\"name\" must be a string");
    if (!definitions_find(&decoder->definitions, json_object_get(record, "thread"), "thread",
                          TABLE_THREADS, true, &thread, error))
        return false;
    hand_over_pause(decoder);
    catalog_rename_thread(decoder->catalog, thread, name);
    return true;
}

static bool read_relabel(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    const char *label = json_string_value(json_object_get(record, "label"));
    uint32_t process;
    if (!label)
        return DAMAGED(error, "\"label\" must be a string");
    if (!definitions_find(&decoder->definitions, json_object_get(record, "process"), "process",
                          TABLE_PROCESSES, true, &process, error))
        return false;
    hand_over_pause(decoder);
    catalog_relabel_process(decoder->catalog, process, label);
    return true;
}

static bool read_end(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    int64_t pauses, real_ns, user_ns, system_ns;
    if (!read_integer(record, "pauses", 0, INT64_MAX, &pauses, error) ||
        !read_integer(record, "real_ns", 0, RECORDING_MAX_NS, &real_ns, error) ||
        !read_integer(record, "user_ns", 0, RECORDING_MAX_NS, &user_ns, error) ||
        !read_integer(record, "system_ns", 0, RECORDING_MAX_NS, &system_ns, error))
        return false;
    if (pauses && (uint64_t)pauses != decoder->extent.pauses)
        return DAMAGED(error,
                       "it should have %" PRId64 " pauses and has %" PRIu64 ", so lines are lost",
                       pauses, decoder->extent.pauses);
    const json_t *outlived = json_object_get(record, "outlived");
    for (size_t i = 0; i < json_array_size(outlived); i++) {
        uint32_t process;
        if (!definitions_find(&decoder->definitions, json_array_get(outlived, i), "process",
                              TABLE_PROCESSES, true, &process, error))
            return false;
        catalog_mark_outliving(decoder->catalog, process);
    }
    hand_over_pause(decoder);
    if (real_ns)
        catalog_end_run(decoder->catalog, decoder->run, real_ns, user_ns, system_ns);
    return decoder->extent.has_end = true;
}

static bool read_entry(RecordingDecoder *decoder, const RecordType *type, const json_t *record,
                       GError **error)
{
    if (type->table == TABLE_RUNS && decoder->run)
        return DAMAGED(error, "a recording has only one run");
    uint32_t runs = catalog_count(decoder->catalog, TABLE_RUNS);
    if (!definitions_add(&decoder->definitions, type, record, error))
        return false;
    if (type->table == TABLE_RUNS) {
        decoder->run = catalog_count(decoder->catalog, TABLE_RUNS);
        decoder->extent.has_run = true;
        if (decoder->run > runs)
            decoder->listener.on_run(decoder->run, decoder->listener.data);
    }
    return true;
}

bool recording_decoder_add(RecordingDecoder *decoder, const json_t *record, GError **error)
{
    static const struct {
        const char *name;
        bool (*read)(RecordingDecoder *decoder, const json_t *record, GError **error);
    } events[] = {
        {"pause", read_pause},   {"counters", read_counters}, {"start", read_start},
        {"rename", read_rename}, {"relabel", read_relabel},   {"end", read_end},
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

bool recording_decoder_try_pause(RecordingDecoder *decoder, const char *text, size_t length,
                                 GError **error)
{
    if (!decoder->extent.has_run || decoder->extent.has_end || length < strlen(PAUSE_LINE_START) ||
        memcmp(text, PAUSE_LINE_START, strlen(PAUSE_LINE_START)) != 0)
        return false;
    hand_over_pause(decoder);
    if (!recording_scan_pause(text, length, &decoder->definitions, &decoder->pause,
                              decoder->changes, decoder->stops))
        return false;
    accept_pause(decoder, error);
    return true;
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
