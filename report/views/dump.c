/* Every thread at the latest pause, with equal stacks shown once. */
#include "profile/key.h"
#include "report/text/frames.h"
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/sections.h"
#include "report/views/writers.h"

static const char unknown_holders[] =
    "Some locks' holders are unknown, so a deadlock among them cannot be ruled out.";

/* The selected threads, as Change. */
static GPtrArray *select_threads(const Report *report, const GArray *current)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < report->selection->entries->len; i++)
        g_hash_table_add(ids,
                         GUINT_TO_POINTER(selection_entry(report->selection, i)->cell->thread));
    GPtrArray *selected = g_ptr_array_new();
    for (guint i = 0; i < current->len; i++) {
        const Change *thread = &g_array_index(current, Change, i);
        if (g_hash_table_contains(ids, GUINT_TO_POINTER(thread->thread)))
            g_ptr_array_add(selected, (void *)thread);
    }
    return selected;
}

static bool has_unknown_holders(const Catalog *catalog, const GPtrArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        const Change *thread = threads->pdata[i];
        if ((thread->link == LINK_UNKNOWN || thread->link == LINK_OUTSIDE) &&
            !kind_info(catalog_sample(catalog, thread->sample)->kind)->never_deadlocks)
            return true;
    }
    return false;
}

static const Sample *find_sample(const Catalog *catalog, const GArray *current, uint32_t thread)
{
    for (guint i = 0; i < current->len; i++) {
        if (g_array_index(current, Change, i).thread == thread)
            return catalog_sample(catalog, g_array_index(current, Change, i).sample);
    }
    return NULL;
}

/* NULL if there is nothing to add to the object. */
static char *describe_holder(const Catalog *catalog, const GArray *current, const Change *thread)
{
    enum {
        SITE_WIDTH = 60
    };
    const Sample *sample = catalog_sample(catalog, thread->sample);
    const ThreadInfo *holder = catalog_thread(catalog, thread->holder);
    const Sample *doing = thread->holder ? find_sample(catalog, current, thread->holder) : NULL;
    const char *relation = sample->wait_class == CLASS_LOCK ? "held by" : "its other end is";
    if (sample->wait_class == CLASS_JOIN)
        return NULL;
    if (!doing)
        return g_strdup(name_unknown_holder(thread->link, sample));
    if (thread->link == LINK_PROCESS) {
        const ProcessInfo *process = catalog_process(catalog, holder->process);
        return g_strdup_printf("%s some thread of %s (pid %d)", relation, process->command,
                               process->pid);
    }
    g_autofree char *where = name_site(catalog, doing, SITE_WIDTH);
    return g_strdup_printf("%s %s (%d), %s at %s", relation, holder->name, holder->tid,
                           name_activity(doing->wait_class), where);
}

static const ThreadInfo *info_at(const Catalog *catalog, const GPtrArray *threads, guint index)
{
    return catalog_thread(catalog, ((const Change *)threads->pdata[index])->thread);
}

/* In a large group, the numbers in a pool's names are dropped. */
static char *name_at(const Catalog *catalog, const GPtrArray *threads, guint index)
{
    enum {
        MOST_NAMED = 8
    };
    const char *name = info_at(catalog, threads, index)->name;
    return threads->len > MOST_NAMED ? symbol_of_pool(name) : g_strdup(name);
}

/* "worker (12, 14-20), main (11)" */
static char *list_threads(const Catalog *catalog, const GPtrArray *threads)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < threads->len; i++)
        g_ptr_array_add(names, name_at(catalog, threads, i));
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < threads->len; i++) {
        const char *name = names->pdata[i];
        int first = info_at(catalog, threads, i)->tid;
        if (i && g_str_equal(name, names->pdata[i - 1]))
            g_string_append_printf(text, ", %d", first);
        else
            g_string_append_printf(text, "%s%s (%d", i ? "), " : "", name, first);
        int last = first;
        for (; i + 1 < threads->len && g_str_equal(name, names->pdata[i + 1]) &&
               info_at(catalog, threads, i + 1)->tid == last + 1;
             i++)
            last++;
        if (last > first)
            g_string_append_printf(text, "-%d", last);
    }
    return g_string_free(g_string_append_c(text, ')'), false);
}

/* Of threads that wait for the same thing. */
static void write_wait(Page *page, const Catalog *catalog, const GArray *current,
                       const GPtrArray *threads)
{
    const Change *first = threads->pdata[0];
    const Sample *sample = catalog_sample(catalog, first->sample);
    g_autofree char *names = list_threads(catalog, threads);
    g_autofree char *object = name_object(sample);
    g_autofree char *holder = describe_holder(catalog, current, first);
    g_autofree char *text = g_strconcat(names, *object ? ": " : "", object,
                                        sample->wchan ? " [" : NULL, sample->wchan, "]", NULL);
    page_pad(page, 2);
    page_paragraph(page, STYLE_PLAIN, text);
    if (holder) {
        page_pad(page, 4);
        page_paragraph(page, STYLE_PLAIN, holder);
    }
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
    for (guint i = 0; i < threads->len; i++) {
        Change *thread = threads->pdata[i];
        Alike *alike = key_intern(by_key, &(Alike){key_of(catalog, thread), NULL}, sizeof *alike);
        if (!alike->threads)
            g_ptr_array_add(groups, alike->threads = g_ptr_array_new());
        g_ptr_array_add(alike->threads, thread);
    }
    return groups;
}

static void write_group(Page *page, const Catalog *catalog, const GArray *current,
                        const GPtrArray *threads)
{
    const Sample *sample = catalog_sample(catalog, ((const Change *)threads->pdata[0])->sample);
    g_autofree char *state = name_state(sample, sample->state);
    page_add(page, STYLE_BOLD, "%s thread%s  ", text_count(threads->len).text,
             text_plural(threads->len));
    page_add_class(page, sample->wait_class, state);
    page_end_line(page);

    g_autoptr(GPtrArray) waits = group_threads(catalog, threads, wait_key);
    for (guint i = 0; i < waits->len; i++)
        write_wait(page, catalog, current, waits->pdata[i]);
    /* A dump is searched and pasted into reports, so a long name is better than a cut one. */
    Page wide = *page;
    wide.width = G_MAXINT16;
    frames_write(&wide, catalog, sample);
    page_end_line(page);
}

/* What is most likely to matter comes first: by class, and then the largest group. */
static int compare_groups(const void *a, const void *b, void *catalog)
{
    const GPtrArray *groups[] = {*(GPtrArray *const *)a, *(GPtrArray *const *)b};
    int order[2];
    for (int i = 0; i < 2; i++) {
        const Sample *sample =
            catalog_sample(catalog, ((const Change *)groups[i]->pdata[0])->sample);
        order[i] = sample->wait_class == CLASS_LOCK ? -1 : sample->wait_class;
    }
    return order[0] != order[1] ? order[0] - order[1] : (int)groups[1]->len - (int)groups[0]->len;
}

void dump_write_text(Page *page, const Report *report)
{
    g_autoptr(GArray) current = profile_current(report->profile);
    g_autoptr(GPtrArray) threads = select_threads(report, current);
    g_autoptr(GPtrArray) groups = group_threads(report->catalog, threads, stack_key);
    g_ptr_array_sort_with_data(groups, compare_groups, (void *)report->catalog);
    g_autofree char *title = name_report(report);
    page_add(page, STYLE_BOLD, "%s", title);
    page_line(page, STYLE_PLAIN, "   %s thread%s, %s distinct stack%s",
              text_count(threads->len).text, text_plural(threads->len),
              text_count(groups->len).text, text_plural(groups->len));
    page_end_line(page);
    deadlocks_write_text(page, report->profile);
    for (guint i = 0; i < groups->len; i++)
        write_group(page, report->catalog, current, groups->pdata[i]);
    if (has_unknown_holders(report->catalog, threads)) {
        page_add(page, STYLE_BOLD, "  ! ");
        page_paragraph(page, STYLE_PLAIN, unknown_holders);
    }
}

void dump_add_json(json_t *root, const Report *report)
{
    const Catalog *catalog = report->catalog;
    g_autoptr(GArray) current = profile_current(report->profile);
    g_autoptr(GPtrArray) threads = select_threads(report, current);
    json_t *all = json_array();
    for (guint i = 0; i < threads->len; i++) {
        const Change *thread = threads->pdata[i];
        const Sample *sample = catalog_sample(catalog, thread->sample);
        json_t *entry = json_of_thread(catalog, thread->thread);
        json_t *holder = thread->holder ? json_of_thread(catalog, thread->holder) : json_null();
        if (thread->link == LINK_PROCESS)
            json_object_update_new(holder, json_pack("{snsn}", "tid", "name"));
        json_object_update_new(entry, json_of_sample(catalog, sample));
        json_object_update_new(entry, json_pack("{ss#soss}", "state", &sample->state, 1, "holder",
                                                holder, "holder_status", link_names[thread->link]));
        json_add_frames(entry, catalog, sample);
        json_array_append_new(all, entry);
    }
    json_object_set_new(root, "dump", all);
    if (has_unknown_holders(catalog, threads))
        json_array_append_new(json_object_get(root, "notes"),
                              json_pack("{ssss}", "topic", "holders", "text", unknown_holders));
}
