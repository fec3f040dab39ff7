/* Sums the selected samples and the kernel's counters over equal steps of time. */
#pragma once

#include "report/analysis/sites.h"

typedef struct {
    const Site *site; /* or NULL */
    int64_t ns;
} SiteTime;

typedef struct {
    int64_t sampled_ns; /* by the run that sampled the most of it */
    int64_t run_ns;
    uint32_t run;
    int64_t class_ns[CLASS_COUNT];
    Usage usage;
    SiteTime main;   /* that has the most of it */
    SiteTime risen;  /* that is furthest above its average over all steps, and by how much */
    SiteTime latest; /* to be added */
} Step;

typedef struct {
    int64_t step_ns;
    int64_t first; /* counted in steps from when sampling began */
    guint count;
    Step *steps;
} Timeline;

/* The step is widened if there would be more than `rows`. */
Timeline timeline_build(const Selection *selection, const GPtrArray *sites, int64_t step_ns,
                        guint rows);
void timeline_clear(Timeline *timeline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timeline, timeline_clear)

/* In threads. 0 unless the step's risen site stands out by more than chance would make it. */
double timeline_rise(const Step *step, const Profile *profile);

int64_t timeline_start_of(const Timeline *timeline, guint index);
