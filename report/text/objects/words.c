#include "report/text/objects/words.h"

#include "profile/object.h"
#include "report/text/text.h"

#include <math.h>

/* Less than this is not worth a name in a short list. */
#define LEAST_SHARE 0.05

char *name_shortened(const Catalog *catalog, const char *object)
{
    const char *name = object_shorten(object, catalog_run(catalog, 1)->folder);
    return g_strconcat(strcmp(name, "*") == 0 ? "./" : "", name, NULL);
}

char *name_bundle(const Catalog *catalog, const Bundle *bundle)
{
    g_autofree char *name = name_shortened(catalog, bundle->name);
    return g_strconcat(bundle->is_rest ? "the rest of " : "", name, NULL);
}

char *name_members(const Bundle *bundle)
{
    const char *noun = object_is_path(bundle->name) ? "file" : "connection";
    if (!bundle->is_group || (bundle->members <= 1 && !bundle->has_more))
        return NULL;
    return bundle->has_more ? g_strdup_printf("many %ss", noun)
                            : g_strdup_printf("%s seen", text_amount(bundle->members, noun).text);
}

const char *name_call(const Sample *sample)
{
    static const char *const names[BURDEN_COUNT] = {
        [BURDEN_FAULTS] = CALL_PAGE_FAULT,
        [BURDEN_SWAP] = "swapping in",
        [BURDEN_RECLAIM] = CALL_RECLAIM,
        [BURDEN_WRITEBACK] = "writeback throttling",
    };
    return g_intern_string(names[sample_burden(sample)] ?: sample->call);
}

Sums *calls_sum(const GArray *parts)
{
    Sums *calls = sums_new();
    FOR_EACH_VALUE (const Part, part, parts) {
        const char *call = name_call(part->sample);
        if (call)
            sums_add(calls, call, NULL, part->ns);
    }
    return calls;
}

char *name_calls(const GArray *parts, guint most)
{
    g_autoptr(Sums) calls = calls_sum(parts);
    g_autoptr(GList) sorted = sums_sorted(calls);
    GString *text = g_string_new(NULL);
    int64_t whole_ns = parts_sum(parts);
    for (const GList *at = sorted; at != g_list_nth(sorted, most); at = at->next) {
        const Sum *call = at->data;
        double share = ratio(call->ns, whole_ns);
        if (at->prev && share < LEAST_SHARE)
            break;
        g_string_append_printf(text, "%s%s", at->prev ? ", " : "", (const char *)call->key);
        if (share > 1 - LEAST_SHARE)
            break;
        g_string_append_printf(text, " %s", text_percent(share).text);
    }
    return g_string_free(text, false);
}

/* To two digits. */
static Number name_rate(double rate)
{
    double unit = pow(10, MAX(floor(log10(MAX(rate, 1))) - 1, 0));
    return text_count((uint64_t)MIN(round(rate / unit) * unit, (double)INT64_MAX));
}

char *name_kernel_time(const Catalog *catalog, const KernelTime *time, bool with_rate)
{
    static const char *const phrases[BURDEN_COUNT][2] = {
        [BURDEN_FAULTS] = {"page faults", "on"},
        [BURDEN_SWAP] = {"page faults that swap in", ""},
        [BURDEN_RECLAIM] = {CALL_RECLAIM, "for"},
        [BURDEN_WRITEBACK] = {"writeback throttling", "of"},
    };
    const char *const *phrase = phrases[time->burden];
    GString *text = g_string_new(phrase[0]);
    g_autofree char *object = time->object ? name_shortened(catalog, time->object) : NULL;
    if (object || !*phrase[1])
        g_string_append_printf(text, "%s%s %s", *phrase[1] ? " " : "", phrase[1],
                               object ?: "memory");
    if (with_rate && time->burden == BURDEN_FAULTS && time->rate >= 1)
        g_string_append_printf(text, ", %s a second", name_rate(time->rate).text);
    return g_string_free(text, false);
}

char *name_start_count(const Starter *starter)
{
    return g_strdup_printf("%s%s process%s", starter->is_exact ? "" : "up to ",
                           text_count(starter->count).text, starter->count == 1 ? "" : "es");
}

char *name_started(const Starter *starter, int width)
{
    const Started *last = &g_array_index(starter->commands, Started, starter->commands->len - 1);
    bool is_sampled = !last->command && last->count > starter->count / 4;
    GString *text = g_string_new(NULL);
    FOR_EACH_VALUE (const Started, each, starter->commands) {
        if (!each->command)
            break;
        g_autofree char *item = g_strdup_printf("%s%s %s",
                                                text->len    ? ", "
                                                : is_sampled ? "seen: "
                                                             : "",
                                                text_count(each->count).text, each->command);
        if (text->len && text_width(text->str) + text_width(item) + (each == last ? 0 : 3) > width)
            return g_string_free(g_string_append(text, ", …"), false);
        g_string_append(text, item);
    }
    return g_string_free(text, false);
}

char *name_site_objects(const Profile *profile, const Site *site)
{
    bool is_running = site->key.wait_class == CLASS_RUNNING;
    if (!is_running && (site->key.wait_class != CLASS_IO || site->object_count == 0))
        return NULL;
    g_autoptr(GArray) parts = parts_of_entries(site->entries);
    g_auto(KernelTime) kernel = kernel_time_find(parts, profile);
    if (kernel.ns > site->tally.ns / 2)
        return name_kernel_time(profile->catalog, &kernel, false);
    g_autoptr(GPtrArray) bundles = bundles_new_leading(parts);
    const Bundle *largest = bundles->len ? bundles->pdata[0] : NULL;
    if (!largest || (is_running ? largest->ns <= site->tally.ns / 2 : !largest->is_group))
        return NULL;
    g_autoptr(Sums) calls = calls_sum(largest->parts);
    g_autofree char *name = name_bundle(profile->catalog, largest);
    const char *call = sums_count(calls) ? sums_largest(calls)->key : "on";
    double share = ratio(largest->ns, site->tally.ns);
    return share > 1 - 2 * LEAST_SHARE
               ? g_strdup_printf("%s %s", call, name)
               : g_strdup_printf("%s %s (%s)", call, name, text_percent(share).text);
}

char *name_site_faults(const Profile *profile, const Site *site)
{
    enum {
        LEAST_SAMPLES = 5
    };
    if (site->key.wait_class != CLASS_RUNNING || site->tally.samples < LEAST_SAMPLES)
        return NULL;
    g_autoptr(GArray) parts = parts_of_entries(site->entries);
    g_auto(KernelTime) kernel = kernel_time_find(parts, profile);
    if (kernel.burden != BURDEN_FAULTS || kernel.ns <= site->tally.ns / 2)
        return NULL;
    return g_strdup_printf("%s of this is page faults; its thread%s %s a second",
                           text_percent(ratio(kernel.ns, site->tally.ns)).text,
                           site->thread_count == 1 ? " takes" : "s take",
                           name_rate(kernel.rate).text);
}
