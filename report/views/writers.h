/* Each view's text and JSON, from the file of that name. views.c has their table. */
#pragma once

#include "report/report.h"
#include "report/text/text.h"

void site_table_write(Page *page, const Report *report);
void lines_write_text(Page *page, const Report *report);
void functions_write_text(Page *page, const Report *report);
void stacks_write_text(Page *page, const Report *report);
void tree_write_text(Page *page, const Report *report);
void threads_write_text(Page *page, const Report *report);
void processes_write_text(Page *page, const Report *report);
void objects_write_text(Page *page, const Report *report);
void timeline_write_text(Page *page, const Report *report);
void stalls_write_text(Page *page, const Report *report);
void around_write_text(Page *page, const Report *report);
void raw_write_text(Page *page, const Report *report);
void charges_write_text(Page *page, const Report *report);
void dump_write_text(Page *page, const Report *report);

void lines_add_json(json_t *root, const Report *report);
void functions_add_json(json_t *root, const Report *report);
void stacks_add_json(json_t *root, const Report *report);
void tree_add_json(json_t *root, const Report *report);
void threads_add_json(json_t *root, const Report *report);
void processes_add_json(json_t *root, const Report *report);
void objects_add_json(json_t *root, const Report *report);
void timeline_add_json(json_t *root, const Report *report);
void stalls_add_json(json_t *root, const Report *report);
void around_add_json(json_t *root, const Report *report);
void raw_add_json(json_t *root, const Report *report);
void charges_add_json(json_t *root, const Report *report);
void dump_add_json(json_t *root, const Report *report);

/* How many sites the table shows at most. */
unsigned site_table_rows(const Report *report);

/* For the default listing: a line, if a stall stands out. */
void stalls_write_mention(Page *page, const Report *report);
