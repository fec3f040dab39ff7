#include "report/text/objects/clauses.h"

#include "profile/key.h"
#include "profile/object.h"
#include "report/text/names.h"
#include "report/text/objects/words.h"
#include "report/text/text.h"

/* Of the subject's time. Less is no answer, even where all else is smaller still. */
#define LEAST_SHARE 0.25

enum {
    LEAST_STARTS = 10,
    NAME_WIDTH = 48
};

DEFINE_KEY(site, SiteKey, standing)

/* The site with the most of those parts that are not left out. Its example is a sample. */
static Sum find_largest_site(const Catalog *catalog, const GArray *parts, const GArray *left_out)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(site_hash, site_equal, g_free, NULL);
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    g_autoptr(Sums) sites = sums_new();
    for (guint i = 0; left_out && i < left_out->len; i++)
        g_hash_table_add(cells, (void *)g_array_index(left_out, Part, i).cell);
    FOR_EACH_VALUE (const Part, part, parts) {
        SiteKey key = site_key(catalog, part->sample);
        if (!g_hash_table_contains(cells, part->cell))
            sums_add(sites, key_intern(keys, &key, sizeof key), part->sample, part->ns);
    }
    return sums_count(sites) ? *sums_largest(sites) : (Sum){0};
}

static bool explains(const Subject *subject, const GArray *parts)
{
    int64_t ns = parts_sum(parts);
    return ratio(ns, subject->ns) >= LEAST_SHARE &&
           ns >= find_largest_site(subject->catalog, subject->parts, parts).ns;
}

/* ", at fill main.c:12", if most of the parts are at one line of the program's own; or "". */
static char *name_place(const Catalog *catalog, const GArray *parts)
{
    g_autoptr(Sums) frames = sums_new();
    FOR_EACH_VALUE (const Part, part, parts)
        sums_add(frames, catalog_innermost_frame(catalog, part->sample->site), NULL, part->ns);
    const Sum *largest = sums_largest(frames);
    const Frame *frame = largest->key;
    if (!frame->function || frame->flags & FRAME_RUNTIME || largest->ns <= parts_sum(parts) / 2)
        return g_strdup("");
    g_autofree char *place = name_location(catalog, frame, NAME_WIDTH);
    return g_strconcat(", at ", place, NULL);
}

static char *fit_object(const Catalog *catalog, const char *object)
{
    g_autofree char *name = name_shortened(catalog, object);
    return text_fit_middle(name, NAME_WIDTH);
}

/* The script that most of the parts are in, unless the label has said so; or NULL. */
static char *name_script(const Catalog *catalog, const char *label, const GArray *parts,
                         int64_t *ns)
{
    g_autoptr(Sums) scripts = scripts_sum(parts);
    const Sum *largest = sums_largest(scripts);
    if (!largest || largest->ns <= parts_sum(parts) / 3)
        return NULL;
    g_autofree char *file = g_path_get_basename(largest->key);
    *ns = largest->ns;
    return g_str_has_suffix(label, file) ? NULL : fit_object(catalog, largest->key);
}

bool clause_of_starts(const Report *report, const Subject *subject, Clause *clause)
{
    const double least_share = 0.4;
    g_autoptr(GPtrArray) starters = starters_new(report->selection);
    const Starter *starter = starters->len ? starters->pdata[0] : NULL;
    if (!starter || starter->count < LEAST_STARTS ||
        ratio(starter->ns, report->profile->total.wall_ns) < least_share ||
        (starter->label != subject->label && starter->ns < subject->ns * 9 / 10))
        return false;
    int64_t script_ns = 0;
    g_autofree char *script =
        name_script(report->catalog, starter->label, starter->parts, &script_ns);
    g_autofree char *count = name_start_count(starter);
    g_autofree char *commands = name_started(starter, NAME_WIDTH);
    GString *words = g_string_new("starting ");
    g_string_append_printf(words, *commands ? "%s (%s)" : "%s%s", count, commands);
    double share = ratio(script_ns, parts_sum(starter->parts));
    if (script && share < 1 - LEAST_SHARE / 2)
        g_string_append_printf(words, ", %s of that in %s", text_percent(share).text, script);
    else if (script)
        g_string_append_printf(words, ", in %s", script);
    *clause = (Clause){g_string_free(words, false), starter->ns, starter->label};
    return true;
}

bool clause_of_kernel_time(const Report *report, const Subject *subject, Clause *clause)
{
    g_auto(KernelTime) time = kernel_time_find(subject->parts, report->profile);
    if (!time.burden || !explains(subject, time.parts))
        return false;
    g_autofree char *place = name_place(report->catalog, time.parts);
    /* Any program that starts takes faults all over, and nobody can act on those. */
    if (time.burden == BURDEN_FAULTS && !*place && time.ns < subject->ns / 2)
        return false;
    g_autofree char *what = name_kernel_time(report->catalog, &time, true);
    *clause = (Clause){g_strconcat("in ", what, place, NULL), .ns = time.ns};
    return true;
}

/* A walk through folders opens and inspects what it finds, and all that is listing. */
static const char *choose_verb(const Bundle *bundle)
{
    static const struct {
        const char *verb, *calls;
    } verbs[] = {
        {"listing", "^getdents"},
        {"syncing", "sync"},
        {"reading", "read$|readv|readahead|^mmap"},
        {"writing", "write|sendfile|fallocate|truncate"},
        {"copying", "splice|copy_file_range"},
        {"removing", "^unlink|^rmdir"},
        {"renaming", "^rename"},
        {"creating", "^mk|^creat|^link"},
        {"opening", "^open"},
        {"looking up", "stat|access|readlink|getxattr"},
    };
    const double listing_share = 0.15;
    int64_t sums_ns[G_N_ELEMENTS(verbs)] = {0};
    g_autoptr(Sums) calls = calls_sum(bundle->parts);
    g_autoptr(GList) all = sums_sorted(calls);
    size_t best = 0;
    for (const GList *at = all; at; at = at->next) {
        const Sum *call = at->data;
        size_t i = 0;
        while (i < G_N_ELEMENTS(verbs) && !g_regex_match_simple(verbs[i].calls, call->key, 0, 0))
            i++;
        if (i < G_N_ELEMENTS(verbs) && (sums_ns[i] += call->ns) > sums_ns[best])
            best = i;
    }
    bool looks = best >= G_N_ELEMENTS(verbs) - 2;
    if (looks && ratio(sums_ns[0], bundle->ns) >= listing_share)
        return verbs[0].verb;
    return object_is_path(bundle->name) && sums_ns[best] > bundle->ns / 2 ? verbs[best].verb : "on";
}

/* One wait on one thing is told best by its site. */
static bool is_one_wait(const Catalog *catalog, const Bundle *bundle)
{
    Sum site = find_largest_site(catalog, bundle->parts, NULL);
    return !bundle->is_group && ((const Sample *)site.example)->wait_class != CLASS_RUNNING &&
           site.ns > bundle->ns * 3 / 4;
}

/* The first, if it is an answer; or NULL. */
static const Bundle *find_answer(const Subject *subject, const GPtrArray *bundles)
{
    const Bundle *bundle = bundles->len ? bundles->pdata[0] : NULL;
    return bundle && (bundle->is_group || object_is_path(bundle->name)) &&
                   explains(subject, bundle->parts)
               ? bundle
               : NULL;
}

bool clause_of_objects(const Report *report, const Subject *subject, Clause *clause)
{
    g_autoptr(GPtrArray) bundles = bundles_new(subject->parts);
    g_autoptr(GPtrArray) leading = bundles_new_leading(subject->parts);
    const Bundle *bundle = find_answer(subject, bundles) ?: find_answer(subject, leading);
    if (!bundle || is_one_wait(report->catalog, bundle))
        return false;
    g_autofree char *name = fit_object(report->catalog, bundle->name);
    g_autofree char *calls = name_calls(bundle->parts, 3);
    g_autofree char *place = name_place(report->catalog, bundle->parts);
    const char *verb = choose_verb(bundle);
    /* "reading big (read)" says it twice. */
    if (!strchr(calls, '%') && strncmp(calls, verb, strlen("read")) == 0)
        *calls = '\0';
    *clause = (Clause){g_strdup_printf("%s %s%s%s%s%s", verb, name, *calls ? " (" : "", calls,
                                       *calls ? ")" : "", place),
                       .ns = bundle->ns};
    return true;
}

static bool is_running(const Sample *sample)
{
    return sample->wait_class == CLASS_RUNNING;
}

bool clause_of_script(const Report *report, const Subject *subject, Clause *clause)
{
    g_autoptr(GArray) running = parts_select(subject->parts, is_running);
    int64_t ns = 0;
    g_autofree char *script = name_script(report->catalog, "", running, &ns);
    if (!script || !explains(subject, running))
        return false;
    *clause = (Clause){g_strconcat("carrying out ", script, NULL), .ns = ns};
    return true;
}
