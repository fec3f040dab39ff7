/* Every thread at the latest pause, with equal stacks shown once. */
#include "profile/key.h"
#include "report/text/deadlocks.h"
#include "report/text/frames.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/views/writers.h"

static const char unknown_holders[] =
    "Some locks' holders are unknown, so a deadlock among them cannot be ruled out.";

/* Of Change: the selected threads that are still there, by id. */
static GPtrArray *select_threads(const Report *report)
{
    g_autoptr(GArray) sums = pools_sum_threads(report->selection);
    GPtrArray *selected = g_ptr_array_new();
    FOR_EACH_VALUE (const ThreadSum, sum, sums) {
        if (sum->samples && profile_now(report->profile, sum->thread)->sample)
            g_ptr_array_add(selected, (void *)profile_now(report->profile, sum->thread));
    }
    return selected;
}

static bool has_unknown_holders(const Catalog *catalog, const GPtrArray *threads)
{
    FOR_EACH (const Change, thread, threads) {
        const Sample *sample = catalog_sample(catalog, thread->sample);
        if ((thread->link == LINK_UNKNOWN || thread->link == LINK_OUTSIDE) &&
            sample->wait_class == CLASS_LOCK && !kind_has(sample->kind, KIND_NEVER_DEADLOCKS))
            return true;
    }
    return false;
}

/* NULL if there is nothing to add to the object. */
static char *describe_holder(const Profile *profile, const Change *thread)
{
    const int site_width = 60;
    const Catalog *catalog = profile->catalog;
    const Sample *sample = catalog_sample(catalog, thread->sample);
    const ThreadInfo *holder = catalog_thread(catalog, thread->holder);
    uint32_t held_in = profile_now(profile, thread->holder)->sample;
    const Sample *doing = catalog_sample(catalog, held_in);
    const char *relation = sample->wait_class == CLASS_LOCK ? "held by" : "its other end is";
    if (sample->wait_class == CLASS_JOIN)
        return NULL;
    if (!held_in)
        return g_strdup(name_unknown_holder(thread->link, sample));
    if (thread->link == LINK_PROCESS) {
        const ProcessInfo *process = catalog_process(catalog, holder->process);
        return g_strdup_printf("%s some thread of %s (pid %d)", relation, process->command,
                               process->pid);
    }
    g_autofree char *where = name_site(catalog, doing, site_width);
    return g_strdup_printf("%s %s (%d), %s at %s", relation, holder->name, holder->tid,
                           name_activity(doing->wait_class), where);
}

static const ThreadInfo *info_at(const Catalog *catalog, const GPtrArray *threads, guint index)
{
    return catalog_thread(catalog, ((const Change *)threads->pdata[index])->thread);
}

static const Sample *sample_of(const Catalog *catalog, const GPtrArray *threads)
{
    return catalog_sample(catalog, ((const Change *)threads->pdata[0])->sample);
}

/* In a large group, the numbers in a pool's names are dropped. */
static const char *name_at(const Catalog *catalog, const GPtrArray *threads, guint index)
{
    const guint most_named = 8;
    const char *name = info_at(catalog, threads, index)->name;
    return threads->len > most_named ? symbol_of_pool(name) : name;
}

/* Of threads, or else of tasks. */
static guint64 count_heads(const Catalog *catalog, const GPtrArray *threads, bool are_tasks)
{
    guint64 count = 0;
    for (guint i = 0; i < threads->len; i++)
        count +=
            are_tasks ? info_at(catalog, threads, i)->tasks : !info_at(catalog, threads, i)->tasks;
    return count;
}

static char *name_count(const Catalog *catalog, const GPtrArray *threads)
{
    return name_headcount(count_heads(catalog, threads, false),
                          count_heads(catalog, threads, true));
}

/* "worker (12, 14-20), main (11)". A seat's id means nothing to the reader. */
static char *list_threads(const Catalog *catalog, const GPtrArray *threads)
{
    if (info_at(catalog, threads, 0)->tasks) {
        guint64 count = count_heads(catalog, threads, true);
        const char *group = info_at(catalog, threads, 0)->name;
        return count > 1 ? g_strdup_printf("%s × %s", text_count(count).text, group)
                         : g_strdup(group);
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < threads->len; i++) {
        const char *name = name_at(catalog, threads, i);
        int first = info_at(catalog, threads, i)->tid;
        if (i && name == name_at(catalog, threads, i - 1))
            g_string_append_printf(text, ", %d", first);
        else
            g_string_append_printf(text, "%s%s (%d", i ? "), " : "", name, first);
        int last = first;
        while (i + 1 < threads->len && name == name_at(catalog, threads, i + 1) &&
               info_at(catalog, threads, i + 1)->tid == last + 1)
            last = info_at(catalog, threads, ++i)->tid;
        if (last > first)
            g_string_append_printf(text, "-%d", last);
    }
    return g_string_free(g_string_append_c(text, ')'), false);
}

/* Of threads that wait for the same thing. */
static void write_wait(Page *page, const Report *report, const GPtrArray *threads)
{
    const Sample *sample = sample_of(report->catalog, threads);
    g_autofree char *names = list_threads(report->catalog, threads);
    g_autofree char *object = name_object(report->catalog, sample);
    g_autofree char *holder = describe_holder(report->profile, threads->pdata[0]);
    g_autofree char *text = g_strconcat(names, *object ? ": " : "", object,
                                        sample->wchan ? " [" : NULL, sample->wchan, "]", NULL);
    page_paragraph_at(page, 2, STYLE_PLAIN, "%s", text);
    if (holder)
        page_paragraph_at(page, 4, STYLE_PLAIN, "%s", holder);
}

/* Threads, as Change, that have a key in common. */
typedef struct {
    GroupKey key;
    GPtrArray *threads;
} Alike;

DEFINE_KEY(alike, Alike, key)

static GroupKey stack_key(const Catalog *catalog, const Change *thread)
{
    return group_key_stack(catalog_sample(catalog, thread->sample));
}

static GroupKey wait_key(G_GNUC_UNUSED const Catalog *catalog, const Change *thread)
{
    return (GroupKey){.number = thread->sample, .variant = thread->holder};
}

/* Of GPtrArray, of Change. */
static GPtrArray *group_threads(const Catalog *catalog, const GPtrArray *threads,
                                GroupKey (*key_of)(const Catalog *, const Change *))
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(alike_hash, alike_equal, g_free, NULL);
    FOR_EACH (Change, thread, threads) {
        Alike *alike = key_intern(by_key, &(Alike){key_of(catalog, thread), NULL}, sizeof *alike);
        if (!alike->threads)
            g_ptr_array_add(groups, alike->threads = g_ptr_array_new());
        g_ptr_array_add(alike->threads, thread);
    }
    return groups;
}

static void write_group(Page *page, const Report *report, const GPtrArray *threads)
{
    const Sample *sample = sample_of(report->catalog, threads);
    g_autofree char *state = name_state(sample, sample->state);
    g_autofree char *count = name_count(report->catalog, threads);
    page_add(page, STYLE_BOLD, "%s  ", count);
    page_add_class(page, sample->wait_class, state);
    page_end_line(page);

    g_autoptr(GPtrArray) waits = group_threads(report->catalog, threads, wait_key);
    FOR_EACH (const GPtrArray, wait, waits)
        write_wait(page, report, wait);
    /* A dump is searched and pasted into reports, so a long name is better than a cut one. */
    Page wide = *page;
    wide.width = G_MAXINT16;
    frames_write(&wide, report->catalog, sample);
    page_end_line(page);
}

/* What is most likely to matter comes first: by class, and then the largest group. */
static int compare_groups(const void *a, const void *b, void *catalog)
{
    const GPtrArray *first = *(GPtrArray *const *)a;
    const GPtrArray *second = *(GPtrArray *const *)b;
    WaitClass one = sample_of(catalog, first)->wait_class;
    WaitClass other = sample_of(catalog, second)->wait_class;
    if (one == other)
        return COMPARE(count_heads(catalog, second, true) ?: second->len,
                       count_heads(catalog, first, true) ?: first->len);
    return COMPARE(one != CLASS_LOCK, other != CLASS_LOCK) ?: COMPARE(one, other);
}

void dump_write_text(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) threads = select_threads(report);
    g_autoptr(GPtrArray) groups = group_threads(report->catalog, threads, stack_key);
    g_ptr_array_sort_with_data(groups, compare_groups, (void *)report->catalog);
    g_autofree char *title = name_report(report);
    g_autofree char *count = name_count(report->catalog, threads);
    page_add(page, STYLE_BOLD, "%s", title);
    page_line(page, STYLE_PLAIN, "   %s, %s", count,
              text_amount(groups->len, "distinct stack").text);
    page_end_line(page);
    if (!report->options->adds_dump)
        deadlocks_write_text(page, report->profile);
    FOR_EACH (const GPtrArray, group, groups)
        write_group(page, report, group);
    if (has_unknown_holders(report->catalog, threads))
        page_warn(page, "%s", unknown_holders);
}

void dump_add_json(json_t *root, const Report *report)
{
    const Catalog *catalog = report->catalog;
    g_autoptr(GPtrArray) threads = select_threads(report);
    json_t *all = json_array();
    FOR_EACH (const Change, thread, threads) {
        const Sample *sample = catalog_sample(catalog, thread->sample);
        json_t *holder = thread->holder ? json_of_thread(catalog, thread->holder) : json_null();
        if (thread->link == LINK_PROCESS)
            json_add(holder, "{snsn}", "tid", "name");
        json_append_packed(all, json_of_thread(catalog, thread->thread),
                           json_of_sample(catalog, sample),
                           json_pack("{ss#soss}", "state", &sample->state, 1, "holder", holder,
                                     "holder_status", link_names[thread->link]),
                           json_of_frames(catalog, sample));
    }
    json_object_set_new(root, "dump", all);
    if (has_unknown_holders(catalog, threads))
        json_append(json_object_get(root, "notes"), "{ssss}", "topic", "holders", "text",
                    unknown_holders);
}
