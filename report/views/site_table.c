/* The default view: ranked sites with their callers and holders, then what is not ranked. */
#include "report/analysis/limit/rollup.h"
#include "report/text/holder_lines.h"
#include "report/text/names.h"
#include "report/text/objects/words.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

enum {
    NUMBER = 4,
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
    bool is_tight; /* so joins, and the table of running, are left out */
} Layout;

/* The first that fits is used. */
static const Layout layouts[] = {{10, 5, 4, false}, {7, 4, 3, false}, {6, 3, 3, false},
                                 {6, 3, 2, false},  {5, 3, 2, false}, {5, 2, 1, false},
                                 {4, 2, 1, false},  {4, 1, 1, false}, {3, 1, 1, false},
                                 {4, 1, 1, true},   {3, 1, 1, true}};

static const Site *site_at(const Report *report, guint index)
{
    return report->sites->pdata[index];
}

/* Of Site: the largest of those that await work, or of the others. */
static GPtrArray *choose_rows(const Report *report, bool awaits_work, unsigned limit)
{
    GPtrArray *rows = g_ptr_array_new();
    double least = awaits_work ? 0.05 : 0.01;
    FOR_EACH (Site, site, report->sites) {
        if (!site->rank || site->awaits_work != awaits_work || rows->len == limit)
            continue;
        if (site->rank == 1)
            least = MIN(least, site->share.value / 10);
        if (report->options->top || site->share.value >= least)
            g_ptr_array_add(rows, site);
    }
    return rows;
}

unsigned site_table_rows(const Report *report)
{
    g_autoptr(GPtrArray) rows = choose_rows(report, false, report_rows(report, layouts[0].rows));
    return rows->len;
}

static bool has_several_labels(const Report *report)
{
    const char *first = site_at(report, 0)->label;
    FOR_EACH (const Site, site, report->sites) {
        if (site->label != first || site->label_share < 1)
            return true;
    }
    return false;
}

/* With its process, where there is a choice: "[cc1 huge.c] parse c.c:12". */
static char *name_place(const Report *report, const Site *site, int width)
{
    const double most = 0.8;
    if (!site->rank || !has_several_labels(report))
        return name_site(report->catalog, site->sample, width);
    bool has_label = site->label_share >= most;
    const char *name = has_label ? site->label : site->command;
    /* The heading has the server's name, so its workers need only their roles. */
    g_autofree char *server = g_strconcat(catalog_run(report->catalog, 1)->command, " ", NULL);
    name += g_str_has_prefix(name, server) ? strlen(server) : 0;
    g_autofree char *process = text_fit(name, width / 2 - 3);
    const char *more = has_label || site->command_share >= most ? "" : ", …";
    g_autofree char *prefix = g_strdup_printf("[%s%s] ", process, more);
    g_autofree char *where = name_site(report->catalog, site->sample, width - text_width(prefix));
    return g_strconcat(prefix, where, NULL);
}

static double share_of_running(const Report *report, const Site *site)
{
    return ratio(site->tally.ns, report->selection->classes[CLASS_RUNNING].ns);
}

static char *describe_object(const Report *report, const Site *site)
{
    char *summary = holder_lines_summarise(site);
    if (summary)
        return summary;
    g_autofree char *rolled = name_site_objects(report->profile, site);
    g_autofree char *object = name_object(report->catalog, site->sample);
    GString *text = g_string_new(rolled ?: object);
    if (rolled) {
        /* It speaks for all of them. */
    } else if (site->key.wait_class == CLASS_RUNNING) {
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
    g_autofree char *where = name_place(report, site, page->width - WHERE);
    g_autofree char *raw = name_as_running(report->catalog, describe_object(report, site));
    g_autofree char *object = text_clean(raw);
    page_pad(page, STATE);
    page_add_class(page, site->key.wait_class, state);
    page_pad(page, WHERE);
    page_add(page, site->rank ? STYLE_BOLD : STYLE_PLAIN, "%s", where);
    int column = MAX(on_column, page_column(page) + GAP);
    if (column + text_width(object) > page->width)
        column = page_column(page) + GAP;
    /* Which call a sleep used is not worth a line. */
    if (site->key.wait_class == CLASS_SLEEP && column + text_width(object) > page->width)
        *object = '\0';
    if (*object && column + text_width(object) > page->width) {
        page_end_line(page);
        page_pad(page, DETAIL);
        if (site->key.wait_class >= CLASS_IO && site->key.wait_class <= CLASS_SYNC &&
            !sample_burden(site->sample) && text_width(object) + 3 <= page_room(page))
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
    return site->key.wait_class == CLASS_RUNNING && site->tally.samples > 1 && site->rank > 1 &&
           selection_runs_notably(selection) && share_of_running(report, site) >= 0.5 &&
           selection->classes[CLASS_RUNNING].ns < selection->ranked.ns / 3;
}

static void write_row(Page *page, const Report *report, const Site *site, int on_column,
                      Layout layout)
{
    g_autofree char *unbroken = name_unbroken_wait(site);
    page_mark(page, site);
    if (site->awaits_work)
        page_pad(page, NUMBER);
    else
        page_add(page, STYLE_PLAIN, "%3u ", site->rank);
    if (unbroken)
        page_add(page, STYLE_BOLD, "%4s", text_percent(site->share.value).text);
    else
        rows_add_share(page, &site->tally, site->share);
    page_pad(page, THREADS);
    page_add(page, STYLE_PLAIN, "%5s",
             text_threads(tally_threads(&site->tally, report->profile)).text);
    write_site_columns(page, report, site, on_column);
    bool detailed = site->awaits_work ? layout.detailed > 2 : site->rank <= layout.detailed;
    if (unbroken && (detailed || !layout.is_tight))
        page_line(page, STYLE_PLAIN, "%*s%s", DETAIL, "", unbroken);
    if (stands_out_in_running(report, site))
        page_line(page, STYLE_PLAIN, "%*sthis is %s of all the time spent running", DETAIL, "",
                  text_percent(share_of_running(report, site)).text);
    g_autofree char *faults = detailed ? name_site_faults(report->profile, site) : NULL;
    if (faults)
        page_line(page, STYLE_PLAIN, "%*s%s", DETAIL, "", faults);
    if (detailed)
        write_callers(page, report->catalog, site);
    if (detailed || site->key.wait_class == CLASS_LOCK)
        holder_lines_write(page, report, site, DETAIL, layout.rows);
}

/* The rows after it may be among its sites. */
static void write_scatter(Page *page, const Report *report, const Scatter *scatter)
{
    Frame function = *scatter->frame;
    function.file = NULL;
    g_autofree char *state = name_state(scatter->largest->sample, scatter->largest->state);
    page_pad(page, NUMBER);
    rows_add_ranked_share(page, report, &scatter->tally);
    page_pad(page, THREADS);
    page_add(page, STYLE_PLAIN, "%5s",
             text_threads(tally_threads(&scatter->tally, report->profile)).text);
    page_pad(page, STATE);
    page_add_class(page, scatter->largest->key.wait_class, state);
    page_pad(page, WHERE);
    page_add(page, STYLE_PLAIN, "%s sites within ",
             text_count(g_hash_table_size(scatter->sites)).text);
    g_autofree char *name = name_location(report->catalog, &function, page_room(page));
    page_line(page, STYLE_BOLD, "%s", name);
}

static void write_rows(Page *page, const Report *report, const GPtrArray *rows, int on_column,
                       Layout layout)
{
    FOR_EACH (const Site, site, rows)
        write_row(page, report, site, on_column, layout);
}

/* The ranked sites that have no row. */
static void write_rest(Page *page, const Report *report, const GPtrArray *rows,
                       const GPtrArray *waits)
{
    double share = 0;
    guint count = 0;
    FOR_EACH (const Site, site, report->sites) {
        if (!site->rank ||
            g_ptr_array_find((GPtrArray *)(site->awaits_work ? waits : rows), site, NULL))
            continue;
        share += site->share.value;
        count++;
    }
    rows_write_rest(page, share, count, "site");
    page_end_line(page);
}

/* A program that mostly waits has its work far down the table. */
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
            any_hidden |= site->rank > rows;
        }
    }
    if (!any_hidden || !selection_runs_notably(report->selection))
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

static void write_folded(Page *page, const Report *report, int on_column, Layout layout)
{
    static const char *const words[] = {[STANDING_JOIN] = "waiting for others",
                                        [STANDING_NOT_RUN] = "did not run",
                                        [STANDING_KNOWN_IDLE] = "known to be idle"};
    g_autoptr(GPtrArray) folded = g_ptr_array_new();
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    g_autoptr(GHashTable) services = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Site, site, report->sites) {
        if (site->rank || (layout.is_tight && site->key.standing == STANDING_JOIN) ||
            (!report->options->top && tally_threads(&site->tally, report->profile) < 0.05))
            continue;
        if (site->sample->kind == KIND_SERVICE && !report->options->top) {
            FOR_EACH (const Entry, entry, site->entries)
                g_hash_table_add(services, GUINT_TO_POINTER(entry->cell->thread));
        } else {
            g_ptr_array_add(folded, (void *)site);
        }
        if (!g_ptr_array_find(reasons, words[site->key.standing], NULL))
            g_ptr_array_add(reasons, (void *)words[site->key.standing]);
    }
    if (!reasons->len)
        return;
    g_ptr_array_add(reasons, NULL);
    g_autofree char *why = g_strjoinv(", ", (char **)reasons->pdata);
    page_add(page, STYLE_BOLD, "  not ranked: %s", why);
    page_line(page, STYLE_DIM, "%s", page_room(page) > 20 ? " (--idle ranks them)" : "");
    guint shown = folded->len <= layout.folded + 1 ? folded->len : layout.folded;
    guint threads = 0;
    for (guint i = 0; i < folded->len; i++) {
        if (i < shown)
            write_folded_row(page, report, folded->pdata[i], on_column);
        else
            threads += ((const Site *)folded->pdata[i])->thread_count;
    }
    if (g_hash_table_size(services))
        page_line(page, STYLE_PLAIN, "%5s × the runtime's own service threads",
                  text_count(g_hash_table_size(services)).text);
    if (threads)
        page_line(page, STYLE_DIM, "%5s more threads at %u sites (--top N shows them)",
                  text_count(threads).text, folded->len - shown);
    page_end_line(page);
}

/* Objects line up, as far as the sites' widths allow. */
static int find_on_column(const Page *page, const Report *report, const GPtrArray *rows)
{
    enum {
        LEAST_OBJECT = 20,
        LEAST_SITE = 16
    };
    int widest = LEAST_SITE;
    FOR_EACH (const Site, site, rows) {
        g_autofree char *where = name_place(report, site, page->width - WHERE);
        if (WHERE + text_width(where) + GAP + LEAST_OBJECT <= page->width)
            widest = MAX(widest, text_width(where));
    }
    return WHERE + widest + GAP;
}

static void write_table(Page *page, const Report *report, const Scatter *scatter, Layout layout)
{
    g_autoptr(GPtrArray) rows = choose_rows(report, false, layout.rows);
    g_autoptr(GPtrArray) waits = choose_rows(report, true, layout.folded);
    layout.rows = rows->len;
    int on_column = find_on_column(page, report, rows);
    page_line(page, STYLE_DIM, "%-*s%-*s%s", WHERE, "  # samples threads  state", on_column - WHERE,
              "where", "on");
    if (scatter->frame)
        write_scatter(page, report, scatter);
    write_rows(page, report, rows, on_column, layout);
    if (waits->len)
        page_line(page, STYLE_BOLD, "  waiting for work, or for each other");
    write_rows(page, report, waits, on_column, layout);
    write_rest(page, report, rows, waits);
    if (!layout.is_tight)
        write_running(page, report, layout.rows, on_column);
    write_folded(page, report, on_column, layout);
}

static bool fits_screen(const Page *page, const Report *report, const Scatter *scatter,
                        Layout layout)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Page draft = {.text = text, .width = page->width};
    write_table(&draft, report, scatter, layout);
    return page_lines(page) + page_lines(&draft) <= LAST_LINE;
}

void site_table_write(Page *page, const Report *report)
{
    unsigned top = report->options->top;
    size_t choice = 0;
    g_auto(Scatter) scatter = rollup_find_scatter(report->catalog, report->sites);
    while (!top && choice + 1 < G_N_ELEMENTS(layouts) &&
           !fits_screen(page, report, &scatter, layouts[choice]))
        choice++;
    write_table(page, report, &scatter, top ? (Layout){top, top, top, false} : layouts[choice]);
}
