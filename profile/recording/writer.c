#include "profile/recording/writer.h"

#include "profile/recording/fields.h"
#include "profile/wall_clock.h"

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
    int64_t origin_ns;             /* of this file's times */
    uint32_t reached[TABLE_COUNT]; /* the catalog's later entries are written as they come */
    GHashTable *ids[TABLE_COUNT];  /* the file's, by the catalog's */
    GHashTable *live;              /* each thread's latest Change, if there are pieces */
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

static CatalogEntry entry_for_file(const RecordingWriter *writer, CatalogTable table, uint32_t id,
                                   char **started_at)
{
    CatalogEntry entry;
    int64_t start_us;
    memcpy(&entry, catalog_entry(writer->catalog, table, id), catalog_entry_size(table));
    if (table == TABLE_THREADS)
        entry.thread.started_ns -= writer->origin_ns;
    if (table == TABLE_RUNS && writer->live && wall_clock_start(&entry.run, &start_us)) {
        entry.run.series = start_us;
        entry.run.started_at = *started_at =
            wall_clock_spell_start(start_us + writer->origin_ns / NS_PER_US);
    }
    return entry;
}

/* The file's id for the catalog's. Writes the entry first, if the file lacks it. */
static json_int_t define(RecordingWriter *writer, CatalogTable table, uint32_t id)
{
    static const char zeros[sizeof(int64_t)];
    json_int_t known =
        GPOINTER_TO_UINT(g_hash_table_lookup(writer->ids[table], GUINT_TO_POINTER(id)));
    if (known || !id)
        return known;
    const RecordType *type = recording_types;
    while (type->table != table)
        type++;
    g_autofree char *started_at = NULL;
    CatalogEntry entry = entry_for_file(writer, table, id, &started_at);
    json_t *record = json_pack("{sssi}", "type", type->name, "id", 0);
    for (const Field *field = type->fields; field->name; field++) {
        const char *member = (const char *)&entry + field->offset;
        if (field->required || memcmp(member, zeros, field->size) != 0)
            json_object_set_new(
                record, field->name,
                field->type == FIELD_ID
                    ? json_integer(define(writer, field->table, integer_at(field, member)))
                    : json_of_field(field, member));
    }
    known = g_hash_table_size(writer->ids[table]) + 1;
    g_hash_table_insert(writer->ids[table], GUINT_TO_POINTER(id), GUINT_TO_POINTER(known));
    json_object_set_new(record, "id", json_integer(known));
    write_record(writer, record);
    return known;
}

/* Outermost first, since a stack can be too deep for recursion. */
static json_int_t define_sample(RecordingWriter *writer, uint32_t sample)
{
    g_autoptr(GPtrArray) missing = NULL;
    for (uint32_t at = catalog_sample(writer->catalog, sample)->stack;
         at && !g_hash_table_contains(writer->ids[TABLE_STACKS], GUINT_TO_POINTER(at));
         at = catalog_stack(writer->catalog, at)->parent)
        g_ptr_array_add(missing = missing ?: g_ptr_array_new(), GUINT_TO_POINTER(at));
    for (guint i = missing ? missing->len : 0; i-- > 0;)
        define(writer, TABLE_STACKS, GPOINTER_TO_UINT(missing->pdata[i]));
    return define(writer, TABLE_SAMPLES, sample);
}

static void write_news(RecordingWriter *writer)
{
    for (const RecordType *type = recording_types; type < recording_types + TABLE_COUNT; type++) {
        while (writer->reached[type->table] < catalog_count(writer->catalog, type->table))
            define(writer, type->table, ++writer->reached[type->table]);
    }
    const GArray *renamed = catalog_renamed_threads(writer->catalog);
    while (writer->renames_written < renamed->len) {
        uint32_t thread = g_array_index(renamed, uint32_t, writer->renames_written++);
        write_record(writer, json_pack("{sssIss}", "type", "rename", "thread",
                                       define(writer, TABLE_THREADS, thread), "name",
                                       catalog_thread(writer->catalog, thread)->name));
    }
    const GArray *relabelled = catalog_relabelled_processes(writer->catalog);
    while (writer->labels_written < relabelled->len) {
        uint32_t process = g_array_index(relabelled, uint32_t, writer->labels_written++);
        write_record(writer, json_pack("{sssIss}", "type", "relabel", "process",
                                       define(writer, TABLE_PROCESSES, process), "label",
                                       catalog_process(writer->catalog, process)->label));
    }
}

static void set_unless_zero(json_t *record, const char *name, int64_t value)
{
    if (value)
        json_object_set_new(record, name, json_integer(value));
}

static json_t *json_of_usage(RecordingWriter *writer, const Usage *usage)
{
    return json_pack("[IIIIIo*]", define(writer, TABLE_THREADS, usage->thread),
                     (json_int_t)usage->cpu_ns, (json_int_t)usage->queued_ns,
                     (json_int_t)usage->user_ns, (json_int_t)usage->system_ns,
                     usage->faults ? json_integer(usage->faults) : NULL);
}

static void write_counters(RecordingWriter *writer)
{
    guint done = 0;
    while (done < writer->usages->len || writer->sampler_cpu_ns || writer->throttled_ns) {
        json_t *threads = json_array();
        while (done < writer->usages->len && json_array_size(threads) < USAGES_PER_RECORD)
            json_array_append_new(
                threads, json_of_usage(writer, &g_array_index(writer->usages, Usage, done++)));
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

static json_t *json_of_change(RecordingWriter *writer, const Change *change)
{
    json_int_t thread = define(writer, TABLE_THREADS, change->thread);
    json_int_t sample = define_sample(writer, change->sample);
    if (change->ran && change->link == LINK_NONE && !change->holder && !change->is_near &&
        !change->flags)
        return json_pack("[II]", thread, sample);
    return json_pack("[IIbsIo*o*]", thread, sample, change->ran, link_names[change->link],
                     define(writer, TABLE_THREADS, change->holder),
                     change->is_near || change->flags ? json_boolean(change->is_near) : NULL,
                     change->flags ? json_integer(change->flags) : NULL);
}

static int compare_threads(const void *a, const void *b)
{
    return COMPARE(((const Change *)a)->thread, ((const Change *)b)->thread);
}

/* A file's first pause also lists the threads that have not changed. */
static void restate_threads(RecordingWriter *writer, const Pause *pause, json_t *changes)
{
    const Change *end = pause->changes + pause->change_count;
    for (const Change *change = pause->changes; change != end; change++)
        g_hash_table_remove(writer->live, GUINT_TO_POINTER(change->thread));
    g_autoptr(GList) unchanged =
        writer->pauses ? NULL : g_list_sort(g_hash_table_get_values(writer->live), compare_threads);
    for (const GList *each = unchanged; each; each = each->next) {
        Change *change = each->data;
        change->ran = false;
        json_array_append_new(changes, json_of_change(writer, change));
    }
    for (const Change *change = pause->changes; change != end; change++) {
        if (change->sample)
            g_hash_table_insert(writer->live, GUINT_TO_POINTER(change->thread),
                                g_memdup2(change, sizeof *change));
    }
}

static void write_pause(RecordingWriter *writer, const Pause *pause)
{
    json_t *record = json_pack("{sssIsI}", "type", "pause", "time_ns",
                               (json_int_t)(pause->time_ns - writer->origin_ns), "weight_ns",
                               (json_int_t)pause->weight_ns);
    set_unless_zero(record, "missed", pause->missed);
    json_auto_t *changes = json_array();
    if (writer->live)
        restate_threads(writer, pause, changes);
    for (uint32_t i = 0; i < pause->change_count; i++)
        json_array_append_new(changes, json_of_change(writer, &pause->changes[i]));
    if (json_array_size(changes))
        json_object_set(record, "changes", changes);
    if (pause->stop_count) {
        json_t *stops = json_array();
        for (uint32_t i = 0; i < pause->stop_count; i++)
            json_array_append_new(stops, json_integer(pause->stops_us[i]));
        json_object_set_new(record, "stops_us", stops);
    }
    write_record(writer, record);
}

static void write_starts(RecordingWriter *writer, const Pause *pause)
{
    for (const Start *start = pause->starts; start != pause->starts + pause->start_count; start++)
        write_record(writer, json_pack("{ss sI ss* sI}", "type", "start", "thread",
                                       define(writer, TABLE_THREADS, start->thread), "command",
                                       start->command, "count", (json_int_t)start->count));
}

static void begin_file(RecordingWriter *writer, int fd)
{
    for (CatalogTable each = 0; each < TABLE_COUNT; each++)
        writer->ids[each] = g_hash_table_new(NULL, NULL);
    writer->reached[TABLE_RUNS] = writer->reached[TABLE_NOTES] = 0;
    writer->pauses = writer->failure = 0;
    writer->file = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
    note_result(writer, writer->file);
    write_record(writer, json_pack("{sssiss}", "format", RECORDING_FORMAT, "version",
                                   RECORDING_VERSION, "release", STACKPAUSE_VERSION));
    write_news(writer);
}

RecordingWriter *recording_writer_new(int fd, const Catalog *catalog, bool has_pieces)
{
    RecordingWriter *writer = g_new0(RecordingWriter, 1);
    writer->catalog = catalog;
    writer->usages = g_array_new(false, false, sizeof(Usage));
    writer->positions = g_hash_table_new(NULL, NULL);
    writer->live = has_pieces ? g_hash_table_new_full(NULL, NULL, NULL, g_free) : NULL;
    begin_file(writer, fd);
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
    write_starts(writer, pause);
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

static json_t *list_outliving(RecordingWriter *writer)
{
    const Catalog *catalog = writer->catalog;
    json_t *ids = json_array();
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_PROCESSES); id++) {
        if (catalog_process(catalog, id)->outlived)
            json_array_append_new(ids, json_integer(define(writer, TABLE_PROCESSES, id)));
    }
    return ids;
}

static int end_file(RecordingWriter *writer)
{
    const RunInfo *run = catalog_run(writer->catalog, 1);
    write_counters(writer);
    write_news(writer);
    json_t *end = json_pack("{sssI}", "type", "end", "pauses", (json_int_t)writer->pauses);
    if (run->real_ns >= 0) {
        set_unless_zero(end, "real_ns", run->real_ns);
        set_unless_zero(end, "user_ns", run->user_ns);
        set_unless_zero(end, "system_ns", run->system_ns);
        json_object_set_new(end, "outlived", list_outliving(writer));
    }
    write_record(writer, end);
    note_result(writer, gzclose(writer->file) == Z_OK);
    for (CatalogTable each = 0; each < TABLE_COUNT; each++)
        g_hash_table_unref(writer->ids[each]);
    return writer->failure;
}

int recording_writer_go_on(RecordingWriter *writer, int fd, int64_t start_ns)
{
    int failure = end_file(writer);
    writer->origin_ns = start_ns - start_ns % RECORDING_COUNTER_STEP_NS;
    begin_file(writer, fd);
    return failure;
}

int recording_writer_finish(RecordingWriter *writer)
{
    int failure = end_file(writer);
    g_clear_pointer(&writer->live, g_hash_table_unref);
    g_array_unref(writer->usages);
    g_hash_table_unref(writer->positions);
    g_free(writer);
    return failure;
}
