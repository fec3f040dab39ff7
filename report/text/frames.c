#include "report/text/frames.h"

#include "report/text/names.h"

enum {
    INDENT = 6
};

static void write_frame(Page *page, const Catalog *catalog, const Frame *frame, bool is_site,
                        unsigned repeats)
{
    g_autoptr(GString) suffix = g_string_new(NULL);
    if (repeats > 1)
        g_string_append_printf(suffix, "  × %s", text_count(repeats).text);
    if (frame->function && !frame->file && frame->function[0] != '[')
        g_string_append_printf(suffix, "  %s", catalog_module(catalog, frame->module)->name);
    if (frame->flags & FRAME_INLINED)
        g_string_append(suffix, "  (inlined)");
    else if (frame->flags & FRAME_INFERRED)
        g_string_append(suffix, "  (inferred)");
    g_autofree char *tail = text_fit(suffix->str, page->width / 2);
    page_add(page, STYLE_BOLD, "%*s", INDENT + (is_site ? 2 : 0), is_site ? "▸ " : "");
    g_autofree char *location = name_location(catalog, frame, page_room(page) - text_width(tail));
    page_add(page,
             is_site                        ? STYLE_BOLD
             : frame->flags & FRAME_RUNTIME ? STYLE_DIM
                                            : STYLE_PLAIN,
             "%s", location);
    page_line(page, STYLE_DIM, "%s", tail);
}

static void write_source(Page *page, Sources *sources, const Frame *frame)
{
    g_autofree char *source =
        sources && !(frame->flags & FRAME_RUNTIME) ? sources_line(sources, frame) : NULL;
    if (source)
        page_line(page, STYLE_DIM, "%*s%s", INDENT + 4, "", source);
}

/* Up to, but without, the stack `end`. */
static void write_frames(Page *page, const Catalog *catalog, const Sample *sample, uint32_t end,
                         Sources *sources)
{
    for (uint32_t at = sample->stack; at != end;) {
        uint32_t frame = catalog_stack(catalog, at)->frame;
        unsigned repeats = 0;
        bool is_site = false;
        for (; at != end && catalog_stack(catalog, at)->frame == frame; repeats++) {
            is_site |= at == sample->site;
            at = catalog_stack(catalog, at)->parent;
        }
        write_frame(page, catalog, catalog_frame(catalog, frame), is_site, repeats);
        write_source(page, sources, catalog_frame(catalog, frame));
    }
    if (sample->end != STACK_COMPLETE)
        page_line(page, STYLE_PLAIN, "%*s[%s: %s]", INDENT, "", sample->stack ? "cut" : "no stack",
                  name_absence(sample));
}

void frames_write(Page *page, const Catalog *catalog, const Sample *sample)
{
    write_frames(page, catalog, sample, 0, NULL);
}

void frames_write_sample(Page *page, const Catalog *catalog, const Sample *sample, Sources *sources)
{
    g_autofree char *state = name_state(sample, sample->state);
    g_autofree char *object = name_object(catalog, sample);
    page_add(page, STYLE_PLAIN, "  ");
    page_add_class(page, sample->wait_class, state);
    g_autofree char *fitted = text_fit_middle(object, page_room(page) - 2);
    page_line(page, STYLE_PLAIN, "%s%s", *object ? "  " : "", fitted);
    uint32_t start_up = 0;
    for (uint32_t at = sample->stack; at && !sample->end; at = catalog_stack(catalog, at)->parent) {
        if (!(catalog_innermost_frame(catalog, at)->flags & FRAME_RUNTIME))
            start_up = catalog_stack(catalog, at)->parent;
    }
    write_frames(page, catalog, sample, start_up, sources);
    page_end_line(page);
}
