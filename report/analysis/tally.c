#include "report/analysis/tally.h"

#include <math.h>

/* Standard errors that no number of pauses lessens, fitted to scripts/calibrate. The counters take
 * our stops and a hypervisor's steal for waiting. And they say nothing of which short wait it was.
 */
#define COUNTER_ERROR 0.01
#define SHORT_WAIT_ERROR 0.12

#define ADD_FIELDS(tally, part)                                                                    \
    (tally)->samples += (part)->samples;                                                           \
    (tally)->ns += (part)->ns;                                                                     \
    (tally)->raw_ns += (part)->raw_ns;                                                             \
    (tally)->weighed_ns[false] += (part)->weighed_ns[false];                                       \
    (tally)->weighed_ns[true] += (part)->weighed_ns[true];                                         \
    (tally)->doubtful_ns += (part)->doubtful_ns;                                                   \
    for (int batch = 0; batch < PROFILE_BATCHES; batch++)                                          \
    (tally)->batch_ns[batch] += (part)->batch_ns[batch]

void tally_add(Tally *tally, const Cell *cell)
{
    ADD_FIELDS(tally, cell);
}

void tally_merge(Tally *tally, const Tally *other)
{
    ADD_FIELDS(tally, other);
}

static double systematic_variance(const Tally *part, const Tally *whole, double share)
{
    const int64_t *all_ns = whole->weighed_ns;
    double waiting = all_ns[false] ? ratio(part->weighed_ns[false], all_ns[false]) : share;
    double running = all_ns[true] ? ratio(part->weighed_ns[true], all_ns[true]) : share;
    double counters =
        COUNTER_ERROR * (running - waiting) * ratio(all_ns[false] + all_ns[true], whole->ns);
    double split = MIN(ratio(part->doubtful_ns, whole->doubtful_ns), 1);
    double waits = SHORT_WAIT_ERROR * ratio(whole->doubtful_ns, whole->ns);
    return counters * counters + waits * waits * split * (1 - split);
}

/* From the differences between neighbouring batches. Their spread around the mean would count a
 * program's phases as noise, though pauses cover every phase evenly. */
static double share_variance(const Tally *part, const Tally *whole, double share, unsigned batches)
{
    double squares = 0;
    for (unsigned batch = 1; batch < batches; batch++) {
        double step = part->batch_ns[batch] - part->batch_ns[batch - 1] -
                      share * (whole->batch_ns[batch] - whole->batch_ns[batch - 1]);
        squares += step * step;
    }
    return squares * batches / (2.0 * (batches - 1)) / ((double)whole->ns * (double)whole->ns);
}

/* Student's t at 97.5%, by the first terms of its expansion around the normal quantile. */
static double quantile(double freedom)
{
    return 1.96 + 2.37 / freedom + 2.82 / (freedom * freedom) + 2.6 / pow(freedom, 3);
}

/* Wilson's interval, for as many independent samples as would give the measured variance. */
Estimate tally_share(const Tally *part, const Tally *whole, const Profile *profile)
{
    double share = MIN(ratio(part->ns, whole->ns), 1);
    unsigned batches = profile->batch_count;
    if (batches < 2 || !whole->ns)
        return (Estimate){share, 0, 1};
    double pauses = (double)CLAMP(whole->samples, 1, profile->total.pauses);
    /* Even a share that never varied may have done so between two pauses. */
    double variance =
        MAX(share_variance(part, whole, share, batches), share * (1 - share) / (pauses * pauses)) +
        systematic_variance(part, whole, share);
    double count = share > 0 && share < 1 ? share * (1 - share) / variance : pauses;
    double z = quantile(2.0 * (batches - 1) / 3);
    double pull = z * z / count;
    double middle = (share + pull / 2) / (1 + pull);
    double half = z * sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull);
    return (Estimate){share, CLAMP(middle - half, 0, share), CLAMP(middle + half, share, 1)};
}

double tally_threads(const Tally *tally, const Profile *profile)
{
    return ratio(tally->ns, profile->total.wall_ns);
}
