#include "report/live/sheet.h"

#include "report/formats/writers.h"
#include "report/live/site_page.h"

/* Two sites can differ only in whether they are idle, and a site can change sides. */
enum {
    DIFFERENT,
    SAME_LINE,
    SAME
};

static int likeness(const SiteKey *a, const SiteKey *b)
{
    if (memcmp(a, b, offsetof(SiteKey, standing)) != 0)
        return DIFFERENT;
    return a->standing == b->standing ? SAME : SAME_LINE;
}

int sheet_find(const Sheet *sheet, const SiteKey *key)
{
    for (int wanted = SAME; wanted > DIFFERENT; wanted--) {
        for (int i = 0; i < (int)sheet->rows->len; i++) {
            if (likeness(&sheet_row(sheet, i)->key, key) == wanted)
                return i;
        }
    }
    return -1;
}

static const Site *find_site(const Report *report, const SiteKey *key)
{
    for (int wanted = SAME; wanted > DIFFERENT; wanted--) {
        FOR_EACH (const Site, site, report->sites) {
            if (likeness(&site->key, key) == wanted)
                return site;
        }
    }
    return NULL;
}

Sheet *sheet_of_page(const Page *page)
{
    g_autoptr(GString) text = g_string_new(page->text->str);
    g_string_replace(text, "(--top N shows them)", "(+ shows more)", 0);
    g_string_replace(text, "(--idle ranks them)", "(i ranks them)", 0);
    g_string_replace(text, "--step, --from and --to zoom in", "a shorter --window zooms in", 0);
    Sheet *sheet = g_new0(Sheet, 1);
    sheet->lines = g_strsplit(g_strchomp(text->str), "\n", -1);
    sheet->line_count = (int)g_strv_length(sheet->lines);
    sheet->rows = g_array_new(false, false, sizeof(SiteRow));
    int line = 0;
    size_t offset = 0;
    for (guint i = 0; page->marks && i < page->marks->len; i++) {
        const Mark *mark = &g_array_index(page->marks, Mark, i);
        for (; offset < mark->offset; offset++)
            line += page->text->str[offset] == '\n';
        g_array_append_vals(sheet->rows, &(SiteRow){line, mark->site->key}, 1);
    }
    return sheet;
}

void sheet_free(Sheet *sheet)
{
    g_strfreev(sheet->lines);
    g_array_unref(sheet->rows);
    g_free(sheet);
}

Sheet *sheet_of_report(Profile *profile, const ReportOptions *options, const SiteKey *opened,
                       int width)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) marks = g_array_new(false, false, sizeof(Mark));
    Page page = {.text = text, .width = width, .colour = true, .marks = marks};
    g_auto(Report) report = report_build(profile, options, &options->filter);
    const Site *site = opened ? find_site(&report, opened) : NULL;
    if (!profile->total.pauses)
        page_line(&page, STYLE_PLAIN, "No pause has been made yet.");
    else if (!report.selection->entries->len)
        page_line(&page, STYLE_PLAIN, "No sample matches the selection. x selects them all again.");
    else if (!opened)
        listing_write(&page, &report);
    else if (site)
        site_page_write(&page, &report, site);
    else
        page_line(&page, STYLE_PLAIN, "No thread has been at this site lately. Esc goes back.");
    return sheet_of_page(&page);
}
