#include "profile/stalls.h"

#include "profile/lists.h"

#include <math.h>

/* The rows of that length that chance would give in the whole run. */
#define MOST_CHANCE 0.001

/* The chance that a stall's neighbours merely happen to be in the same outer function. */
#define MOST_CHANCE_OF_MORE 0.005

/* Beyond this a loop is saturated, and its gaps are too rare to be counted well. */
#define MOST_SHARE 0.85

#define LEAST_LENGTH_NS (20 * NS_PER_MS)

enum {
    LEAST_STEPS = 4,
    MOST_STALLS = 1000
};

bool stall_is_possible(const Stall *candidate)
{
    /* The first two steps have no counters to compare. */
    bool has_waited_unseen = candidate->blocked && 2 * candidate->blocked + 2 >= candidate->steps;
    return candidate->end_ns - candidate->start_ns >= LEAST_LENGTH_NS &&
           (candidate->steps == 1 || (candidate->share < MOST_SHARE && !has_waited_unseen));
}

void stalls_judge(const GArray *candidates, GArray *stalls)
{
    guint first = stalls->len;
    FOR_EACH_VALUE (const Stall, candidate, candidates) {
        guint kept = stalls->len;
        double new_steps = candidate->steps - 1;
        Stall whole = *candidate;
        for (; kept > first; kept--) {
            const Stall *inner = &g_array_index(stalls, Stall, kept - 1);
            if (inner->start_ns < candidate->start_ns)
                break;
            new_steps -= inner->steps - 1;
            /* A pause on the way into a long call, or out of it, does not hide that call. */
            if (4 * (inner->end_ns - inner->start_ns) > 3 * (whole.end_ns - whole.start_ns)) {
                whole.sample = inner->sample;
                whole.depth = inner->depth;
            }
        }
        double chance = pow(candidate->share, new_steps);
        bool passes = kept < stalls->len
                          ? chance < MOST_CHANCE_OF_MORE
                          : candidate->steps == 1 || (candidate->steps >= LEAST_STEPS &&
                                                      candidate->entries * chance < MOST_CHANCE);
        if (passes && stall_is_possible(candidate))
            g_array_append_vals(g_array_set_size(stalls, kept), &whole, 1);
    }
}

static int compare_lengths(const void *a, const void *b)
{
    const Stall *first = a, *second = b;
    return COMPARE(second->end_ns - second->start_ns, first->end_ns - first->start_ns);
}

void stalls_keep_longest(GArray *stalls)
{
    g_array_sort(stalls, compare_lengths);
    g_array_set_size(stalls, MIN(stalls->len, MOST_STALLS));
}
