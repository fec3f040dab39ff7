#include "report/analysis/limit/limit.h"
#include "tests/unit/report/scene.h"

#include <criterion/criterion.h>

enum {
    STAGES = 3,
    CYCLE = 10
};

typedef struct {
    LimitKind kind;
    uint32_t thread, next;
    double speedup;
} Verdict;

/* In each cycle, a stage runs for its number of pauses, and waits for the others in the rest. */
static Verdict judge_pipeline(const int busy[STAGES], int pauses)
{
    static const char *const work[] = {"read", "parse", "store"};
    static const char *const waits[] = {"read;push", "parse;pop", "store;pop"};
    g_auto(Scene) scene = scene_new(STAGES, false);
    for (int pause = 0; pause < pauses; pause++) {
        uint32_t samples[STAGES];
        for (int i = 0; i < STAGES; i++)
            samples[i] = pause % CYCLE < busy[i] ? scene_sample(&scene, CLASS_RUNNING, work[i])
                                                 : scene_sample(&scene, CLASS_SYNC, waits[i]);
        scene_pause(&scene, samples, STAGES);
    }
    profile_settle(scene.profile);
    Filter filter = {0};
    g_autoptr(Selection) selection = selection_new(scene.profile, &filter);
    g_autoptr(Limit) limit = limit_find(selection);
    if (!limit_is_named(limit))
        return (Verdict){.kind = limit->kind};
    return (Verdict){limit->kind, limit->stage->sum.thread, limit->forecast.next->sum.thread,
                     limit_speedup(limit, scene.profile)};
}

Test(limit, the_stage_that_never_waits_is_named_with_the_next)
{
    Verdict verdict = judge_pipeline((int[]){10, 4, 6}, 200);
    cr_assert(verdict.kind == LIMIT_STAGE && verdict.thread == 1 && verdict.next == 3);
    cr_assert_float_eq(verdict.speedup, 10.0 / 6, 0.01);
}

Test(limit, weak_evidence_names_nothing)
{
    cr_assert_lt(judge_pipeline((int[]){10, 9, 6}, 200).kind, LIMIT_STAGE, "two are level");
    cr_assert_lt(judge_pipeline((int[]){7, 2, 3}, 200).kind, LIMIT_STAGE, "all have time to spare");
    cr_assert_lt(judge_pipeline((int[]){10, 4, 6}, 30).kind, LIMIT_STAGE, "too few pauses");
}
