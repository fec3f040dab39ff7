/* Renders a profile: one of the views, in one of the formats. */
#pragma once

#include "report/analysis/sites.h"

#include <jansson.h>

typedef struct Page Page;
typedef struct Report Report;

typedef struct {
    const char *name;
    /* What stands between the histogram and the footer. */
    void (*write_text)(Page *page, const Report *report);
    /* Adds its own fields, beside those that every view has. May be NULL. */
    void (*add_json)(json_t *root, const Report *report);
    bool needs_timeline;
    bool shows_one_pause;
} View;

typedef struct {
    const char *name;
    const char *const *extensions; /* NULL-terminated, with their dots */
    void (*write)(Page *page, const Report *report);
    bool needs_timeline;
    bool is_binary;
} Format;

typedef struct {
    Filter filter;
    char *typed_selection; /* the options that gave the filter and the range; or NULL */
    const View *view;
    const Format *format;
    unsigned top;       /* rows; 0 for as many as suit one screen */
    char *around;       /* FUNCTION or FILE:LINE */
    GPtrArray *charges; /* of GRegex */
    unsigned raw;       /* how many samples */
    int64_t step_ns;    /* 0 for the usual */
    int64_t from_ns;
    int64_t to_ns;        /* 0 for no end */
    bool has_time_of_day; /* those two were given by it */
    int64_t window_start_ns;
    bool unweighted;
    unsigned owner; /* of the recordings that are shown: see sources.h */
    bool adds_dump; /* text and JSON also have every thread's stack at the latest pause */
    bool is_window; /* one of --every's, which says when it was; JSON then takes one line */
} ReportOptions;

/* How a profile must be folded for these options. */
ProfileOptions report_profile_options(const ReportOptions *options);

void report_options_clear(ReportOptions *options);

struct Report {
    const ReportOptions *options;
    const Profile *profile;
    const Catalog *catalog;
    Selection *selection;
    GPtrArray *sites; /* of Site, with their holders */
};

/* Settles the profile, which must then stay as it is, and analyses it. */
Report report_build(Profile *profile, const ReportOptions *options, const Filter *filter);
void report_clear(Report *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

/* Builds the report that the options ask for, and appends it to the page. */
void report_write(Page *page, Profile *profile, const ReportOptions *options);

static inline unsigned report_rows(const Report *report, unsigned usual)
{
    return report->options->top ? report->options->top : usual;
}
