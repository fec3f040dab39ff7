#include "profile/recording/writer.h"

#include "profile/recording/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <zlib.h>

/* Keeps a line far below the reader's limit, however many threads there are. */
enum {
    USAGES_PER_RECORD = 10000
};

struct RecordingWriter {
    const Catalog *catalog;
    gzFile file;
    int failure;
    uint32_t written[TABLE_COUNT];
    guint renames_written;
    guint labels_written;
    uint64_t pauses;

    /* Counters that are not written yet. */
    int64_t step;
    int64_t sampler_cpu_ns;
    int64_t throttled_ns;
    GArray *usages;        /* of Usage */
    GHashTable *positions; /* thread -> its index in `usages`, plus one */
};

static void note_result(RecordingWriter *writer, bool succeeded)
{
    if (!succeeded && !writer->failure)
        writer->failure = errno ? errno : EIO;
}

/* Takes `record`. */
static void write_record(RecordingWriter *writer, json_t *record)
{
    char *line = json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII);
    if (!writer->failure)
        note_result(writer,
                    line && gzputs(writer->file, line) > 0 && gzputc(writer->file, '\n') > 0);
    free(line);
    json_decref(record);
}

static int64_t integer_at(const Field *field, const void *member)
{
    if (field->size == sizeof(int64_t))
        return *(const int64_t *)member;
    if (field->size == sizeof(uint8_t))
        return *(const uint8_t *)member;
    return field->least < 0 ? (int64_t)(*(const int32_t *)member) : *(const uint32_t *)member;
}

static json_t *json_of_field(const Field *field, const void *member)
{
    switch (field->type) {
    case FIELD_TEXT:
        return json_string(*(const char *const *)member);
    case FIELD_KIND:
        return json_string(kind_name(*(const Kind *)member));
    case FIELD_LETTER:
        return json_stringn(member, 1);
    case FIELD_BOOL:
        return json_boolean(*(const bool *)member);
    case FIELD_REAL:
        return json_real(*(const double *)member);
    case FIELD_NAME:
        return json_string(field->names[integer_at(field, member)]);
    default:
        return json_integer(integer_at(field, member));
    }
}

static void write_entry(RecordingWriter *writer, const RecordType *type, uint32_t id)
{
    static const char zeros[sizeof(int64_t)];
    const char *entry = catalog_entry(writer->catalog, type->table, id);
    json_t *record = json_pack("{sssI}", "type", type->name, "id", (json_int_t)id);
    for (const Field *field = type->fields; field->name; field++) {
        if (field->required || memcmp(entry + field->offset, zeros, field->size) != 0)
            json_object_set_new(record, field->name, json_of_field(field, entry + field->offset));
    }
    write_record(writer, record);
}

static void write_news(RecordingWriter *writer)
{
    for (const RecordType *type = recording_types; type < recording_types + TABLE_COUNT; type++) {
        while (writer->written[type->table] < catalog_count(writer->catalog, type->table))
            write_entry(writer, type, ++writer->written[type->table]);
    }
    const GArray *renamed = catalog_renamed_threads(writer->catalog);
    while (writer->renames_written < renamed->len) {
        uint32_t thread = g_array_index(renamed, uint32_t, writer->renames_written++);
        write_record(writer, json_pack("{sssIss}", "type", "rename", "thread", (json_int_t)thread,
                                       "name", catalog_thread(writer->catalog, thread)->name));
    }
    const GArray *relabelled = catalog_relabelled_processes(writer->catalog);
    while (writer->labels_written < relabelled->len) {
        uint32_t process = g_array_index(relabelled, uint32_t, writer->labels_written++);
        write_record(writer,
                     json_pack("{sssIss}", "type", "relabel", "process", (json_int_t)process,
                               "label", catalog_process(writer->catalog, process)->label));
    }
}

static void set_unless_zero(json_t *record, const char *name, int64_t value)
{
    if (value)
        json_object_set_new(record, name, json_integer(value));
}

static json_t *json_of_usage(const Usage *usage)
{
    return json_pack("[IIIII]", (json_int_t)usage->thread, (json_int_t)usage->cpu_ns,
                     (json_int_t)usage->queued_ns, (json_int_t)usage->user_ns,
                     (json_int_t)usage->system_ns);
}

static void write_counters(RecordingWriter *writer)
{
    guint done = 0;
    while (done < writer->usages->len || writer->sampler_cpu_ns || writer->throttled_ns) {
        json_t *threads = json_array();
        while (done < writer->usages->len && json_array_size(threads) < USAGES_PER_RECORD)
            json_array_append_new(threads,
                                  json_of_usage(&g_array_index(writer->usages, Usage, done++)));
        json_t *record = json_pack("{ssso}", "type", "counters", "threads", threads);
        set_unless_zero(record, "sampler_cpu_ns", writer->sampler_cpu_ns);
        set_unless_zero(record, "throttled_ns", writer->throttled_ns);
        write_record(writer, record);
        writer->sampler_cpu_ns = writer->throttled_ns = 0;
    }
    g_array_set_size(writer->usages, 0);
    g_hash_table_remove_all(writer->positions);
}

static void keep_counters(RecordingWriter *writer, const Pause *pause)
{
    writer->sampler_cpu_ns += pause->sampler_cpu_ns;
    writer->throttled_ns += pause->throttled_ns;
    for (const Usage *usage = pause->usages; usage != pause->usages + pause->usage_count; usage++) {
        void *thread = GUINT_TO_POINTER(usage->thread);
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(writer->positions, thread));
        if (!position) {
            position =
                g_array_append_vals(writer->usages, &(Usage){.thread = usage->thread}, 1)->len;
            g_hash_table_insert(writer->positions, thread, GUINT_TO_POINTER(position));
        }
        usage_add(&g_array_index(writer->usages, Usage, position - 1), usage);
    }
}

static json_t *json_of_change(const Change *change)
{
    if (change->ran && change->link == LINK_NONE && !change->holder && !change->is_near)
        return json_pack("[II]", (json_int_t)change->thread, (json_int_t)change->sample);
    return json_pack("[IIbsIo*]", (json_int_t)change->thread, (json_int_t)change->sample,
                     change->ran, link_names[change->link], (json_int_t)change->holder,
                     change->is_near ? json_true() : NULL);
}

static void write_pause(RecordingWriter *writer, const Pause *pause)
{
    json_t *record = json_pack("{sssIsI}", "type", "pause", "time_ns", (json_int_t)pause->time_ns,
                               "weight_ns", (json_int_t)pause->weight_ns);
    set_unless_zero(record, "missed", pause->missed);
    if (pause->change_count) {
        json_t *changes = json_array();
        for (uint32_t i = 0; i < pause->change_count; i++)
            json_array_append_new(changes, json_of_change(&pause->changes[i]));
        json_object_set_new(record, "changes", changes);
    }
    if (pause->stop_count) {
        json_t *stops = json_array();
        for (uint32_t i = 0; i < pause->stop_count; i++)
            json_array_append_new(stops, json_integer(pause->stops_us[i]));
        json_object_set_new(record, "stops_us", stops);
    }
    write_record(writer, record);
}

RecordingWriter *recording_writer_new(int fd, const Catalog *catalog)
{
    RecordingWriter *writer = g_new0(RecordingWriter, 1);
    writer->catalog = catalog;
    writer->usages = g_array_new(false, false, sizeof(Usage));
    writer->positions = g_hash_table_new(NULL, NULL);
    writer->file = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
    note_result(writer, writer->file);
    write_record(writer, json_pack("{sssiss}", "format", RECORDING_FORMAT, "version",
                                   RECORDING_VERSION, "release", STACKPAUSE_VERSION));
    write_news(writer);
    return writer;
}

void recording_writer_add_pause(RecordingWriter *writer, const Pause *pause)
{
    /* By its middle, as --from and --to place a pause. */
    int64_t step = (pause->time_ns - pause->weight_ns / 2) / RECORDING_COUNTER_STEP_NS;
    if (step != writer->step)
        write_counters(writer);
    writer->step = step;
    write_news(writer);
    write_pause(writer, pause);
    keep_counters(writer, pause);
    if (++writer->pauses <= RECORDING_EXACT_PAUSES)
        write_counters(writer);
}

int recording_writer_flush(RecordingWriter *writer)
{
    if (!writer->failure)
        note_result(writer, gzflush(writer->file, Z_SYNC_FLUSH) == Z_OK);
    return writer->failure;
}

int recording_writer_finish(RecordingWriter *writer)
{
    const RunInfo *run = catalog_run(writer->catalog, 1);
    write_counters(writer);
    write_news(writer);
    json_t *end = json_pack("{sssI}", "type", "end", "pauses", (json_int_t)writer->pauses);
    if (run->real_ns >= 0) {
        set_unless_zero(end, "real_ns", run->real_ns);
        set_unless_zero(end, "user_ns", run->user_ns);
        set_unless_zero(end, "system_ns", run->system_ns);
    }
    write_record(writer, end);
    note_result(writer, gzclose(writer->file) == Z_OK);
    int failure = writer->failure;
    g_array_unref(writer->usages);
    g_hash_table_unref(writer->positions);
    g_free(writer);
    return failure;
}
