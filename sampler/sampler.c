#include "sampler/sampler.h"

#include "profile/wall_clock.h"
#include "sampler/capture/objects/starts.h"
#include "sampler/capture/pause.h"
#include "sampler/capture/placement.h"
#include "sampler/capture/recruits.h"
#include "sampler/capture/stop/stops.h"
#include "sampler/capture/stop/tracer.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/guard.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Beats of supervision in one call, before the pause thread is given up. */
enum {
    STUCK_BEATS = 4
};

/* While sampling is off, the target's exit is still noticed. */
#define OFF_CHECK_NS (100 * NS_PER_MS)

#define LONGEST_AFFORDED_NS (60 * NS_PER_SECOND)

#define LAST_STOPS_NS (20 * NS_PER_MS)

struct Sampler {
    SamplerOptions options;
    Catalog *catalog;
    Target *target;
    Resolver *resolver;
    Cgroup *cgroup;
    Worker *worker;
    int event_fd;

    /* The pause thread's. */
    Schedule schedule;
    Spending spending;
    int64_t origin_ns;
    int64_t sampled_ns;
    bool has_schedule;

    /* The supervisor's. */
    pthread_t thread;
    Guard *guard; /* NULL while there is no pause thread */
    int64_t next_beat_ns;
    bool any_abandoned;

    atomic_bool on;
    atomic_bool leaving;
    atomic_bool left;
    atomic_bool ended;
    atomic_bool target_ended;
    _Atomic uint64_t pauses;
};

int sampler_find_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    guint64 rank;
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = g_getenv(variables[i]);
        if (value && g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT, &rank, NULL))
            return (int)rank;
    }
    return -1;
}

static uint32_t add_run(const Sampler *sampler, Catalog *catalog, const char *command)
{
    const SamplerOptions *options = &sampler->options;
    g_autofree char *started_at =
        wall_clock_spell_start(g_get_real_time() + (sampler->origin_ns - clock_now()) / NS_PER_US);
    g_autofree char *folder = procfs_read_link(procfs_find_live_thread(options->pids[0]), "cwd");
    RunInfo run = {
        .folder = folder,
        .command = command,
        .host = g_get_host_name(),
        .freeze = freeze_mode_names[options->freeze],
        .started_at = started_at,
        .interval_ns = options->schedule.interval_ns,
        .overhead = options->schedule.overhead,
        .cpus = cgroup_cpus(sampler->cgroup),
        .pid = options->pids[0],
        .rank = sampler_find_rank(),
        .launched = options->launched,
        .eased = options->schedule.ease,
    };
    return catalog_add_run(catalog, &run);
}

Sampler *sampler_new(const SamplerOptions *options, Catalog *catalog, const char *command)
{
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->options = *options;
    /* A pause stands for its whole interval. */
    if (options->duration_ns)
        sampler->options.schedule.interval_ns =
            MIN(options->schedule.interval_ns, options->duration_ns);
    sampler->catalog = catalog;
    sampler->on = !options->paused;
    sampler->origin_ns = clock_now() + options->delay_ns;
    procfs_reserve_descriptors();
    sampler->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sampler->target = target_new(
        &(TargetOptions){
            .freeze = options->freeze,
            .frames = options->frames,
            .children = options->children,
            .whole_arguments = options->whole_arguments,
            .is_dump = options->is_dump,
            .followed = options->followed,
            .cgroup = options->cgroup,
            .first_pid = options->pids[0],
            .launched_pid = options->launched ? options->pids[0] : 0,
            .backlog = options->backlog,
            .interval_ns = options->schedule.interval_ns,
        },
        &stop_handlers);
    tracer_start(sampler->target->options.launched_pid);
    sampler->target->boot_origin_ns = clock_read(CLOCK_BOOTTIME) + options->delay_ns;
    sampler->target->after_gap = !options->launched || options->delay_ns || options->paused;
    for (size_t i = 0; i < options->pid_count; i++)
        target_add_process(sampler->target, options->pids[i]);
    if (options->launched)
        starts_begin_launch(sampler->target, options->launch_log);
    sampler->cgroup = cgroup_new(options->pids[0]);
    sampler->resolver =
        resolver_new(catalog, add_run(sampler, catalog, command), options->rules, options->frames,
                     &options->symbols, options->listener.on_notice);
    sampler->worker = worker_start(sampler->resolver, sampler->cgroup, &options->listener,
                                   &sampler->target->hinted);
    return sampler;
}

static int64_t elapsed(const Sampler *sampler)
{
    return clock_now() - sampler->origin_ns;
}

static void afford_next_pause(Sampler *sampler)
{
    const SamplerOptions *options = &sampler->options;
    int64_t sampled_ns = sampler->sampled_ns + sampler->target->weight_ns;
    if (!options->schedule.overhead)
        return;
    schedule_afford(
        &sampler->schedule, &sampler->spending, clock_read(CLOCK_PROCESS_CPUTIME_ID), sampled_ns,
        options->duration_ns ? MIN(options->duration_ns - sampled_ns, LONGEST_AFFORDED_NS)
                             : LONGEST_AFFORDED_NS);
}

/* Only the worker can tell which sleepers need a stop. Until it has loaded its files, their stacks
 * would be cut, and a dump would be over. A launch cannot wait, and has no sleepers yet. */
static void await_hints(Sampler *sampler)
{
    int64_t deadline_ns = clock_now() + 5 * NS_PER_SECOND;
    while (!worker_is_idle(sampler->worker) && clock_now() < deadline_ns)
        freezer_sleep(sampler->target->freezer, clock_now() + NS_PER_MS);
    sampler->has_schedule = false;
    sampler->target->after_gap = true;
}

static void pause_once(Sampler *sampler, Thread *ambushed)
{
    int64_t began_ns = elapsed(sampler);
    schedule_arrive(&sampler->schedule, began_ns);
    sampler->target->weight_ns = sampler->schedule.end_ns - sampler->schedule.covered_ns;
    Batch *batch = worker_has_room(sampler->worker) ? pause_take(sampler->target, ambushed) : NULL;
    if (!batch) {
        schedule_skip(&sampler->schedule);
        return;
    }
    afford_next_pause(sampler);
    schedule_complete(&sampler->schedule, &batch->pause,
                      (PauseTimes){began_ns, elapsed(sampler), sampler->target->waited_ns});
    sampler->sampled_ns += batch->pause.weight_ns;
    /* The first pause reads every thread. That is a cost of attaching, not a loss of pace. */
    if (sampler->pauses++ == 0 && !sampler->options.launched && sampler->schedule.missed_ns) {
        sampler->has_schedule = false;
        sampler->target->after_gap = true;
    }
    worker_push(sampler->worker, batch);
    if (!CALL_PUSHED_WORDS && sampler->pauses == 1 && !sampler->options.launched &&
        sampler->options.freeze == FREEZE_RUNNING)
        await_hints(sampler);
}

static void wait_while_off(Sampler *sampler)
{
    Target *target = sampler->target;
    int64_t until_ns = clock_now() + OFF_CHECK_NS;
    sampler->has_schedule = false;
    target->after_gap = true;
    freezer_sleep(target->freezer, sampler->on ? MIN(until_ns, sampler->origin_ns) : until_ns);
    bool any_alive = false;
    for (guint i = 0; i < target->processes->len && !any_alive; i++)
        any_alive = process_is_alive(target->processes->pdata[i]);
    sampler->target_ended = !any_alive && !sampler->options.launched && !sampler->options.waits;
}

/* The wait is a gap in the run, but counts towards -d. */
static void wait_for_recruits(Sampler *sampler)
{
    int64_t began_ns = clock_now();
    sampler->has_schedule = false;
    sampler->target->after_gap = true;
    freezer_sleep(sampler->target->freezer, began_ns + sampler->options.schedule.interval_ns);
    recruits_find(sampler->target);
    sampler->sampled_ns += clock_now() - began_ns;
}

static bool is_finished(const Sampler *sampler)
{
    const SamplerOptions *options = &sampler->options;
    return sampler->target_ended ||
           (options->max_pauses && sampler->pauses >= options->max_pauses) ||
           (options->duration_ns && sampler->sampled_ns >= options->duration_ns);
}

static void keep_schedule(Sampler *sampler)
{
    Target *target = sampler->target;
    Placement placement;
    placement_begin(&placement);
    while (!is_finished(sampler) && !sampler->leaving) {
        if (!sampler->on || elapsed(sampler) < 0) {
            wait_while_off(sampler);
            continue;
        }
        if (sampler->options.waits && !target->processes->len) {
            wait_for_recruits(sampler);
            continue;
        }
        if (!sampler->has_schedule) {
            /* A first interval that has only just begun is taken whole. */
            int64_t now_ns = elapsed(sampler);
            bool is_start = !sampler->pauses && now_ns < sampler->options.schedule.interval_ns;
            /* The last pause before a gap already stands for the whole of its interval. */
            sampler->schedule =
                schedule_begin(&sampler->options.schedule,
                               is_start ? 0 : MAX(now_ns, sampler->schedule.covered_ns));
        }
        sampler->has_schedule = true;
        int64_t due_ns = sampler->origin_ns + sampler->schedule.due_ns;
        Thread *ambushed = stops_ambush(target, due_ns);
        if (ambushed || freezer_sleep(target->freezer, due_ns)) {
            pause_once(sampler, ambushed);
            tracer_part();
            placement_update(&placement, target);
            sampler->target_ended = !target->processes->len && !sampler->options.waits;
        }
    }
    sampler->ended = is_finished(sampler);
}

static void *run_pause_thread(void *data)
{
    Sampler *sampler = data;
    jmp_buf abandoned;
    if (setjmp(abandoned))
        return NULL;
    pthread_setname_np(pthread_self(), "sp-pause");
    guard_install(sampler->guard, &abandoned);
    freezer_reset(sampler->target->freezer);
    keep_schedule(sampler);
    sampler->left = true;
    eventfd_write(sampler->event_fd, 1);
    return NULL;
}

void sampler_resume(Sampler *sampler)
{
    if (sampler->guard || sampler->ended)
        return;
    sampler->leaving = sampler->left = false;
    sampler->guard = guard_new();
    if (pthread_create(&sampler->thread, NULL, run_pause_thread, sampler) != 0) {
        g_clear_pointer(&sampler->guard, guard_free);
        sampler->ended = true;
    }
}

/* They pass to this thread. The tracing thread reaps its own. */
static void reap_orphans(const Sampler *sampler)
{
    const int options = WEXITED | WNOHANG | __WALL | __WNOTHREAD;
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, options | WNOWAIT) != 0 || !info.si_pid ||
            info.si_code == CLD_TRAPPED || info.si_pid == sampler->target->options.launched_pid)
            return;
        waitid(P_PID, info.si_pid, &info, options);
    }
}

static void check_pause_thread(Sampler *sampler)
{
    eventfd_t count;
    eventfd_read(sampler->event_fd, &count);
    reap_orphans(sampler);
    if (!sampler->guard)
        return;
    int pid;
    if (sampler->left) {
        pthread_join(sampler->thread, NULL);
        g_clear_pointer(&sampler->guard, guard_free);
    } else if (clock_now() >= sampler->next_beat_ns) {
        sampler->next_beat_ns = clock_now() + SAMPLER_SUPERVISE_MS * NS_PER_MS;
        if (!guard_abandon_if_stuck(sampler->guard, STUCK_BEATS, &pid))
            return;
        pthread_detach(sampler->thread);
        sampler->guard = NULL;
        sampler->any_abandoned = true;
        batch_notice(sampler->target->batch, (Notice){NOTICE_STUCK, .id = pid});
    }
}

bool sampler_supervise(Sampler *sampler)
{
    check_pause_thread(sampler);
    if (!sampler->leaving)
        sampler_resume(sampler);
    return !sampler->ended;
}

void sampler_suspend(Sampler *sampler)
{
    sampler->leaving = true;
    freezer_wake(sampler->target->freezer);
    while (sampler->guard) {
        poll(&(struct pollfd){.fd = sampler->event_fd, .events = POLLIN}, 1, SAMPLER_SUPERVISE_MS);
        check_pause_thread(sampler);
    }
    sampler->has_schedule = false;
    sampler->target->after_gap = true;
}

bool sampler_toggle(Sampler *sampler)
{
    sampler->on = !sampler->on;
    freezer_wake(sampler->target->freezer);
    return sampler->on;
}

bool sampler_is_on(const Sampler *sampler)
{
    return sampler->on;
}

int sampler_event_fd(const Sampler *sampler)
{
    return sampler->event_fd;
}

uint64_t sampler_pauses(const Sampler *sampler)
{
    return sampler->pauses;
}

bool sampler_target_ended(const Sampler *sampler)
{
    return sampler->target_ended;
}

/* No pause follows the command's exit. What is still there was not waited for. */
static void mark_outliving(const Sampler *sampler)
{
    const Target *target = sampler->target;
    Process *command = target_find_process(target, target->options.launched_pid);
    if (!sampler->options.launched || sampler->any_abandoned ||
        (command && process_is_alive(command)))
        return;
    FOR_EACH (Process, process, target->processes) {
        if (process->id && process->id <= catalog_count(sampler->catalog, TABLE_PROCESSES) &&
            process_is_alive(process))
            catalog_mark_outliving(sampler->catalog, process->id);
    }
}

void sampler_finish(Sampler *sampler)
{
    sampler_suspend(sampler);
    sampler->ended = true;
    if (!sampler->worker)
        return;
    tracer_close(false);
    g_clear_pointer(&sampler->worker, worker_finish);
    /* A stop that comes after the last pause can still do harm. */
    tracer_await_end(LAST_STOPS_NS);
    freezer_reset(sampler->target->freezer);
    g_mutex_lock(sampler->options.listener.mutex);
    resolver_add_notes(sampler->resolver, sampler->target->batch);
    mark_outliving(sampler);
    g_mutex_unlock(sampler->options.listener.mutex);
}

void sampler_free(Sampler *sampler)
{
    sampler_finish(sampler);
    resolver_free(sampler->resolver);
    cgroup_free(sampler->cgroup);
    /* An abandoned thread may yet return into a module. */
    if (!sampler->any_abandoned)
        target_free(sampler->target);
    close(sampler->event_fd);
    g_free(sampler);
}
