/* A made-up process, for tests that feed pauses to a profile. */
#pragma once

#include "report/formats/formats.h"
#include "report/text/text.h"
#include "report/views/views.h"

#define INTERVAL_NS (10 * NS_PER_MS)

typedef struct {
    Catalog *catalog;
    Profile *profile;
    uint32_t module;
    int64_t time_ns;
} Scene;

static inline Scene scene_new(uint32_t threads, bool timeline)
{
    Catalog *catalog = catalog_new();
    RunInfo run = {.command = "app", .interval_ns = INTERVAL_NS, .cpus = 4, .pid = 1, .rank = -1};
    ProcessInfo process = {"app", .pid = 1, .run = catalog_add_run(catalog, &run)};
    ThreadInfo thread = {"app", -NS_PER_SECOND, catalog_add_process(catalog, &process), 0, 0};
    while (thread.tid++ < (int)threads)
        catalog_add_thread(catalog, &thread);
    return (Scene){catalog, profile_new(catalog, &(ProfileOptions){.timeline = timeline}),
                   catalog_add_module(catalog, &(ModuleInfo){.name = "app"}), 0};
}

static inline void scene_clear(Scene *scene)
{
    profile_free(scene->profile);
    catalog_free(scene->catalog);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* `calls` are function names between semicolons, outermost first. */
static inline uint32_t scene_sample(Scene *scene, WaitClass wait_class, const char *calls)
{
    g_auto(GStrv) functions = g_strsplit(calls, ";", -1);
    Sample sample = {.kind = kind_named("kind"), .wait_class = wait_class, .state = 'S'};
    for (char **function = functions; *function; function++) {
        Frame frame = {.function = *function, .module = scene->module};
        sample.site = sample.stack = catalog_add_stack(scene->catalog, sample.stack,
                                                       catalog_add_frame(scene->catalog, &frame));
    }
    return catalog_add_sample(scene->catalog, &sample);
}

/* Thread i + 1 has run, and is now in samples[i]. */
static inline void scene_pause(Scene *scene, const uint32_t *samples, uint32_t count)
{
    g_autofree Change *changes = g_new(Change, count);
    for (uint32_t i = 0; i < count; i++)
        changes[i] = (Change){.thread = i + 1, .sample = samples[i], .ran = true};
    scene->time_ns += INTERVAL_NS;
    profile_add_pause(scene->profile, &(Pause){.time_ns = scene->time_ns,
                                               .weight_ns = INTERVAL_NS,
                                               .changes = changes,
                                               .change_count = count});
}
