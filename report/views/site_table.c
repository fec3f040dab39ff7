/* The default view: ranked sites with their callers and holders, then what is not ranked. */
#include "report/text/holder_lines.h"
#include "report/text/names.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    THREADS = 14,
    STATE = 21,
    WHERE = 33,
    DETAIL = 8,
    GAP = 2
};

enum {
    RUNNING_ROWS = 3,
    CALLER_DEPTH = 4
};

/* With the footer, this makes a screen of 30 lines. */
enum {
    LAST_LINE = 28
};

typedef struct {
    unsigned rows;
    unsigned detailed; /* how many of them show their callers */
    unsigned folded;
} Layout;

/* The first that fits is used. */
static const Layout layouts[] = {{10, 5, 4}, {7, 4, 3}, {6, 3, 3}, {6, 3, 2}, {5, 3, 2},
                                 {5, 2, 1},  {4, 2, 1}, {4, 1, 1}, {3, 1, 1}};

static const Site *site_at(const Report *report, guint index)
{
    return report->sites->pdata[index];
}

static unsigned count_rows(const Report *report, unsigned limit)
{
    unsigned rows = 0;
    for (; rows < MIN(limit, report->sites->len) && site_at(report, rows)->rank; rows++) {
        double least = MIN(0.01, site_at(report, 0)->share.value / 10);
        if (!report->options->top && site_at(report, rows)->share.value < least)
            break;
    }
    return rows;
}

unsigned site_table_rows(const Report *report)
{
    return count_rows(report, report_rows(report, layouts[0].rows));
}

static double share_of_running(const Report *report, const Site *site)
{
    return ratio(site->tally.ns, report->selection->classes[CLASS_RUNNING].ns);
}

static char *describe_object(const Site *site)
{
    char *summary = holder_lines_summarise(site);
    if (summary)
        return summary;
    g_autofree char *object = name_object(site->sample);
    GString *text = g_string_new(object);
    if (site->key.wait_class == CLASS_RUNNING) {
        if (!site->sample->site)
            g_string_printf(text, "thread %s%s", site->thread_name,
                            site->has_other_names ? " and others" : "");
    } else if (site->has_uncounted_objects && site->sample->object) {
        if (strcmp(site->sample->object, MANY_OBJECTS) != 0)
            g_string_append(text, " and many more");
    } else if (site->object_count > 1 && site->sample->object) {
        g_string_append_printf(text, " and %s more", text_count(site->object_count - 1).text);
    }
    if (site->state == 'D' && site->sample->wchan)
        g_string_append_printf(text, " [%s]", site->sample->wchan);
    return g_string_free(text, false);
}

/* The state, the site and its object, which moves to a line of its own rather than be cut. */
static void write_site_columns(Page *page, const Report *report, const Site *site, int on_column)
{
    g_autofree char *state = name_state(site->sample, site->state);
    g_autofree char *where = name_site(report->catalog, site->sample, page->width - WHERE);
    g_autofree char *raw = describe_object(site);
    g_autofree char *object = text_clean(raw);
    page_pad(page, STATE);
    page_add_class(page, site->key.wait_class, state);
    page_pad(page, WHERE);
    page_add(page, site->rank ? STYLE_BOLD : STYLE_PLAIN, "%s", where);
    int column = MAX(on_column, page_column(page) + GAP);
    if (column + text_width(object) > page->width)
        column = page_column(page) + GAP;
    if (*object && column + text_width(object) > page->width) {
        page_end_line(page);
        page_pad(page, DETAIL);
        if (site->key.wait_class >= CLASS_IO && site->key.wait_class <= CLASS_SYNC &&
            text_width(object) + 3 <= page_room(page))
            page_add(page, STYLE_DIM, "on ");
    } else {
        page_pad(page, column);
    }
    g_autofree char *fitted = text_fit_middle(object, page_room(page));
    page_line(page, STYLE_PLAIN, "%s", *object ? fitted : "");
}

/* Gives how many frames fitted. */
static unsigned add_chain(GString *text, const Catalog *catalog, uint32_t callers,
                          bool keep_runtime, unsigned depth, int width)
{
    unsigned shown = 0;
    for (uint32_t at = site_next_caller(catalog, callers, keep_runtime); at && shown < depth;
         at = site_caller_after(catalog, at, keep_runtime)) {
        g_autofree char *frame =
            name_location(catalog, catalog_innermost_frame(catalog, at), width - 2);
        if (shown && text_width(text->str) + text_width(frame) + 3 > width)
            break;
        g_string_append_printf(text, "%s← %s", shown++ ? " " : "", frame);
    }
    return shown;
}

static void write_callers(Page *page, const Catalog *catalog, const Site *site)
{
    bool keep_runtime = catalog_innermost_frame(catalog, site->sample->site)->flags & FRAME_RUNTIME;
    /* The share must be that of the very frames that are shown. */
    for (unsigned depth = CALLER_DEPTH; depth > 0; depth--) {
        double share;
        guint others;
        uint32_t callers = site_find_callers(site, catalog, depth, &share, &others);
        g_autofree char *suffix = others ? g_strdup_printf("  (%s; %s)", text_percent(share).text,
                                                           text_amount(others, "other path").text)
                                         : g_strdup("");
        /* A nameless site's row has its named caller already. */
        if (!others && !site->key.function && !keep_runtime && symbol_find_named(catalog, callers))
            callers = catalog_stack(catalog, symbol_find_named(catalog, callers))->parent;
        g_autoptr(GString) chain = g_string_new(NULL);
        unsigned shown = add_chain(chain, catalog, callers, keep_runtime, depth,
                                   page->width - DETAIL - text_width(suffix));
        if (others && shown < depth && shown > 0)
            continue;
        if (shown) {
            page_pad(page, DETAIL);
            page_line(page, STYLE_DIM, "%s%s", chain->str, suffix);
        }
        return;
    }
}

/* Where threads mostly wait, a small share of the samples may be most of the work. */
static bool stands_out_in_running(const Report *report, const Site *site)
{
    const Selection *selection = report->selection;
    return site->key.wait_class == CLASS_RUNNING && site->tally.samples > 1 &&
           share_of_running(report, site) >= 0.25 &&
           selection->classes[CLASS_RUNNING].ns < selection->ranked.ns / 3;
}

static void write_row(Page *page, const Report *report, const Site *site, int on_column,
                      Layout layout)
{
    g_autofree char *unbroken = name_unbroken_wait(site);
    page_mark(page, site);
    page_add(page, STYLE_PLAIN, "%3u ", site->rank);
    if (unbroken)
        page_add(page, STYLE_BOLD, "%4s", text_percent(site->share.value).text);
    else
        rows_add_share(page, &site->tally, site->share);
    page_pad(page, THREADS);
    page_add(page, STYLE_PLAIN, "%5s",
             text_threads(tally_threads(&site->tally, report->profile)).text);
    write_site_columns(page, report, site, on_column);
    bool detailed = site->rank <= layout.detailed;
    if (unbroken)
        page_line(page, STYLE_PLAIN, "%*s%s", DETAIL, "", unbroken);
    if (stands_out_in_running(report, site))
        page_line(page, STYLE_PLAIN, "%*sthis is %s of all the time spent running", DETAIL, "",
                  text_percent(share_of_running(report, site)).text);
    if (detailed)
        write_callers(page, report->catalog, site);
    if (detailed || site->key.wait_class == CLASS_LOCK)
        holder_lines_write(page, report, site, DETAIL, layout.rows);
}

static void write_rest(Page *page, const Report *report, unsigned rows)
{
    double share = 0;
    guint count = 0;
    for (guint i = rows; i < report->sites->len && site_at(report, i)->rank; i++, count++)
        share += site_at(report, i)->share.value;
    rows_write_rest(page, share, count, "site");
    page_end_line(page);
}

/* A lightly loaded program mostly waits, which pushes its work down the table. */
static void write_running(Page *page, const Report *report, unsigned rows, int on_column)
{
    const Tally *running = &report->selection->classes[CLASS_RUNNING];
    g_autoptr(GPtrArray) top = g_ptr_array_new();
    bool any_hidden = false;
    for (guint i = 0; i < report->sites->len && top->len < RUNNING_ROWS; i++) {
        const Site *site = site_at(report, i);
        if (site->key.wait_class == CLASS_RUNNING && site->tally.samples > 1 &&
            (!top->len || share_of_running(report, site) >= 0.1)) {
            g_ptr_array_add(top, (void *)site);
            any_hidden |= i >= rows;
        }
    }
    if (!any_hidden)
        return;
    page_line(page, STYLE_BOLD, "  when running (%s samples)", text_count(running->samples).text);
    for (guint i = 0; i < top->len; i++) {
        Site site = *(Site *)top->pdata[i];
        site.share = tally_share(&site.tally, running, report->profile);
        page_pad(page, 4);
        rows_add_share(page, &site.tally, site.share);
        write_site_columns(page, report, &site, on_column);
    }
    page_end_line(page);
}

/* What their names have in common. */
static char *name_threads(const Catalog *catalog, const Site *site)
{
    const char *first = site->thread_name;
    size_t common = strlen(first) + 1;
    FOR_EACH (const Entry, entry, site->entries) {
        const char *name = catalog_thread(catalog, entry->cell->thread)->name;
        size_t same = 0;
        while (same < common && name[same] == first[same])
            same++;
        common = same;
    }
    if (common > strlen(first))
        return g_strdup(first);
    const char *end;
    g_utf8_validate(first, (gssize)common, &end);
    return end == first ? g_strdup("threads") : g_strdup_printf("%.*s*", (int)(end - first), first);
}

static void write_folded_row(Page *page, const Report *report, const Site *site, int on_column)
{
    g_autofree char *pool = name_threads(report->catalog, site);
    page_mark(page, site);
    page_add(page, STYLE_PLAIN, "%5s × ", text_count(site->thread_count).text);
    g_autofree char *fitted = text_fit(pool, STATE - 1 - page_column(page));
    page_add(page, STYLE_PLAIN, "%s", fitted);
    write_site_columns(page, report, site, on_column);
}

static void write_folded(Page *page, const Report *report, int on_column, guint shown)
{
    static const char *const words[] = {[STANDING_JOIN] = "waiting for others",
                                        [STANDING_NOT_RUN] = "did not run",
                                        [STANDING_KNOWN_IDLE] = "known to be idle"};
    g_autoptr(GPtrArray) folded = g_ptr_array_new();
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    for (guint i = 0; i < report->sites->len; i++) {
        const Site *site = site_at(report, i);
        if (site->rank ||
            (!report->options->top && tally_threads(&site->tally, report->profile) < 0.05))
            continue;
        g_ptr_array_add(folded, (void *)site);
        if (!g_ptr_array_find(reasons, words[site->key.standing], NULL))
            g_ptr_array_add(reasons, (void *)words[site->key.standing]);
    }
    if (!folded->len)
        return;
    g_ptr_array_add(reasons, NULL);
    g_autofree char *why = g_strjoinv(", ", (char **)reasons->pdata);
    page_add(page, STYLE_BOLD, "  not ranked: %s", why);
    page_line(page, STYLE_DIM, "%s", page_room(page) > 20 ? " (--idle ranks them)" : "");
    shown = folded->len == shown + 1 ? folded->len : MIN(shown, folded->len);
    guint threads = 0;
    for (guint i = 0; i < folded->len; i++) {
        if (i < shown)
            write_folded_row(page, report, folded->pdata[i], on_column);
        else
            threads += ((const Site *)folded->pdata[i])->thread_count;
    }
    if (threads)
        page_line(page, STYLE_DIM, "%5s more threads at %u sites (--top N shows them)",
                  text_count(threads).text, folded->len - shown);
    page_end_line(page);
}

/* Objects line up, as far as the sites' widths allow. */
static int find_on_column(const Page *page, const Report *report, unsigned rows)
{
    enum {
        LEAST_OBJECT = 20,
        LEAST_SITE = 16
    };
    int widest = LEAST_SITE;
    for (guint i = 0; i < rows; i++) {
        g_autofree char *where =
            name_site(report->catalog, site_at(report, i)->sample, page->width);
        if (WHERE + text_width(where) + GAP + LEAST_OBJECT <= page->width)
            widest = MAX(widest, text_width(where));
    }
    return WHERE + widest + GAP;
}

static void write_table(Page *page, const Report *report, Layout layout)
{
    layout.rows = count_rows(report, layout.rows);
    int on_column = find_on_column(page, report, layout.rows);
    page_line(page, STYLE_DIM, "%-*s%-*s%s", WHERE, "  # samples threads  state", on_column - WHERE,
              "where", "on");
    for (guint i = 0; i < layout.rows; i++)
        write_row(page, report, site_at(report, i), on_column, layout);
    write_rest(page, report, layout.rows);
    write_running(page, report, layout.rows, on_column);
    write_folded(page, report, on_column, layout.folded);
}

static bool fits_screen(const Page *page, const Report *report, Layout layout)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Page draft = {.text = text, .width = page->width};
    write_table(&draft, report, layout);
    return page_lines(page) + page_lines(&draft) <= LAST_LINE;
}

void site_table_write(Page *page, const Report *report)
{
    unsigned top = report->options->top;
    size_t choice = 0;
    while (!top && choice + 1 < G_N_ELEMENTS(layouts) &&
           !fits_screen(page, report, layouts[choice]))
        choice++;
    write_table(page, report, top ? (Layout){top, top, top} : layouts[choice]);
}
