#include "profile/trail.h"

enum {
    LEAST_TO_FOLD = 64
};

/* One stretch, and through `earlier` all those before it. */
struct Trail {
    Trail *earlier;
    GQueue later; /* of the trails that continue it, by their `link` */
    GList link;
    guint owners;
    int64_t idle_ns; /* from the start */
    TrailStep *steps;
    guint count, room;
};

/* Leaves one step for each cell. */
static void fold_steps(Trail *trail)
{
    guint kept = 0;
    for (guint i = 0; i < trail->count; i++) {
        TrailStep step = trail->steps[i];
        guint at = step.cell->folded_at;
        if (at < kept && trail->steps[at].cell == step.cell)
            trail->steps[at].ns += step.ns;
        else
            trail->steps[step.cell->folded_at = kept++] = step;
    }
    trail->count = kept;
}

static bool merge_step(TrailStep *last, TrailStep step)
{
    if (last->cell != step.cell || last->first_pause + last->pause_count != step.first_pause)
        return false;
    last->ns += step.ns;
    last->pause_count += step.pause_count;
    return true;
}

static void add_step(Trail *trail, TrailStep step)
{
    if (trail->count && merge_step(&trail->steps[trail->count - 1], step))
        return;
    if (trail->count == trail->room) {
        if (trail->count >= LEAST_TO_FOLD && !step.pause_count)
            fold_steps(trail);
        trail->room = MAX(trail->room, trail->count + trail->count / 2 + 2);
        trail->steps = g_renew(TrailStep, trail->steps, trail->room);
    }
    trail->steps[trail->count++] = step;
}

static void attach(Trail *trail, Trail *earlier)
{
    if (trail->earlier)
        g_queue_unlink(&trail->earlier->later, &trail->link);
    trail->earlier = earlier;
    if (earlier)
        g_queue_push_tail_link(&earlier->later, &trail->link);
}

/* The shorter list is added to the longer. */
static void hand_on_steps(Trail *trail, Trail *next)
{
    Trail *from = trail->count > next->count ? next : trail;
    Trail *to = from == next ? trail : next;
    for (guint i = 0; i < from->count; i++)
        add_step(to, from->steps[i]);
    g_free(from->steps);
    next->steps = to->steps;
    next->count = to->count;
    next->room = to->room;
}

/* Removes the stretches that are neither owned nor a fork. */
static void prune(Trail *trail)
{
    while (trail && !trail->owners && trail->later.length <= 1) {
        Trail *earlier = trail->earlier;
        Trail *next = g_queue_peek_head(&trail->later);
        if (next) {
            hand_on_steps(trail, next);
            attach(next, earlier);
        } else {
            g_free(trail->steps);
        }
        attach(trail, NULL);
        g_free(trail);
        trail = earlier;
    }
}

void trail_set(Trail **trail, Trail *other)
{
    Trail *before = *trail;
    if (other)
        other->owners++;
    *trail = other;
    if (before)
        before->owners--;
    prune(before);
}

void trail_add(Trail **trail, TrailStep step, bool is_idle)
{
    if (!*trail || (*trail)->owners > 1 || (*trail)->later.length) {
        Trail *own = g_new(Trail, 1);
        *own = (Trail){.link.data = own, .idle_ns = trail_idle_ns(*trail)};
        attach(own, *trail);
        trail_set(trail, own);
    }
    add_step(*trail, step);
    (*trail)->idle_ns += is_idle ? step.ns : 0;
}

int64_t trail_idle_ns(const Trail *trail)
{
    return trail ? trail->idle_ns : 0;
}

void trail_charge(const Trail *trail, GArray *stretches)
{
    for (; trail; trail = trail->earlier) {
        for (guint i = 0; i < trail->count; i++) {
            const TrailStep *step = &trail->steps[i];
            Stretch stretch = {step->cell, step->first_pause, step->pause_count};
            step->cell->budget_ns += step->ns;
            if (step->pause_count)
                g_array_append_val(stretches, stretch);
        }
    }
}
