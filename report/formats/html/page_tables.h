/* The tables that the page's timeline refers to. They hold only what it uses, so that a page tells
 * nothing of what a selection left out. script/types.d.ts describes each. */
#pragma once

#include "report/formats/numbering.h"
#include "report/report.h"

enum {
    PAGE_NAME_WIDTH = 160
};

typedef struct {
    const Report *report;
    int *thread_rows; /* by id, from 1 */
    Numbering *pools;
    Numbering *groups;
    Numbering *holdings;
    Numbering *samples;
    Numbering *sites;
    Numbering *stacks;
    Numbering *frames;
    GPtrArray *bundles;    /* of the ranked samples */
    GHashTable *bundle_of; /* by a sample's id */
} PageTables;

void page_tables_init(PageTables *tables, const Report *report);
void page_tables_clear(PageTables *tables);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PageTables, page_tables_clear)

/* Each gives a row's number. A group is one pool's time in one sample; or one thread's, if that may
 * be idle. */
guint page_tables_add_group(PageTables *tables, guint pool, int lane, const Entry *entry);
guint page_tables_add_holding(PageTables *tables, guint group, const Holding *holding);

guint page_tables_add_site(PageTables *tables, const Sample *sample);

/* -1 for a thread that the page does not have. */
int page_tables_find_thread(const PageTables *tables, uint32_t thread);

/* Sets a field of `root` for each table. */
void page_tables_write(PageTables *tables, json_t *root);

/* With control characters made visible; null for NULL. The second frees its argument. */
json_t *page_text(const char *text);
json_t *page_take_text(char *text);
