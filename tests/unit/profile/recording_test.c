#include "profile/recording/reader.h"
#include "profile/recording/writer.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_PER_PAUSE = 4
};

/* A stream of pauses in a form that can be compared. Threads are numbered from the run's first. */
typedef struct {
    uint32_t first_thread;
    uint64_t pauses;
    GString *events;   /* everything but the counters */
    GString *counters; /* of the pauses whose counters are stored exactly */
    GHashTable *sums;  /* every counter, by thread and step */
} Transcript;

static Transcript transcript_new(uint32_t first_thread)
{
    return (Transcript){first_thread, 0, g_string_new(NULL), g_string_new(NULL),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

static void transcript_clear(Transcript *transcript)
{
    g_string_free(transcript->events, true);
    g_string_free(transcript->counters, true);
    g_hash_table_unref(transcript->sums);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transcript, transcript_clear)

static void add_counter(Transcript *transcript, const Pause *pause, uint32_t thread,
                        const char *name, int64_t ns)
{
    int64_t step = (pause->time_ns - pause->weight_ns / 2) / RECORDING_COUNTER_STEP_NS;
    char *key = g_strdup_printf("%ld %u %s", step, thread, name);
    if (transcript->pauses <= RECORDING_EXACT_PAUSES)
        g_string_append_printf(transcript->counters, "%ld %s %ld\n", pause->time_ns, key, ns);
    size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(transcript->sums, key)) + ns;
    g_hash_table_insert(transcript->sums, key, GSIZE_TO_POINTER(sum));
}

static void transcribe(const Pause *pause, void *data)
{
    Transcript *transcript = data;
    uint32_t first = transcript->first_thread;
    transcript->pauses++;
    g_string_append_printf(transcript->events, "%ld %ld %u:", pause->time_ns, pause->weight_ns,
                           pause->missed);
    for (uint32_t i = 0; i < pause->change_count; i++) {
        const Change *change = &pause->changes[i];
        g_string_append_printf(transcript->events, " [%u %u %u %d %d]", change->thread - first,
                               change->sample, change->holder ? change->holder - first : 0,
                               change->link, change->ran);
    }
    for (uint32_t i = 0; i < pause->stop_count; i++)
        g_string_append_printf(transcript->events, " %u", pause->stops_us[i]);
    g_string_append_c(transcript->events, '\n');
    add_counter(transcript, pause, 0, "sampler", pause->sampler_cpu_ns);
    add_counter(transcript, pause, 0, "throttled", pause->throttled_ns);
    for (uint32_t i = 0; i < pause->usage_count; i++) {
        const Usage *usage = &pause->usages[i];
        add_counter(transcript, pause, usage->thread - first, "cpu", usage->cpu_ns);
        add_counter(transcript, pause, usage->thread - first, "queued", usage->queued_ns);
        add_counter(transcript, pause, usage->thread - first, "user", usage->user_ns);
        add_counter(transcript, pause, usage->thread - first, "system", usage->system_ns);
    }
}

static void ignore_run(uint32_t run, void *data)
{
    (void)run, (void)data;
}

typedef struct {
    GRand *random;
    Catalog *catalog;
} Maker;

static uint32_t below(const Maker *maker, uint32_t limit)
{
    return g_rand_int_range(maker->random, 0, (int32_t)limit);
}

static uint64_t any_bits(const Maker *maker)
{
    return (uint64_t)g_rand_int(maker->random) << 32 | g_rand_int(maker->random);
}

static const char *any_text(const Maker *maker)
{
    static const char *const pieces[] = {"",  "a",    "\"",   "\\", "\n",
                                         "é", "\x1b", "\xff", "😀",  "f<int>(&)"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t left = below(maker, 4); left; left--)
        g_string_append(text, pieces[below(maker, G_N_ELEMENTS(pieces))]);
    return catalog_string(maker->catalog, text->str);
}

static const char *maybe_text(const Maker *maker)
{
    return below(maker, 3) ? any_text(maker) : NULL;
}

static uint32_t any_id(const Maker *maker, CatalogTable table)
{
    return 1 + below(maker, catalog_count(maker->catalog, table));
}

static uint32_t maybe_id(const Maker *maker, CatalogTable table)
{
    return below(maker, 1 + catalog_count(maker->catalog, table));
}

static void grow_catalog(const Maker *maker)
{
    Catalog *catalog = maker->catalog;
    catalog_add_module(catalog, &(ModuleInfo){.name = any_text(maker),
                                              .path = maybe_text(maker),
                                              .build_id = maybe_text(maker),
                                              .wanted_debug_file = maybe_text(maker)});
    uint32_t frame = catalog_add_frame(catalog, &(Frame){.function = maybe_text(maker),
                                                         .file = maybe_text(maker),
                                                         .offset = any_bits(maker),
                                                         .entry = any_bits(maker),
                                                         .module = any_id(maker, TABLE_MODULES),
                                                         .line = (uint32_t)any_bits(maker),
                                                         .flags = below(maker, 8)});
    uint32_t parent = maybe_id(maker, TABLE_STACKS);
    uint32_t stack = catalog_add_stack(catalog, parent, frame);
    catalog_add_sample(catalog, &(Sample){.kind = kind_named(maybe_text(maker)),
                                          .object = maybe_text(maker),
                                          .call = maybe_text(maker),
                                          .wchan = maybe_text(maker),
                                          .stack = stack,
                                          .site = below(maker, 2) ? stack : parent,
                                          .wait_class = below(maker, CLASS_COUNT),
                                          .end = below(maker, STACK_END_COUNT),
                                          .flags = below(maker, 256),
                                          .state = "RSDTt"[below(maker, 5)]});
    catalog_add_note(catalog, any_text(maker), any_text(maker));
    catalog_add_process(catalog, &(ProcessInfo){.command = any_text(maker),
                                                .pid = (int)below(maker, G_MAXINT),
                                                .run = 1,
                                                .uid = (uint32_t)any_bits(maker)});
    catalog_add_thread(catalog, &(ThreadInfo){.name = any_text(maker),
                                              .started_ns = (int64_t)any_bits(maker) / 16,
                                              .process = any_id(maker, TABLE_PROCESSES),
                                              .tid = (int)below(maker, G_MAXINT)});
    catalog_rename_thread(catalog, any_id(maker, TABLE_THREADS), any_text(maker));
}

static void add_random_pause(const Maker *maker, int64_t *time_ns, RecordingWriter *writer,
                             Transcript *transcript)
{
    Change changes[MOST_PER_PAUSE];
    uint32_t stops[MOST_PER_PAUSE];
    for (int i = 0; i < MOST_PER_PAUSE; i++) {
        bool has_holder = below(maker, 2);
        changes[i] = (Change){.thread = any_id(maker, TABLE_THREADS),
                              .sample = maybe_id(maker, TABLE_SAMPLES),
                              .holder = has_holder ? any_id(maker, TABLE_THREADS) : 0,
                              .link = has_holder ? below(maker, LINK_COUNT) : LINK_NONE,
                              .ran = below(maker, 2)};
        stops[i] = (uint32_t)any_bits(maker);
    }
    Usage usage = {any_id(maker, TABLE_THREADS), below(maker, G_MAXINT), below(maker, G_MAXINT),
                   below(maker, G_MAXINT),       below(maker, G_MAXINT), below(maker, G_MAXINT)};
    int64_t weight_ns = 1 + below(maker, 40 * NS_PER_MS);
    *time_ns += weight_ns + (below(maker, 50) ? 0 : NS_PER_SECOND);
    Pause pause = {.time_ns = *time_ns,
                   .weight_ns = weight_ns,
                   .sampler_cpu_ns = below(maker, 3),
                   .throttled_ns = below(maker, 3),
                   .missed = below(maker, 3),
                   .changes = changes,
                   .usages = &usage,
                   .stops_us = stops,
                   .change_count = below(maker, MOST_PER_PAUSE + 1),
                   .usage_count = below(maker, 2),
                   .stop_count = below(maker, MOST_PER_PAUSE + 1)};
    recording_writer_add_pause(writer, &pause);
    transcribe(&pause, transcript);
}

/* Gives the file's descriptor. */
static int record(Catalog *catalog, guint32 seed, int pauses, Transcript *transcript)
{
    Maker maker = {g_rand_new_with_seed(seed), catalog};
    int fd = memfd_create("recording", 0);
    catalog_add_run(catalog, &(RunInfo){.command = any_text(&maker),
                                        .host = any_text(&maker),
                                        .freeze = any_text(&maker),
                                        .started_at = any_text(&maker),
                                        .interval_ns = 1 + below(&maker, G_MAXINT),
                                        .cpus = g_rand_double(maker.random),
                                        .pid = (int)below(&maker, G_MAXINT),
                                        .rank = (int)below(&maker, 3) - 1,
                                        .launched = below(&maker, 2),
                                        .eased = below(&maker, 2)});
    RecordingWriter *writer = recording_writer_new(fd, catalog, false);
    int64_t time_ns = 0;
    for (int i = 0; i < pauses; i++) {
        if (i == 0 || below(&maker, 10) == 0)
            grow_catalog(&maker);
        add_random_pause(&maker, &time_ns, writer, transcript);
        if (below(&maker, 10) == 0)
            cr_assert_eq(recording_writer_flush(writer), 0);
    }
    grow_catalog(&maker);
    if (below(&maker, 2))
        catalog_end_run(catalog, 1, time_ns, below(&maker, G_MAXINT), below(&maker, G_MAXINT));
    cr_assert_eq(recording_writer_finish(writer), 0);
    g_rand_free(maker.random);
    return fd;
}

static bool replay(int fd, Catalog *catalog, Transcript *transcript, GError **error)
{
    lseek(fd, 0, SEEK_SET);
    return recording_read(fd, "file", catalog,
                          &(RecordingListener){ignore_run, transcribe, .data = transcript}, error);
}

static void assert_same_sums(GHashTable *written, GHashTable *read)
{
    GHashTableIter each;
    void *key;
    void *sum;
    bool same = g_hash_table_size(written) == g_hash_table_size(read);
    for (g_hash_table_iter_init(&each, written); g_hash_table_iter_next(&each, &key, &sum);)
        same &= g_hash_table_lookup(read, key) == sum;
    cr_assert(same);
}

/* A run's entries follow those of the run that it is a copy of. */
static void assert_copied(const Catalog *catalog, const uint32_t *counts)
{
    const RunInfo *run = catalog_run(catalog, 1);
    const RunInfo *copy = catalog_run(catalog, 2);
    cr_assert(run->command == copy->command && run->host == copy->host &&
              run->freeze == copy->freeze && run->started_at == copy->started_at &&
              run->interval_ns == copy->interval_ns && run->cpus == copy->cpus &&
              run->pid == copy->pid && run->rank == copy->rank && run->launched == copy->launched &&
              run->eased == copy->eased && run->real_ns == copy->real_ns &&
              run->user_ns == copy->user_ns && run->system_ns == copy->system_ns);
    for (uint32_t id = 1; id <= counts[TABLE_THREADS]; id++) {
        const ThreadInfo *first = catalog_thread(catalog, id);
        const ThreadInfo *second = catalog_thread(catalog, id + counts[TABLE_THREADS]);
        const ProcessInfo *process = catalog_process(catalog, second->process);
        cr_assert(first->name == second->name && first->tid == second->tid &&
                  first->started_ns == second->started_ns &&
                  first->process + counts[TABLE_PROCESSES] == second->process &&
                  process->run == 2 && process->pid == catalog_process_of(catalog, id)->pid &&
                  process->command == catalog_process_of(catalog, id)->command);
    }
}

Test(recording, gives_back_what_was_written)
{
    for (guint32 seed = 1; seed <= 40; seed++) {
        g_autoptr(Catalog) catalog = catalog_new();
        g_auto(Transcript) written = transcript_new(0);
        int fd = record(catalog, seed, seed % 8 ? 50 : RECORDING_EXACT_PAUSES + 500, &written);
        uint32_t counts[TABLE_COUNT];
        for (CatalogTable table = 0; table < TABLE_COUNT; table++)
            counts[table] = catalog_count(catalog, table);

        /* Into the same catalog, where an entry that differs in any byte would be a new one. */
        g_autoptr(GError) error = NULL;
        g_auto(Transcript) read = transcript_new(counts[TABLE_THREADS]);
        cr_assert(replay(fd, catalog, &read, &error), "seed %u: %s", seed, error->message);
        for (CatalogTable table = 0; table < TABLE_COUNT; table++)
            cr_assert_eq(catalog_count(catalog, table),
                         counts[table] * (table < TABLE_PROCESSES ? 1 : 2), "seed %u", seed);
        assert_copied(catalog, counts);
        cr_assert_str_eq(read.events->str, written.events->str);
        cr_assert_str_eq(read.counters->str, written.counters->str);
        assert_same_sums(written.sums, read.sums);
        close(fd);
    }
}

Test(recording, cut_at_any_byte_gives_the_pauses_before_it_and_a_note)
{
    g_autoptr(Catalog) source = catalog_new();
    g_auto(Transcript) written = transcript_new(0);
    int fd = record(source, 1, 20, &written);
    uint64_t pauses = written.pauses;
    for (off_t size = lseek(fd, 0, SEEK_END); size-- > 0;) {
        g_autoptr(Catalog) catalog = catalog_new();
        g_autoptr(GError) error = NULL;
        g_auto(Transcript) read = transcript_new(0);
        cr_assert_eq(ftruncate(fd, size), 0);
        if (replay(fd, catalog, &read, &error))
            cr_assert_str_eq(catalog_note(catalog, catalog_count(catalog, TABLE_NOTES))->topic,
                             RECORDING_CUT_TOPIC);
        else
            cr_assert(!pauses && strstr(error->message, size ? "cut short" : "empty"), "%s",
                      error->message);
        cr_assert(g_str_has_prefix(written.events->str, read.events->str));
        cr_assert(read.pauses == pauses || read.pauses + 1 == pauses);
        pauses = read.pauses;
    }
    close(fd);
}
