#include "tests/unit/report/scene.h"

#include <criterion/criterion.h>
#include <malloc.h>

static char *render(Scene *scene, const char *view, const char *format, ReportOptions options)
{
    for (options.view = report_views; strcmp(options.view->name, view) != 0;)
        options.view++;
    for (options.format = report_formats; strcmp(options.format->name, format) != 0;)
        options.format++;
    Page page = {.text = g_string_new(NULL), .width = 80};
    report_write(&page, scene->profile, &options);
    return g_string_free(page.text, false);
}

static void expect_text(Scene *scene, const char *view, ReportOptions options, const char *pattern)
{
    g_autofree char *text = render(scene, view, "text", options);
    cr_expect(g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0), "no %s in\n%s", pattern,
              text);
}

static void hold(Scene *scene, uint32_t sample, int pauses)
{
    while (pauses--)
        scene_pause(scene, &sample, 1);
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

Test(profile, does_not_grow_with_the_duration)
{
    g_auto(Scene) scene = scene_new(2, false);
    uint32_t samples[] = {scene_sample(&scene, CLASS_RUNNING, "a"),
                          scene_sample(&scene, CLASS_LOCK, "b"),
                          scene_sample(&scene, CLASS_IO, "c"), scene_sample(&scene, CLASS_IO, "d")};
    size_t early_bytes = 0;
    for (int pause = 0; pause < 360000; pause++) {
        scene_pause(&scene, &samples[pause % 3], 2);
        early_bytes = pause == 349 ? heap_bytes() : early_bytes;
    }
    cr_expect_leq(heap_bytes(), early_bytes + 32768);
    profile_settle(scene.profile);
    cr_expect_eq(scene.profile->cells->len, 6);
    expect_text(&scene, "site", (ReportOptions){0}, "360,000 pauses in 3600 s");
}

Test(site_view, gives_no_count_of_objects_that_were_too_many_to_count)
{
    g_auto(Scene) scene = scene_new(1, false);
    Sample sample = *catalog_sample(scene.catalog, scene_sample(&scene, CLASS_LOCK, "wait"));
    sample.object = "gate";
    hold(&scene, catalog_add_sample(scene.catalog, &sample), 5);
    sample.object = MANY_OBJECTS;
    uint32_t others = catalog_add_sample(scene.catalog, &sample);
    hold(&scene, others, 2);
    expect_text(&scene, "site", (ReportOptions){0}, "kind gate and many more$");
    hold(&scene, others, 9);
    expect_text(&scene, "site", (ReportOptions){0}, "kind \\(many others\\)$");
}

Test(time_view, splits_a_wait_among_steps_and_marks_what_was_not_sampled)
{
    g_auto(Scene) scene = scene_new(1, true);
    uint32_t wait = scene_sample(&scene, CLASS_LOCK, "wait");
    hold(&scene, scene_sample(&scene, CLASS_RUNNING, "work"), 13);
    hold(&scene, wait, 7);
    scene.time_ns += 850 * NS_PER_MS;
    hold(&scene, wait, 5);
    expect_text(&scene, "time", (ReportOptions){0},
                "0.0 s +1.0 +- +- .* work\n +0.1 s +0.3 +- +0.7 .* wait\n"
                " +0.2 s +not sampled\n +1.0 s +- +- +1.0 ");
}

Test(time_view, widens_its_step_unless_one_is_given)
{
    g_auto(Scene) scene = scene_new(1, true);
    hold(&scene, scene_sample(&scene, CLASS_RUNNING, "work"), 6000);
    expect_text(&scene, "time", (ReportOptions){0}, "per 2.0 s.*\n.*widened");
    expect_text(&scene, "time", (ReportOptions){.step_ns = 100 * NS_PER_MS}, "59.9 s .*\n.*100 ms");
}

Test(tree_view, shows_the_branches_below_a_very_deep_trunk)
{
    g_auto(Scene) scene = scene_new(1, false);
    g_autoptr(GString) trunk = g_string_new("main;");
    for (int depth = 0; depth < 4000; depth++)
        g_string_append(trunk, "descend;");
    g_autofree char *left = g_strconcat(trunk->str, "left", NULL);
    g_autofree char *right = g_strconcat(trunk->str, "right", NULL);
    hold(&scene, scene_sample(&scene, CLASS_RUNNING, left), 25);
    hold(&scene, scene_sample(&scene, CLASS_LOCK, right), 75);
    expect_text(&scene, "tree", (ReportOptions){0},
                "100% .* … → descend.*\n +75% .* 75% +· right +lock\n +25% .* · left +running\n");
    expect_text(&scene, "line", (ReportOptions){0}, "100% .*always there +descend");
    g_autofree char *json = render(&scene, "tree", "json", (ReportOptions){0});
    json_auto_t *root = json_loads(json, 0, NULL);
    cr_expect_eq(json_array_size(json_object_get(root, "tree")), 4003);
}

Test(thread_view, tells_unnamed_pools_apart_below_a_shared_wrapper)
{
    g_auto(Scene) scene = scene_new(4, false);
    uint32_t work = scene_sample(&scene, CLASS_RUNNING, "spawn;serve;job;compute");
    uint32_t disk = scene_sample(&scene, CLASS_IO, "spawn;serve;job;store");
    uint32_t next = scene_sample(&scene, CLASS_SYNC, "spawn;serve;next_job");
    uint32_t timer = scene_sample(&scene, CLASS_SLEEP, "spawn;housekeep;nap");
    for (int pause = 0; pause < 1000; pause++) {
        uint32_t busy = pause % 10 == 0 ? work : pause % 10 < 4 ? disk : next;
        scene_pause(&scene, (uint32_t[]){busy, busy, next, timer}, 4);
    }
    expect_text(&scene, "thread", (ReportOptions){0}, "^  3 × serve +11.0 +30.0 +2.00 +6.00 ");
    expect_text(&scene, "thread", (ReportOptions){0}, "^  housekeep +11.0 +10.0 ");
    expect_text(&scene, "thread", (ReportOptions){0},
                "3 × serve: 16 threads = 4 CPUs × \\(1 \\+ 6.00 s wait / 2.00 s service\\)\n"
                " +left out: 22.0 s waiting for a job at next_job");
}

Test(listing, keeps_to_one_screen_however_many_sites_there_are)
{
    g_auto(Scene) scene = scene_new(1, false);
    for (int site = 0; site < 60; site++) {
        g_autofree char *calls = g_strdup_printf("main;run;%0100d", site);
        hold(&scene, scene_sample(&scene, site % CLASS_SYNC, calls), 100 - site);
    }
    for (const View *view = report_views; view->name; view++) {
        g_autofree char *text = render(&scene, view->name, "text", (ReportOptions){0});
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        cr_expect_leq(g_strv_length(lines), 32, "%s", text);
        for (char **line = lines; *line; line++)
            cr_expect_leq(text_width(*line), 80, "%s", *line);
    }
}

static void add_changes(Scene *scene, Change *changes, uint32_t count)
{
    scene->time_ns += INTERVAL_NS;
    profile_add_pause(scene->profile, &(Pause){.time_ns = scene->time_ns,
                                               .weight_ns = INTERVAL_NS,
                                               .changes = changes,
                                               .change_count = count});
}

Test(listing, folds_a_timer_thread_but_not_a_retry_within_a_job)
{
    g_auto(Scene) scene = scene_new(3, false);
    uint32_t samples[] = {scene_sample(&scene, CLASS_RUNNING, "main;work"),
                          scene_sample(&scene, CLASS_SLEEP, "timer"),
                          scene_sample(&scene, CLASS_SLEEP, "serve;retry")};
    for (int pause = 0; pause < 200; pause++)
        scene_pause(&scene, samples, pause % 20 ? 1 : 3);
    expect_text(&scene, "site", (ReportOptions){0}, "^  . +50% .* retry");
    expect_text(&scene, "site", (ReportOptions){0}, "did not run.*\n +1 × app .* timer");
}

Test(profile, does_not_grow_with_the_pairs_of_waiter_and_holder)
{
    enum {
        THREADS = 50
    };
    g_auto(Scene) scene = scene_new(THREADS, false);
    uint32_t wait = scene_sample(&scene, CLASS_LOCK, "wait");
    uint32_t store = scene_sample(&scene, CLASS_IO, "store");
    for (uint32_t holder = 1; holder <= THREADS; holder++) {
        Change changes[THREADS];
        for (uint32_t id = 1; id <= THREADS; id++)
            changes[id - 1] =
                (Change){.thread = id, .sample = wait, .link = LINK_THREAD, .holder = holder};
        changes[holder - 1] = (Change){.thread = holder, .sample = store};
        add_changes(&scene, changes, THREADS);
    }
    profile_settle(scene.profile);
    cr_expect_eq(scene.profile->holdings->len, THREADS);
    expect_text(&scene, "site", (ReportOptions){0},
                "its holder was at store.*100% of the time\n +2 ");
}

Test(thread_view, warns_that_a_sync_wait_within_jobs_may_be_a_lock)
{
    g_auto(Scene) scene = scene_new(2, false);
    uint32_t work = scene_sample(&scene, CLASS_RUNNING, "serve;job;compute");
    uint32_t row = scene_sample(&scene, CLASS_SYNC, "serve;job;await_row");
    uint32_t next = scene_sample(&scene, CLASS_SYNC, "serve;next_job");
    for (int pause = 0; pause < 100; pause++) {
        uint32_t now = pause % 10 == 0 ? work : pause % 10 == 1 ? next : row;
        scene_pause(&scene, (uint32_t[]){now, now}, 2);
    }
    expect_text(&scene, "thread", (ReportOptions){0}, "jobs mostly wait for other threads");
}

Test(stack_view, leaves_out_a_stack_that_would_overrun_the_screen)
{
    g_auto(Scene) scene = scene_new(1, false);
    hold(&scene, scene_sample(&scene, CLASS_RUNNING, "main;work"), 75);
    hold(&scene, scene_sample(&scene, CLASS_LOCK, "a;b;c;d;e;f;g;h;i;j;k;l;m;n;o;p;q;r;s;t"), 25);
    expect_text(&scene, "stack", (ReportOptions){0}, "25% in 1 more stack");
    expect_text(&scene, "stack", (ReportOptions){.top = 2}, "^  2  25% ");
}

static char *render_endless_wait(Kind kind, const View *view)
{
    g_auto(Scene) scene = scene_new(1, false);
    Sample sample = *catalog_sample(scene.catalog, scene_sample(&scene, CLASS_LOCK, "wait"));
    sample.kind = kind;
    sample.object = "the address space";
    Change change = {1, catalog_add_sample(scene.catalog, &sample), .link = LINK_UNKNOWN};
    for (int i = 1; i <= 20; i++)
        profile_add_pause(scene.profile, &(Pause){i * INTERVAL_NS, INTERVAL_NS, .changes = &change,
                                                  .change_count = i == 1});
    Page page = {.text = g_string_new(NULL), .width = 200};
    report_write(&page, scene.profile, &(ReportOptions){.view = view, .format = report_formats});
    return g_string_free(page.text, false);
}

Test(notes, do_not_ask_a_dump_for_more_pauses)
{
    g_autofree char *listing = render_endless_wait(KIND_MUTEX, report_views);
    g_autofree char *dump = render_endless_wait(KIND_MUTEX, &report_dump_view);
    cr_expect(strstr(listing, "Only 20 pauses") && !strstr(dump, "Only"), "%s%s", listing, dump);
}

Test(notes, suspect_no_deadlock_on_the_address_space)
{
    const View *views[] = {report_views, &report_dump_view};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_autofree char *mutex = render_endless_wait(KIND_MUTEX, views[i]);
        g_autofree char *memory = render_endless_wait(KIND_MEMORY, views[i]);
        cr_expect(strstr(mutex, "cannot be ruled out"), "%s", mutex);
        cr_expect_not(strstr(memory, "deadlock"), "%s", memory);
        cr_expect(strstr(memory, " the address space") && !strstr(memory, "memory"), "%s", memory);
    }
}

Test(threads, a_name_that_is_shown_selects)
{
    g_auto(Scene) scene = scene_new(4, false);
    uint32_t samples[] = {
        scene_sample(&scene, CLASS_JOIN, "main"), scene_sample(&scene, CLASS_RUNNING, "hog"),
        scene_sample(&scene, CLASS_IO, "io"), scene_sample(&scene, CLASS_IO, "io")};
    for (int pause = 0; pause < 20; pause++)
        scene_pause(&scene, samples, 4);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_ptr_array_add(names, g_regex_new("io", 0, 0, NULL));
    expect_text(&scene, "thread", (ReportOptions){0}, "^  2 × io ");
    expect_text(&scene, "thread", (ReportOptions){.filter.thread_names = names},
                "2 threads(?s:.*)^  2 × io ");
}

Test(sites, a_language_has_a_row_for_each_line_that_runs)
{
    g_auto(Scene) scene = scene_new(1, false);
    for (uint32_t line = 2; line <= 3; line++) {
        Frame frame = {"load", "a.py", "python", .module = scene.module, .line = line};
        Sample sample = {.kind = KIND_CPU, .wait_class = CLASS_RUNNING, .state = 'R'};
        sample.site = sample.stack =
            catalog_add_stack(scene.catalog, 0, catalog_add_frame(scene.catalog, &frame));
        hold(&scene, catalog_add_sample(scene.catalog, &sample), line == 2 ? 75 : 25);
    }
    expect_text(&scene, "site", (ReportOptions){0}, "0.8 of 1.0 s(?s:.*)^  1  75%.* a.py:2");
}
