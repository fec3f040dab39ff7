#include "profile/loops.h"

#include "profile/key.h"
#include "profile/stalls.h"
#include "profile/world_stops.h"

enum {
    NEARBY = 64, /* pauses before and after, in which a function's share is also measured */
    FEWEST_NEARBY = 8,
    WRAPPER_FRAMES = 2, /* by which one wait can differ in depth */
    MOST_CANDIDATES = 1024
};

/* A function, with those that called it. Below each is one with no function, for its own code. */
typedef struct Path {
    const struct Path *parent;
    uint64_t function;
    uint32_t depth;
    uint32_t entries;
    uint64_t pauses;
    uint64_t recent; /* a bit for each of the pauses before `left_at`, the latest lowest */
    uint64_t left_at;
} Path;

DEFINE_KEY(path, Path, function)

/* A loop's running totals. */
typedef struct {
    uint64_t pause;
    int64_t time_ns;
    uint32_t steps;
    uint32_t blocked;
    int64_t class_ns[CLASS_COUNT];
} Reading;

typedef struct {
    Path *path;
    Reading entry;
} Level;

typedef struct {
    Stall stall;
    const Path *path; /* NULL for an unbroken wait */
    uint64_t end;
    uint32_t pauses;
    uint32_t pauses_after;
} Candidate;

typedef struct {
    uint32_t thread;
    uint64_t first_pause;
    const Path *wait;
    bool is_wait_whole;
    bool serves_many;
    bool takes_turns; /* other threads wait in its place */
    bool is_held_up;  /* with its whole process, which is a stall of its own */
    uint32_t returns;
    Path away;
    GHashTable *paths;
    GHashTable *by_stack;
    GArray *levels; /* of Level, by depth: where it is now; empty at its wait */
    GArray *candidates;
    Reading now; /* at its latest step */
    uint32_t sample;
    uint32_t latest[CLASS_COUNT]; /* samples */
} Loop;

struct Loops {
    const Catalog *catalog;
    GHashTable *by_thread;
    WorldStops *world_stops;
    GArray *stalls; /* that have been judged */
    uint64_t pause;
    int64_t time_ns;
    int64_t forgotten_ns;
};

static void loop_free(Loop *loop)
{
    g_hash_table_unref(loop->paths);
    g_hash_table_unref(loop->by_stack);
    g_array_unref(loop->levels);
    g_array_unref(loop->candidates);
    g_free(loop);
}

Loops *loops_new(const Catalog *catalog)
{
    Loops loops = {catalog, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)loop_free),
                   world_stops_new(), .stalls = g_array_new(false, false, sizeof(Stall))};
    return g_memdup2(&loops, sizeof loops);
}

void loops_free(Loops *loops)
{
    g_hash_table_unref(loops->by_thread);
    g_hash_table_unref(loops->world_stops);
    g_array_unref(loops->stalls);
    g_free(loops);
}

static Loop *add_loop(Loops *loops, uint32_t thread)
{
    Loop *loop = g_new(Loop, 1);
    *loop = (Loop){thread,
                   loops->pause,
                   .paths = g_hash_table_new_full(path_hash, path_equal, g_free, NULL),
                   .by_stack = g_hash_table_new(NULL, NULL),
                   .levels = g_array_new(false, false, sizeof(Level)),
                   .candidates = g_array_new(false, false, sizeof(Candidate))};
    g_hash_table_insert(loops->by_thread, GUINT_TO_POINTER(thread), loop);
    return loop;
}

static Path *find_path(const Catalog *catalog, Loop *loop, uint32_t stack)
{
    Path *path = g_hash_table_lookup(loop->by_stack, GUINT_TO_POINTER(stack));
    if (path)
        return path;
    g_autoptr(GPtrArray) frames = catalog_frames(catalog, stack);
    path = &loop->away;
    for (guint i = 0; i <= frames->len; i++) {
        const Frame *frame = i < frames->len ? frames->pdata[i] : NULL;
        uint64_t function = !frame            ? 0
                            : frame->function ? (uintptr_t)frame->function
                                              : frame->entry ^ (uint64_t)frame->module << 48;
        path = key_intern(loop->paths, &(Path){path, function, .depth = i + 1}, sizeof *path);
    }
    g_hash_table_insert(loop->by_stack, GUINT_TO_POINTER(stack), path);
    return path;
}

/* Outside a loop, poll and select also serve to sleep, or to await one answer. */
static bool waits_for_events(const Sample *sample)
{
    const char *call = sample->wait_class == CLASS_RUNNING ? sample->object : sample->call;
    if (call && (g_str_has_prefix(call, "epoll_wait") || g_str_has_prefix(call, "epoll_pwait")))
        return sample->wait_class == CLASS_RUNNING || sample->wait_class == CLASS_IO ||
               sample->wait_class == CLASS_SLEEP;
    return call && sample->wait_class == CLASS_IO && sample->flags & SAMPLE_AWAITS_INPUT &&
           (strstr(call, "poll") || strstr(call, "select") || strstr(call, "io_uring"));
}

/* Its own wait is the outermost. A callback can run a loop too, as Node's execSync does. */
static bool is_at_wait(Loop *loop, const Sample *sample, const Path *path)
{
    bool is_whole = sample->end == STACK_COMPLETE;
    if (!waits_for_events(sample))
        return path == loop->wait && sample->wait_class == CLASS_RUNNING;
    if (!loop->wait || (is_whole && (!loop->is_wait_whole || path->depth < loop->wait->depth))) {
        loop->wait = path;
        loop->is_wait_whole = is_whole;
    }
    if (path == loop->wait && sample->wait_class != CLASS_RUNNING)
        loop->serves_many = sample->kind == KIND_POLL;
    return !sample->stack || sample->end == STACK_MOVED ||
           (is_whole == loop->is_wait_whole && path->depth <= loop->wait->depth + WRAPPER_FRAMES);
}

static Reading read_now(const Loops *loops, const Loop *loop)
{
    Reading now = loop->now;
    now.class_ns[catalog_sample(loops->catalog, loop->sample)->wait_class] +=
        loops->time_ns - now.time_ns;
    now.pause = loops->pause;
    now.time_ns = loops->time_ns;
    return now;
}

static float nearby_share(uint64_t pauses, uint64_t available)
{
    return (float)pauses / (float)CLAMP(available, FEWEST_NEARBY, NEARBY);
}

static uint64_t shift(uint64_t bits, uint64_t places)
{
    return places < NEARBY ? bits << places : 0;
}

static void count_as_after(GArray *candidates, const Level *level, uint64_t end)
{
    for (guint i = candidates->len; i-- > 0;) {
        Candidate *each = &g_array_index(candidates, Candidate, i);
        if (each->end + NEARBY <= level->entry.pause)
            return;
        if (each->path == level->path)
            each->pauses_after += MIN(end, each->end + NEARBY) - level->entry.pause;
    }
}

static Candidate measure(const Loop *loop, const Level *level, const Reading *now)
{
    const Reading *entry = &level->entry;
    const Path *path = level->path;
    WaitClass commonest = CLASS_RUNNING;
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        if (now->class_ns[each] - entry->class_ns[each] >
            now->class_ns[commonest] - entry->class_ns[commonest])
            commonest = each;
    }
    bool only_ran = now->class_ns[CLASS_RUNNING] - entry->class_ns[CLASS_RUNNING] ==
                    now->time_ns - entry->time_ns;
    uint64_t before = __builtin_popcountll(shift(path->recent, entry->pause - path->left_at));
    Stall stall = {entry->time_ns,
                   now->time_ns,
                   loop->thread,
                   loop->latest[commonest],
                   path->depth,
                   now->steps - entry->steps,
                   only_ran ? now->blocked - entry->blocked : 0,
                   .share = nearby_share(before, entry->pause - loop->first_pause)};
    return (Candidate){stall, path, now->pause, .pauses = now->pause - entry->pause};
}

/* Adds the candidates that end with its latest step, if it leaves all levels from `kept` on. */
static void end_levels(const Loop *loop, guint kept, const Reading *now, GArray *candidates)
{
    Candidate step = {
        {loop->now.time_ns, now->time_ns, loop->thread, loop->sample, UINT32_MAX, .steps = 1},
        .end = now->pause};
    if (loop->levels->len && !loop->is_held_up && now->pause - loop->now.pause > 1 &&
        stall_is_possible(&step.stall))
        g_array_append_val(candidates, step);
    for (guint depth = loop->levels->len; depth-- > kept;) {
        const Level *level = &g_array_index(loop->levels, Level, depth);
        count_as_after(candidates, level, now->pause);
        bool is_as_inner =
            depth + 1 < loop->levels->len && level[1].entry.pause == level->entry.pause;
        if (is_as_inner || now->steps - level->entry.steps < 2)
            continue;
        Candidate candidate = measure(loop, level, now);
        if (stall_is_possible(&candidate.stall))
            g_array_append_val(candidates, candidate);
    }
}

static void leave_levels(Loop *loop, guint kept, const Reading *now)
{
    end_levels(loop, kept, now, loop->candidates);
    for (guint depth = kept; depth < loop->levels->len; depth++) {
        const Level *level = &g_array_index(loop->levels, Level, depth);
        Path *path = level->path;
        uint64_t pauses = now->pause - level->entry.pause;
        path->recent = shift(path->recent, now->pause - path->left_at) | (shift(1, pauses) - 1);
        path->left_at = now->pause;
        path->pauses += pauses;
        path->entries++;
    }
    g_array_set_size(loop->levels, kept);
}

static void judge(const Loops *loops, const Loop *loop, const GArray *candidates, guint first_open,
                  GArray *stalls)
{
    g_autoptr(GArray) rated = g_array_new(false, false, sizeof(Stall));
    for (guint i = 0; i < candidates->len && !loop->takes_turns; i++) {
        const Candidate *each = &g_array_index(candidates, Candidate, i);
        Stall stall = each->stall;
        stall.is_open = i >= first_open;
        stall.serves_many = loop->serves_many;
        if (each->path) {
            uint64_t elsewhere = each->path->pauses - (stall.is_open ? 0 : each->pauses);
            float overall = (float)(elsewhere + 1) /
                            (float)(loops->pause - loop->first_pause - each->pauses + 2);
            float after = nearby_share(each->pauses_after, loops->pause - each->end);
            stall.share = MAX(stall.share, MAX(overall, after));
            stall.entries = each->path->entries + stall.is_open;
        }
        if (stall.end_ns > loops->forgotten_ns)
            g_array_append_val(rated, stall);
    }
    stalls_judge(rated, stalls);
}

static void settle(Loops *loops, Loop *loop)
{
    judge(loops, loop, loop->candidates, G_MAXUINT, loops->stalls);
    g_array_set_size(loop->candidates, 0);
}

static void enter_levels(Loop *loop, Path *path, const Reading *now)
{
    Path *shared = path;
    while (shared && (shared->depth >= loop->levels->len ||
                      g_array_index(loop->levels, Level, shared->depth).path != shared))
        shared = (Path *)shared->parent;
    leave_levels(loop, shared ? shared->depth + 1 : 0, now);
    g_array_set_size(loop->levels, path->depth + 1);
    for (; path != shared; path = (Path *)path->parent)
        g_array_index(loop->levels, Level, path->depth) = (Level){path, *now};
}

static void take_step(Loops *loops, Loop *loop, const Change *change)
{
    const Sample *sample = catalog_sample(loops->catalog, change->sample);
    Path *path = find_path(loops->catalog, loop, sample->stack);
    Reading now = read_now(loops, loop);
    if (is_at_wait(loop, sample, path)) {
        loop->returns++;
        leave_levels(loop, 0, &now);
        if (loop->candidates->len >= MOST_CANDIDATES)
            settle(loops, loop);
    } else if (loop->levels->len && (!sample->stack || sample->end == STACK_MOVED)) {
        end_levels(loop, loop->levels->len, &now,
                   loop->candidates); /* it may well be there still */
    } else {
        loop->takes_turns |= sample->flags & SAMPLE_IDLE_RULE && sample->wait_class == CLASS_SYNC;
        enter_levels(loop, path, &now);
    }
    if (sample->stack || !loop->latest[sample->wait_class])
        loop->latest[sample->wait_class] = change->sample;
    loop->is_held_up = kind_has(sample->kind, KIND_STOPS_WORLD);
    loop->sample = change->sample;
    loop->now = now;
    loop->now.steps++;
    loop->now.blocked += !!(change->flags & CHANGE_HAS_BLOCKED);
}

/* A thread that ends away from its wait had left the loop for good. */
static void end_loop(Loops *loops, Loop *loop)
{
    const Level *away = loop->levels->len ? &g_array_index(loop->levels, Level, 0) : NULL;
    GArray *all = loop->candidates;
    while (away && all->len && g_array_index(all, Candidate, all->len - 1).end > away->entry.pause)
        g_array_set_size(all, all->len - 1);
    settle(loops, loop);
}

static void leave_all(G_GNUC_UNUSED void *thread, void *loop, void *loops)
{
    Reading now = read_now(loops, loop);
    leave_levels(loop, 0, &now);
}

void loops_add_pause(Loops *loops, const Pause *pause)
{
    if (loops->time_ns != pause->time_ns - pause->weight_ns)
        g_hash_table_foreach(loops->by_thread, leave_all, loops);
    loops->time_ns = pause->time_ns - pause->weight_ns;
    for (const Change *each = pause->changes; each < pause->changes + pause->change_count; each++) {
        Loop *loop = g_hash_table_lookup(loops->by_thread, GUINT_TO_POINTER(each->thread));
        if (!loop && waits_for_events(catalog_sample(loops->catalog, each->sample)))
            loop = add_loop(loops, each->thread);
        if (loop && !each->sample) {
            end_loop(loops, loop);
            g_hash_table_remove(loops->by_thread, GUINT_TO_POINTER(each->thread));
        } else if (loop && (each->ran || !loop->sample)) {
            take_step(loops, loop, each);
        }
    }
    world_stops_add_pause(loops->world_stops, loops->catalog, pause, loops->stalls);
    if (loops->stalls->len > 2 * MOST_CANDIDATES)
        stalls_keep_longest(loops->stalls);
    loops->pause++;
    loops->time_ns = pause->time_ns;
}

/* One that has waited only once may be no loop at all. */
static void add_stalls_of(const Loops *loops, const Loop *loop, GArray *stalls)
{
    g_autoptr(GArray) candidates = g_array_copy(loop->candidates);
    Reading now = read_now(loops, loop);
    end_levels(loop, 0, &now, candidates);
    if (loop->returns > 1 || loop->serves_many)
        judge(loops, loop, candidates, loop->candidates->len, stalls);
}

GArray *loops_list_stalls(const Loops *loops)
{
    GArray *stalls = g_array_copy(loops->stalls);
    GHashTableIter all;
    g_hash_table_iter_init(&all, loops->by_thread);
    for (void *loop; g_hash_table_iter_next(&all, NULL, &loop);)
        add_stalls_of(loops, loop, stalls);
    world_stops_list_open(loops->world_stops, stalls);
    stalls_keep_longest(stalls);
    return stalls;
}

void loops_end_run(Loops *loops)
{
    GArray *stalls = loops_list_stalls(loops);
    g_array_unref(loops->stalls);
    loops->stalls = stalls;
    g_hash_table_remove_all(loops->by_thread);
    g_hash_table_remove_all(loops->world_stops);
}

void loops_forget_until(Loops *loops, int64_t time_ns)
{
    loops->forgotten_ns = time_ns;
    g_array_set_size(loops->stalls, 0);
}
