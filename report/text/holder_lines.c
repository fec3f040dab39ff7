#include "report/text/holder_lines.h"

#include "report/analysis/holders.h"
#include "report/text/names.h"

enum {
    MAX_HOLDERS = 2,
    WORTH_SAYING = 6, /* a sixth of the site's time */
    SITE_WIDTH = 48
};

static Number share_of(const Site *site, int64_t ns)
{
    return text_percent(ratio(ns, site->tally.ns));
}

static char *name_line(const Catalog *catalog, const Sample *sample)
{
    const Frame *frame = catalog_innermost_frame(catalog, sample->site);
    if (!frame->file || sample->wait_class == CLASS_RUNNING)
        return name_site(catalog, sample, SITE_WIDTH);
    g_autofree char *file = g_path_get_basename(frame->file);
    return g_strdup_printf("%s:%u", file, frame->line);
}

/* A row on the screen has the details, so its line and number are enough. */
static char *describe(const Catalog *catalog, const Sample *sample, unsigned row)
{
    g_autofree char *where =
        row ? name_line(catalog, sample) : name_site(catalog, sample, SITE_WIDTH);
    g_autofree char *object = name_object(catalog, sample);
    GString *text = g_string_new(NULL);
    if (sample->wait_class == CLASS_RUNNING)
        g_string_append_printf(text, "running %s", where);
    else
        g_string_append_printf(text, "at %s, %s", where, name_activity(sample->wait_class));
    if (row)
        g_string_append_printf(text, " (#%u)", row);
    else if (sample->object && sample->wait_class != CLASS_RUNNING)
        g_string_append_printf(text, " (%s)", object);
    return g_string_free(text, false);
}

static unsigned row_of(const Site *site, unsigned rows)
{
    return site && site->rank <= rows ? site->rank : 0;
}

/* Whether the holder's row, with all its callers, would point elsewhere. */
static bool has_own_caller(const Catalog *catalog, const Holder *holder)
{
    double share = 1;
    guint others = 0;
    if (holder->caller && holder->site)
        site_find_callers(holder->site, catalog, 1, &share, &others);
    return share < 0.8;
}

static void write_holder(Page *page, const Catalog *catalog, const Site *site, guint index,
                         int indent, unsigned rows)
{
    const Holder *holder = site->holders->pdata[index];
    g_autoptr(GString) text = g_string_new(index ? "or" : name_holder(site->sample));
    g_autofree char *doing = describe(catalog, holder->sample, row_of(holder->site, rows));
    if (holder->label)
        g_string_append_printf(text, index ? " %s was" : ", %s, was", holder->label);
    else if (!index)
        g_string_append(text, " was");
    g_string_append_printf(text, " %s, %s of the time", doing, share_of(site, holder->ns).text);
    page_paragraph_at(page, indent, STYLE_PLAIN, "%s", text->str);
    if (has_own_caller(catalog, holder)) {
        g_autofree char *caller = name_location(catalog, catalog_frame(catalog, holder->caller),
                                                page->width - indent - 4);
        page_pad(page, indent + 2);
        page_line(page, STYLE_DIM, "← %s", caller);
    }
    if (!holder->root)
        return;
    g_autofree char *end = describe(catalog, holder->root, row_of(holder->root_site, rows));
    page_paragraph_at(page, indent + 2, STYLE_PLAIN, "that chain ends in a thread %s", end);
}

/* A holder that computes is spread over many functions, none of which stands out. */
static void write_other_holders(Page *page, const Site *site, guint first, int indent)
{
    int64_t class_ns[CLASS_COUNT] = {0};
    int64_t all_ns = 0;
    WaitClass commonest = CLASS_RUNNING;
    for (guint i = first; i < site->holders->len; i++) {
        const Holder *holder = site->holders->pdata[i];
        WaitClass wait_class = holder->sample->wait_class;
        all_ns += holder->ns;
        class_ns[wait_class] += holder->ns;
        commonest = class_ns[wait_class] > class_ns[commonest] ? wait_class : commonest;
    }
    if (!all_ns || all_ns < site->tally.ns / WORTH_SAYING)
        return;
    const char *how_often = class_ns[commonest] == all_ns      ? ""
                            : class_ns[commonest] > all_ns / 2 ? "mostly "
                                                               : "often ";
    page_paragraph_at(page, indent, STYLE_PLAIN, "or elsewhere, %s%s, %s of the time", how_often,
                      name_activity(commonest), share_of(site, all_ns).text);
}

void holder_lines_write(Page *page, const Report *report, const Site *site, int indent,
                        unsigned rows)
{
    int64_t least_ns = site->tally.ns / WORTH_SAYING;
    guint shown = 0;
    while (shown < MIN(site->holders->len, MAX_HOLDERS) &&
           (!shown || ((const Holder *)site->holders->pdata[shown])->ns >= least_ns))
        write_holder(page, report->catalog, site, shown++, indent, rows);
    write_other_holders(page, site, shown, indent);
    for (Link link = 0; link < LINK_COUNT; link++) {
        const char *explanation = name_unknown_holder(link, site->sample);
        int64_t ns = site->link_ns[link];
        if (!explanation || !ns || ns < least_ns)
            continue;
        page_paragraph_at(page, indent, STYLE_DIM,
                          ratio(ns, site->tally.ns) > 0.95 ? "%s" : "%s, %s of the time",
                          explanation, share_of(site, ns).text);
    }
}

char *holder_lines_summarise(const Site *site)
{
    const Sample *sample = site->sample;
    if (sample->wait_class == CLASS_JOIN && sample->kind == KIND_CHILD && site->object_count > 1)
        return g_strdup("waits for its children");
    /* A row that is not ranked has no lines under it. */
    const Holder *holder = site->holders->len ? site->holders->pdata[0] : NULL;
    if (site->rank || sample->wait_class != CLASS_IO || !holder || !holder->label)
        return NULL;
    const char *what = sample->flags & SAMPLE_AWAITS_INPUT ? "input from"
                       : sample->kind == KIND_PIPE         ? "a full pipe to"
                                                           : "a connection to";
    return g_strdup_printf("%s %s", what, holder->label);
}
