#include "report/text/objects/summary.h"

#include "profile/key.h"
#include "profile/object.h"
#include "report/text/json_fields.h"
#include "report/text/objects/words.h"

/* Of the ranked samples: for a line to be written, and for a further name on it. */
#define WORTH_A_LINE 0.1
#define WORTH_A_NAME 0.02

enum {
    LEAST_STARTS = 10
};

static void begin_line(Page *page, const char *title)
{
    page_add(page, STYLE_BOLD, "  %-10s ", title);
}

/* The first is cut to fit, and the others are left out if they do not. */
static bool add_item(Page *page, bool is_first, const char *name, double share, Number amount)
{
    int room = page_room(page) - text_width(amount.text) - (is_first ? 1 : 3);
    if (!is_first && (share < WORTH_A_NAME || text_width(name) > room))
        return false;
    g_autofree char *fitted = text_fit_middle(name, room);
    page_add(page, STYLE_PLAIN, "%s%s %s", is_first ? "" : ", ", fitted, amount.text);
    return true;
}

static bool is_spread(const Report *report, const Bundle *bundle)
{
    return bundle->is_group && selection_fraction(report->selection, bundle->ns) >= WORTH_A_LINE;
}

/* A single file has its site's row to name it. */
static void write_folders(Page *page, const Report *report, const GArray *parts)
{
    g_autoptr(GPtrArray) bundles = bundles_new(parts);
    bool any_spread = false, is_first = true;
    FOR_EACH (const Bundle, bundle, bundles)
        any_spread |= is_spread(report, bundle);
    if (!any_spread)
        return;
    begin_line(page, "by object");
    FOR_EACH (const Bundle, bundle, bundles) {
        g_autofree char *name = name_bundle(report->catalog, bundle);
        if (!bundle->is_group && !object_is_path(bundle->name))
            continue;
        double share = selection_fraction(report->selection, bundle->ns);
        if (!add_item(page, is_first, name, share, text_percent(share)))
            break;
        is_first = false;
    }
    page_end_line(page);
    double unseen = selection_fraction(report->selection,
                                       selection_ranked_ns(report->selection, sample_lacks_object));
    if (unseen < WORTH_A_LINE)
        return;
    begin_line(page, "");
    page_line(page, STYLE_DIM, "and %s in waits too short to see their file",
              text_percent(unseen).text);
}

typedef struct {
    const char *script;
    uint32_t run;
    int pid;
} Shell;

DEFINE_KEY(shell, Shell, pid)

/* A shell that waits for its children is not ranked, but that time is its script's all the same.
 * So its subshells in that script are left out, or they would count twice. */
static GArray *list_scripted(const Report *report)
{
    g_autoptr(GHashTable) shells = g_hash_table_new_full(shell_hash, shell_equal, g_free, NULL);
    FOR_EACH_VALUE (const Entry, entry, report->selection->entries) {
        const ProcessInfo *process = catalog_process_of(report->catalog, entry->cell->thread);
        if (entry->sample->script)
            key_intern(shells, &(Shell){entry->sample->script, process->run, process->pid},
                       sizeof(Shell));
    }
    GArray *parts = g_array_new(false, false, sizeof(Part));
    FOR_EACH_VALUE (const Entry, entry, report->selection->entries) {
        const ProcessInfo *process = catalog_process_of(report->catalog, entry->cell->thread);
        Shell parent = {entry->sample->script, process->run, process->parent};
        if (parent.script && !g_hash_table_contains(shells, &parent))
            g_array_append_vals(parts, &(Part){entry->cell, entry->sample, entry->cell->ns}, 1);
    }
    return parts;
}

static void write_scripts(Page *page, const Report *report)
{
    g_autoptr(GArray) parts = list_scripted(report);
    g_autoptr(Sums) scripts = scripts_sum(parts);
    int64_t whole_ns = parts_sum(parts);
    if (sums_count(scripts) < 2 || ratio(whole_ns, report->profile->total.wall_ns) < WORTH_A_LINE)
        return;
    g_autoptr(GList) sorted = sums_sorted(scripts);
    begin_line(page, "by script");
    for (const GList *at = sorted; at; at = at->next) {
        const Sum *script = at->data;
        g_autofree char *name = name_shortened(report->catalog, script->key);
        if (!add_item(page, !at->prev, name, ratio(script->ns, whole_ns),
                      text_duration(script->ns)))
            break;
    }
    page_end_line(page);
}

static void write_starts(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) starters = starters_new(report->selection);
    const Starter *starter = starters->len ? starters->pdata[0] : NULL;
    if (!starter || starter->count < LEAST_STARTS ||
        ratio(starter->ns, report->profile->total.wall_ns) < WORTH_A_LINE)
        return;
    g_autofree char *count = name_start_count(starter);
    begin_line(page, "started");
    page_add(page, STYLE_PLAIN, "%s in %s", count, text_duration(starter->ns).text);
    g_autofree char *commands = name_started(starter, page_room(page) - 2);
    page_line(page, STYLE_PLAIN, "%s%s",
              !*commands                           ? ""
              : g_str_has_prefix(commands, "seen") ? "; "
                                                   : ": ",
              commands);
}

static void end_section(Page *page, size_t began_at)
{
    if (page->text->len > began_at)
        page_end_line(page);
}

void objects_write_scripts(Page *page, const Report *report)
{
    size_t began_at = page->text->len;
    write_scripts(page, report);
    write_starts(page, report);
    end_section(page, began_at);
}

void objects_write_summary(Page *page, const Report *report)
{
    size_t began_at = page->text->len;
    g_autoptr(GArray) parts = parts_of_entries(report->selection->ranked_entries);
    write_folders(page, report, parts);
    write_scripts(page, report);
    write_starts(page, report);
    end_section(page, began_at);
}

json_t *json_of_starts(const Report *report)
{
    g_autoptr(GPtrArray) starters = starters_new(report->selection);
    json_t *rows = json_array();
    FOR_EACH (const Starter, starter, starters) {
        json_t *commands = json_array();
        FOR_EACH_VALUE (const Started, each, starter->commands)
            json_append(commands, "{ss? sI}", "command", each->command, "count",
                        (json_int_t)each->count);
        json_append(rows, "{ss sI sb so so}", "label", starter->label, "count",
                    (json_int_t)starter->count, "exact", starter->is_exact, "seconds",
                    json_of_seconds(starter->ns), "commands", commands);
    }
    return rows;
}

/* Without the separator and the star. */
static json_t *json_of_stem(const Bundle *group)
{
    return json_stringn(group->name, MAX(strlen(group->name) - 2, 1));
}

static bool is_fault(const Sample *sample)
{
    return sample_burden(sample) == BURDEN_FAULTS;
}

json_t *json_of_site_objects(const Site *site)
{
    g_autoptr(GArray) parts = parts_of_entries(site->entries);
    g_autoptr(GArray) faults = parts_select(parts, is_fault);
    g_autoptr(GPtrArray) bundles = bundles_new(parts);
    const Bundle *largest = bundles->len ? bundles->pdata[0] : NULL;
    bool has_folder = largest && largest->is_group && object_is_path(largest->name) &&
                      largest->ns > site->tally.ns / 2;
    return json_pack("{so so}", "folder", has_folder ? json_of_stem(largest) : json_null(),
                     "fault_percent", json_of_percent(ratio(parts_sum(faults), site->tally.ns)));
}

static json_t *json_of_bundle(const Report *report, const Bundle *bundle)
{
    Tally tally = bundle_tally(bundle);
    g_autoptr(Sums) sums = calls_sum(bundle->parts);
    g_autoptr(GList) sorted = sums_sorted(sums);
    json_t *calls = json_object();
    for (const GList *at = sorted; at; at = at->next) {
        const Sum *call = at->data;
        json_object_set_new(calls, call->key, json_of_percent(ratio(call->ns, bundle->ns)));
    }
    return json_join(json_of_ranked_share(report, &tally), json_pack("{so}", "calls", calls));
}

static json_t *json_of_scripts(const Report *report)
{
    g_autoptr(GArray) parts = list_scripted(report);
    g_autoptr(Sums) scripts = scripts_sum(parts);
    g_autoptr(GList) sorted = sums_sorted(scripts);
    json_t *rows = json_array();
    for (const GList *at = sorted; at; at = at->next) {
        const Sum *script = at->data;
        json_append(rows, "{ss so}", "path", script->key, "seconds", json_of_seconds(script->ns));
    }
    return rows;
}

void objects_add_rolled_json(json_t *root, const Report *report)
{
    g_autoptr(GArray) parts = parts_of_entries(report->selection->ranked_entries);
    g_autoptr(GPtrArray) bundles = bundles_new(parts);
    g_autoptr(GPtrArray) gathered = bundles_gather_folders(bundles);
    json_t *folders = json_array(), *peers = json_array();
    FOR_EACH (const Bundle, folder, gathered)
        json_append_row(
            folders,
            json_pack("{so si}", "path", json_of_stem(folder), "files", (int)folder->members),
            json_of_bundle(report, folder));
    FOR_EACH (const Bundle, peer, bundles) {
        if (g_str_has_prefix(peer->name, "tcp ") || g_str_has_prefix(peer->name, "udp "))
            json_append_row(peers, json_pack("{ss}", "peer", peer->name),
                            json_of_bundle(report, peer));
    }
    json_add(root, "{so so so}", "folders", folders, "peers", peers, "scripts",
             json_of_scripts(report));
}
