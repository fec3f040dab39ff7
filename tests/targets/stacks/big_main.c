/* A thread that keeps sleeping at the end of a new random path through the copies of
 * big_unit.cpp. */
#include "tests/targets/target.h"

enum {
    MAX_UNITS = 10000,
    DEPTH = 8
};

void add_unit(void (*visit)(int depth));
void visit_any_unit(int depth);

static void (*units[MAX_UNITS])(int depth);
static int unit_count;

void add_unit(void (*visit)(int depth))
{
    MUST(unit_count < MAX_UNITS);
    units[unit_count++] = visit;
}

void visit_any_unit(int depth)
{
    if (depth)
        units[random() % unit_count](depth);
    else
        usleep(5000);
    KEEP_FRAME();
}

static void *wander(void *unused)
{
    for (;;)
        visit_any_unit(DEPTH);
    return unused;
}

int main(void)
{
    start_thread("wanderer", wander, NULL);
    serve(NULL);
}
