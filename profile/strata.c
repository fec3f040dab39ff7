#include "profile/strata.h"

#include <glib.h>
#include <math.h>

/* In pauses. With less to expect, a second often has no running sample by chance. */
#define LEAST_RUNNING 5

/* Our stops and a hypervisor's steal look like waiting, and must not blow up one rare wait. */
#define MOST_GROWTH 6

/* No sample is discarded altogether. */
#define LEAST_FACTOR (1.0 / 64)

/* With this share of stops from afar landing on calls, none of those stops is believed. */
#define SUSPECT_CALLS 0.1

double stratum_running(const Stratum *stratum)
{
    const double *sampled = stratum->sampled;
    return sampled[PART_FAR_CODE] + sampled[PART_FAR_CALL] + sampled[PART_NEAR_CODE] +
           sampled[PART_NEAR_CALL];
}

bool stratum_is_sparse(const Stratum *stratum)
{
    return stratum->runnable < LEAST_RUNNING * stratum->pause &&
           stratum_running(stratum) < 2 * LEAST_RUNNING * stratum->pause;
}

/* Two standard errors of a share of `count` samples' worth of `whole`. */
static double chance(double part, double whole, double count)
{
    double share = CLAMP(part / whole, 0, 1);
    return 2 * whole * sqrt((share * (1 - share) + 1 / count) / count);
}

/* A stop from another core is drawn to system calls, so where that shows, stops from the thread's
 * own core stand for all. Surplus running is at calls too: it is waits that we ended or missed. */
static void share_running(const Stratum *stratum, double running, double *factors)
{
    const double *sampled = stratum->sampled;
    double near = sampled[PART_NEAR_CODE] + sampled[PART_NEAR_CALL];
    double far = sampled[PART_FAR_CODE] + sampled[PART_FAR_CALL];
    double whole = near + far + sampled[PART_SHORT_WAIT] + sampled[PART_LONG_WAIT];
    double seen = whole, far_trust = 1;
    if (near && sampled[PART_FAR_CALL] > SUSPECT_CALLS * far) {
        seen = near + stratum->near_waits;
        far_trust = LEAST_FACTOR;
    }
    double code = sampled[PART_NEAR_CODE] + far_trust * sampled[PART_FAR_CODE];
    double calls = sampled[PART_NEAR_CALL] + far_trust * sampled[PART_FAR_CALL];
    double surplus = code + calls - running * seen / whole;
    double call_trust = 1, noise = chance(running * seen / whole, seen, seen / stratum->pause);
    /* Half a standard error stays, so that calls do not lose all that chance gave the code. */
    if (calls && surplus > noise)
        call_trust = MAX(1 - (surplus - noise / 4) / calls, LEAST_FACTOR);
    double scale = running / (code + call_trust * calls);
    factors[PART_NEAR_CODE] = scale;
    factors[PART_NEAR_CALL] = scale * call_trust;
    factors[PART_FAR_CODE] = scale * far_trust;
    factors[PART_FAR_CALL] = scale * far_trust * call_trust;
}

bool stratum_correct(const Stratum *stratum, Correction *correction)
{
    double running = stratum_running(stratum);
    double brief = stratum->sampled[PART_SHORT_WAIT], lasting = stratum->sampled[PART_LONG_WAIT];
    double whole = running + brief + lasting;
    if (!whole || (!running && stratum_is_sparse(stratum)))
        return false;
    double lacking = MAX(stratum->runnable, running * LEAST_FACTOR) - running;
    *correction = (Correction){
        .is_biased = fabs(lacking) > chance(stratum->runnable, whole, whole / stratum->pause),
        .is_unseen = !running,
    };
    double from_brief = CLAMP(lacking, brief * (1 - MOST_GROWTH), brief * (1 - LEAST_FACTOR));
    /* A pause that came late stands for a long time, of which its wait may have had little. */
    double from_lasting =
        correction->is_biased ? CLAMP(lacking - from_brief, 0, lasting * (1 - LEAST_FACTOR)) : 0;
    correction->factors[PART_SHORT_WAIT] = brief ? 1 - from_brief / brief : 1;
    correction->factors[PART_LONG_WAIT] = lasting ? 1 - from_lasting / lasting : 1;
    if (running)
        share_running(stratum, running + from_brief + from_lasting, correction->factors);
    return running ? from_brief || from_lasting || correction->factors[PART_FAR_CALL] != 1
                   : correction->is_biased;
}
