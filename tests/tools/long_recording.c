/* Writes the recording of a made-up server: 1,000 threads, of which 10 are somewhere else at each
 * pause, among 2,000 stacks that are 30 frames deep. Usage: long_recording PAUSES [launch] > FILE
 */
#include "profile/recording/writer.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 1000,
    ACTIVE = 10,
    STACKS = 2000,
    DEPTH = 30,
    FUNCTIONS = 500
};
#define INTERVAL_NS (10 * NS_PER_MS)

static uint32_t below(int32_t limit)
{
    return g_random_int_range(0, limit);
}

/* Stacks share their outer frames, as real ones do. */
static uint32_t add_stack(Catalog *catalog, uint32_t module)
{
    uint32_t stack = 0;
    for (uint32_t depth = 0; depth < DEPTH; depth++) {
        uint32_t number = depth < DEPTH / 2 ? depth : below(FUNCTIONS);
        g_autofree char *function = g_strdup_printf("server::Handler::step_%u(Request&)", number);
        Frame frame = {.function = function,
                       .file = "/src/server/handler.cpp",
                       .module = module,
                       .line = 10 * number + 1 + (depth < DEPTH / 2 ? 0 : below(4))};
        stack = catalog_add_stack(catalog, stack, catalog_add_frame(catalog, &frame));
    }
    return stack;
}

static void fill_catalog(Catalog *catalog, bool launched)
{
    const Sample kinds[] = {
        {.wait_class = CLASS_SYNC, .kind = kind_named("condvar"), .state = 'S', .object = "jobs"},
        {.wait_class = CLASS_RUNNING, .kind = KIND_CPU, .state = 'R'},
        {.wait_class = CLASS_IO, .kind = KIND_DISK, .state = 'D', .object = "/data/log"},
        {.wait_class = CLASS_RUNNING, .kind = KIND_CPU, .state = 'R'},
        {.wait_class = CLASS_LOCK, .kind = KIND_MUTEX, .state = 'S', .object = "table_mu"},
    };
    catalog_add_run(catalog, &(RunInfo){.command = "server",
                                        .host = "host",
                                        .freeze = "running",
                                        .started_at = "2026-01-01T00:00:00Z",
                                        .interval_ns = INTERVAL_NS,
                                        .cpus = 16,
                                        .launched = launched,
                                        .pid = 1,
                                        .rank = -1});
    uint32_t module = catalog_add_module(catalog, &(ModuleInfo){.name = "server"});
    for (int i = 0; i <= STACKS; i++) {
        Sample sample = kinds[i ? 1 + i % (G_N_ELEMENTS(kinds) - 1) : 0];
        sample.stack = sample.site = add_stack(catalog, module);
        catalog_add_sample(catalog, &sample);
    }
    catalog_add_process(catalog, &(ProcessInfo){.command = "server", .pid = 1, .run = 1});
    for (int tid = 1; tid <= THREADS; tid++)
        catalog_add_thread(catalog, &(ThreadInfo){.name = tid <= ACTIVE ? "worker" : "pool",
                                                  .started_ns = -NS_PER_SECOND,
                                                  .process = 1,
                                                  .tid = tid});
}

static void add_pause(RecordingWriter *writer, const Catalog *catalog, int64_t number)
{
    static Change changes[THREADS];
    Usage usages[ACTIVE];
    uint32_t stops[ACTIVE];
    Pause pause = {.time_ns = (number + 1) * INTERVAL_NS,
                   .weight_ns = INTERVAL_NS,
                   .sampler_cpu_ns = below(500000),
                   .changes = changes,
                   .usages = usages,
                   .stops_us = stops,
                   .change_count = number ? ACTIVE : THREADS,
                   .usage_count = ACTIVE};
    for (uint32_t i = ACTIVE; i < pause.change_count; i++)
        changes[i] = (Change){.thread = i + 1, .sample = 1, .ran = true};
    for (uint32_t i = 0; i < ACTIVE; i++) {
        changes[i] = (Change){.thread = i + 1, .sample = 2 + below(STACKS), .ran = true};
        WaitClass wait_class = catalog_sample(catalog, changes[i].sample)->wait_class;
        if (wait_class == CLASS_RUNNING)
            stops[pause.stop_count++] = 30 + below(200);
        if (wait_class == CLASS_LOCK && i) {
            changes[i].link = LINK_THREAD;
            changes[i].holder = 1;
        }
        usages[i] = (Usage){i + 1,
                            below(INTERVAL_NS),
                            below(NS_PER_MS),
                            below(2) * INTERVAL_NS,
                            below(2) * INTERVAL_NS,
                            .faults = 0};
    }
    recording_writer_add_pause(writer, &pause);
}

int main(int argc, char **argv)
{
    g_autoptr(Catalog) catalog = catalog_new();
    g_random_set_seed(1);
    fill_catalog(catalog, argc > 2);
    RecordingWriter *writer = recording_writer_new(STDOUT_FILENO, catalog, false);
    long pauses = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long number = 0; number < pauses; number++) {
        add_pause(writer, catalog, number);
        if (number % 50 == 0)
            recording_writer_flush(writer);
    }
    return recording_writer_finish(writer) != 0;
}
