#include "profile/trail.h"

enum {
    LEAST_TO_FOLD = 64
};

typedef struct {
    Cell *cell;
    int64_t ns;
} Step;

/* One stretch, and through `earlier` all those before it. */
struct Trail {
    Trail *earlier;
    GQueue later; /* of the trails that continue it, by their `link` */
    GList link;
    guint owners;
    int64_t idle_ns; /* from the start */
    Step *steps;
    guint count, room;
};

/* Leaves one step for each cell. */
static void fold_steps(Trail *trail)
{
    guint kept = 0;
    for (guint i = 0; i < trail->count; i++) {
        Step step = trail->steps[i];
        guint at = step.cell->folded_at;
        if (at < kept && trail->steps[at].cell == step.cell)
            trail->steps[at].ns += step.ns;
        else
            trail->steps[step.cell->folded_at = kept++] = step;
    }
    trail->count = kept;
}

static void add_step(Trail *trail, Step step)
{
    if (trail->count && trail->steps[trail->count - 1].cell == step.cell) {
        trail->steps[trail->count - 1].ns += step.ns;
        return;
    }
    if (trail->count == trail->room) {
        if (trail->count >= LEAST_TO_FOLD)
            fold_steps(trail);
        trail->room = MAX(trail->room, trail->count + trail->count / 2 + 2);
        trail->steps = g_renew(Step, trail->steps, trail->room);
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

void trail_add(Trail **trail, Cell *cell, int64_t ns, bool is_idle)
{
    if (!*trail || (*trail)->owners > 1 || (*trail)->later.length) {
        Trail *own = g_new(Trail, 1);
        *own = (Trail){.link.data = own, .idle_ns = trail_idle_ns(*trail)};
        attach(own, *trail);
        trail_set(trail, own);
    }
    add_step(*trail, (Step){cell, ns});
    (*trail)->idle_ns += is_idle ? ns : 0;
}

int64_t trail_idle_ns(const Trail *trail)
{
    return trail ? trail->idle_ns : 0;
}

void trail_charge(const Trail *trail)
{
    for (; trail; trail = trail->earlier) {
        for (guint i = 0; i < trail->count; i++)
            trail->steps[i].cell->budget_ns += trail->steps[i].ns;
    }
}
