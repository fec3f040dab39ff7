/* The callers and callees of one function or line. */
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/rows.h"
#include "report/views/writers.h"

#include <string.h>

enum {
    WHERE = 14,
    USUAL_ROWS = 5, /* on each side */
    SUGGESTIONS = 3,
    WIDEST_NAME = 200
};

typedef enum {
    UNASKED,
    IS_PLACE,
    IS_OTHER
} Answer;

typedef struct {
    const Catalog *catalog;
    char *name; /* a function's or, with `line`, a file's */
    guint64 line;
    uint8_t *answers; /* Answer, by frame id */

    /* Under recursion the caller is the outermost call's and the callee the innermost's, so that
     * each side adds up to the place's own time. A missing one is the empty frame. */
    Groups *place;
    Groups *callers;
    Groups *callees;
    Groups *calls; /* as `callees`, but the examples are the lines that call them */
    int64_t recursive_ns;
} Around;

static void around_clear(Around *around)
{
    g_free(around->name);
    g_free(around->answers);
    groups_free(around->place);
    groups_free(around->callers);
    groups_free(around->callees);
    groups_free(around->calls);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Around, around_clear)

/* "b.c" ends "/a/b.c", and "push" ends "Queue::push". */
static bool ends_with_part(const char *whole, const char *part, const char *separators)
{
    if (!g_str_has_suffix(whole, part))
        return false;
    size_t before = strlen(whole) - strlen(part);
    return !before || strchr(separators, whole[before - 1]);
}

static bool matches(const Around *around, const Frame *frame)
{
    if (around->line)
        return frame->file && frame->line == around->line &&
               ends_with_part(frame->file, around->name, "/");
    g_autofree char *function = symbol_of_function(around->catalog, frame);
    g_autofree char *exact = symbol_of_frame(around->catalog, frame);
    g_autofree char *shortened = symbol_shorten(function);
    if (g_str_equal(function, around->name) || g_str_equal(exact, around->name) ||
        ends_with_part(shortened, around->name, ":."))
        return true;
    g_autoptr(GString) plain = g_string_new(NULL);
    int depth = 0;
    for (const char *at = shortened; *at; depth -= *at++ == '>') {
        depth += *at == '<';
        if (!depth)
            g_string_append_c(plain, *at);
    }
    return ends_with_part(plain->str, around->name, ":.");
}

static bool is_place(Around *around, uint32_t stack)
{
    uint32_t frame = catalog_stack(around->catalog, stack)->frame;
    if (around->answers[frame] == UNASKED)
        around->answers[frame] =
            matches(around, catalog_frame(around->catalog, frame)) ? IS_PLACE : IS_OTHER;
    return around->answers[frame] == IS_PLACE;
}

static void add_entry(Around *around, const Entry *entry)
{
    const Catalog *catalog = around->catalog;
    uint32_t innermost = 0;
    uint32_t outermost = 0;
    uint32_t callee = 0;
    for (uint32_t at = entry->sample->stack; at; at = catalog_stack(catalog, at)->parent) {
        if (is_place(around, at)) {
            innermost = innermost ? innermost : at;
            outermost = at;
        }
        callee = innermost ? callee : at;
    }
    if (!innermost)
        return;
    uint32_t direct = catalog_stack(catalog, outermost)->parent;
    uint32_t own = site_next_caller(catalog, direct, false);
    const Frame *caller = catalog_innermost_frame(catalog, own ? own : direct);
    const Frame *called = catalog_innermost_frame(catalog, callee);
    const Frame *place = catalog_innermost_frame(catalog, innermost);
    groups_add(around->place, (GroupKey){0}, entry, place);
    groups_add(around->callers, group_key_line(caller), entry, caller);
    groups_add(around->callees, group_key_function(called), entry, called);
    groups_add(around->calls, group_key_function(called), entry, place);
    around->recursive_ns += innermost != outermost ? entry->cell->ns : 0;
}

static Around look_around(const Report *report)
{
    Around around = {
        .catalog = report->catalog,
        .name = g_strdup(report->options->around),
        .answers = g_malloc0(catalog_count(report->catalog, TABLE_FRAMES) + 1),
        .place = groups_new(),
        .callers = groups_new(),
        .callees = groups_new(),
        .calls = groups_new(),
    };
    char *colon = strrchr(around.name, ':');
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT32, &around.line, NULL)) {
        *colon = '\0';
        /* As the listing prints it: "function file.c:12". */
        const char *space = strrchr(around.name, ' ');
        const char *file = space ? space + 1 : around.name;
        file += g_str_has_prefix(file, "./") ? 2 : 0;
        memmove(around.name, file, strlen(file) + 1);
    }
    FOR_EACH (const Entry, entry, report->selection->ranked_entries)
        add_entry(&around, entry);
    groups_sort(around.callers);
    groups_sort(around.callees);
    return around;
}

static void suggest(GString *text, const Around *around, const Selection *selection)
{
    const Catalog *catalog = around->catalog;
    g_autofree char *wanted = g_ascii_strdown(around->name, -1);
    g_autoptr(Groups) places = groups_new();
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        for (uint32_t at = entry->sample->stack; at; at = catalog_stack(catalog, at)->parent) {
            const Frame *frame = catalog_innermost_frame(catalog, at);
            groups_add(places, around->line ? group_key_line(frame) : group_key_function(frame),
                       entry, frame);
        }
    }
    groups_sort(places);
    for (guint i = 0, found = 0; i < places->all->len && found < SUGGESTIONS; i++) {
        const Frame *frame = group_example(groups_at(places, i));
        g_autofree char *name = around->line ? name_location(catalog, frame, WIDEST_NAME)
                                             : name_short_function(catalog, frame);
        g_autofree char *lower = g_ascii_strdown(name, -1);
        if (strstr(lower, wanted))
            g_string_append_printf(text, "%s%s", found++ ? ", " : " Like it: ", name);
    }
}

static void write_absence(Page *page, const Report *report, Around *around)
{
    bool is_idle = false;
    FOR_EACH_VALUE (const Entry, entry, report->selection->entries) {
        uint32_t at = entry->sample->stack;
        for (; at; at = catalog_stack(report->catalog, at)->parent)
            is_idle |= is_place(around, at);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    is_idle ? "%s is only in samples that are not ranked; add --idle."
                            : "%s is in no sample; --by function and --by line list what is.",
                    report->options->around);
    if (!is_idle)
        suggest(text, around, report->selection);
    page_paragraph_at(page, 2, STYLE_PLAIN, "%s", text->str);
    page_end_line(page);
}

static void write_row(Page *page, const Report *report, const Group *group, Style style,
                      const char *text)
{
    page_pad(page, 4);
    rows_add_ranked_share(page, report, &group->tally);
    page_pad(page, WHERE);
    g_autofree char *fitted = text_fit_middle(text, page_room(page) - CLASS_WIDTH);
    page_add(page, style, "%s", fitted);
    rows_end_with_class(page, group);
}

static const Frame *calling_line(const Around *around, const Group *callee)
{
    return group_example(groups_find(around->calls, callee->key));
}

static char *name_caller(const Around *around, const Group *caller, int width)
{
    const Frame *frame = group_example(caller);
    g_autofree char *where = name_location(around->catalog, frame, width - 2);
    return g_strconcat("← ", frame->module ? where : "(the stack ends here)", NULL);
}

static char *name_callee(const Around *around, const Group *callee, int width)
{
    const Frame *frame = group_example(callee);
    uint32_t line = around->line ? 0 : calling_line(around, callee)->line;
    g_autofree char *name = name_short_function(around->catalog, frame);
    g_autofree char *from = line ? g_strdup_printf(", at line %u", line) : g_strdup("");
    g_autofree char *fitted =
        text_fit_middle(frame->module ? name : "its own code", width - 2 - text_width(from));
    return g_strconcat("→ ", fitted, from, NULL);
}

static void write_side(Page *page, const Report *report, const Around *around, bool callers)
{
    const Groups *side = callers ? around->callers : around->callees;
    guint shown = MIN(side->all->len, report_rows(report, USUAL_ROWS));
    page_line(page, STYLE_DIM, "  %s", callers ? "callers" : "callees");
    for (guint i = 0; i < shown; i++) {
        g_autofree char *text = (callers ? name_caller : name_callee)(
            around, groups_at(side, i), page->width - WHERE - CLASS_WIDTH);
        write_row(page, report, groups_at(side, i), STYLE_PLAIN, text);
    }
    rows_write_rest(page, -1, side->all->len - shown, callers ? "caller" : "callee");
}

static double recursive_share(const Around *around)
{
    return ratio(around->recursive_ns, groups_at(around->place, 0)->tally.ns);
}

void around_write_text(Page *page, const Report *report)
{
    g_auto(Around) around = look_around(report);
    if (!around.place->all->len) {
        write_absence(page, report, &around);
        return;
    }
    page_line(page, STYLE_DIM, "%-*s%s", page->width - CLASS_WIDTH + 2, "  on stack", "spent in");
    write_row(page, report, groups_at(around.place, 0), STYLE_BOLD, report->options->around);
    if (around.recursive_ns)
        page_line(page, STYLE_DIM, "%*srecursive in %s of these samples, and counted once", WHERE,
                  "", text_percent(recursive_share(&around)).text);
    write_side(page, report, &around, true);
    write_side(page, report, &around, false);
    page_end_line(page);
}

static json_t *json_of_side(const Report *report, const Around *around, bool callers)
{
    const Groups *side = callers ? around->callers : around->callees;
    json_t *rows = json_array();
    FOR_EACH (const Group, group, side->all) {
        json_t *row =
            (callers ? json_of_frame : json_of_function)(report->catalog, group_example(group));
        json_object_update_new(row, json_of_group(report, group));
        if (!callers)
            json_object_set_new(row, "from",
                                json_of_frame(report->catalog, calling_line(around, group)));
        json_array_append_new(rows, row);
    }
    return rows;
}

void around_add_json(json_t *root, const Report *report)
{
    static const Group unseen;
    g_auto(Around) around = look_around(report);
    bool seen = around.place->all->len;
    json_t *object = json_join(json_pack("{ss}", "place", report->options->around),
                               json_of_group(report, seen ? groups_at(around.place, 0) : &unseen));
    json_add(object, "{so so so}", "recursive_percent",
             json_of_percent(seen ? recursive_share(&around) : 0), "callers",
             json_of_side(report, &around, true), "callees", json_of_side(report, &around, false));
    json_object_set_new(root, "around", object);
}
