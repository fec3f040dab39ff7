/* Decides which of an event loop's absences from its wait were stalls.
 *
 * A busy loop passes through its wait between two pauses, so a row of samples away from it proves
 * nothing by itself. One unbroken wait is certain. Otherwise the row must stay within one function
 * for longer than chance allows, given how common that function is. */
#pragma once

#include "profile/sample.h"

/* Consecutive pauses at which a loop's thread was within one function, and not at its wait. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t thread;
    uint32_t sample;  /* one of them, of the commonest class */
    uint32_t depth;   /* how many of its outermost frames all of them share */
    uint32_t steps;   /* pauses before which the thread had run: 1 for an unbroken wait */
    uint32_t blocked; /* steps before which it had waited unseen, if no sample was a wait */
    uint32_t entries; /* how often the function was entered in all */
    float share;      /* the function's: the most of before, after, and overall */
    bool is_open;     /* it had not ended by the last pause */
    bool serves_many; /* its loop waits on several things, and not for one client */
} Stall;

/* Whether it could still pass, as `share` and `entries` rise with what is learned later. */
bool stall_is_possible(const Stall *candidate);

/* `candidates` are one thread's, in the order of their ends, and inner ones first. Appends to
 * `stalls` those that pass, none of which overlap. */
void stalls_judge(const GArray *candidates, GArray *stalls);

/* Sorts them longest first, and drops all but the first thousand. */
void stalls_keep_longest(GArray *stalls);
