/* What the live view scrolls through: lines of text, and which of them are sites. It refers to no
 * profile, so it can be drawn while sampling goes on. */
#pragma once

#include "report/report.h"

typedef struct {
    int line;
    SiteKey key;
} SiteRow;

typedef struct {
    char **lines;
    int line_count;
    GArray *rows; /* of SiteRow, from the top down */
} Sheet;

/* Of the opened site, or of the listing if that is NULL. It reads the profile's catalog. */
Sheet *sheet_of_report(Profile *profile, const ReportOptions *options, const SiteKey *opened,
                       int width);

Sheet *sheet_of_page(const Page *page);
void sheet_free(Sheet *sheet);

/* The index of that site's row, or -1. */
int sheet_find(const Sheet *sheet, const SiteKey *key);

static inline const SiteRow *sheet_row(const Sheet *sheet, int index)
{
    return &g_array_index(sheet->rows, SiteRow, index);
}
