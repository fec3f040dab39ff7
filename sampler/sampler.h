/* Samples processes on threads of its own, and tells a listener of each pause. */
#pragma once

#include "sampler/capture/freeze_mode.h"
#include "sampler/capture/schedule.h"
#include "sampler/linux/backlog.h"
#include "sampler/linux/objects/process_log.h"
#include "sampler/worker.h"

typedef struct {
    const int *pids;
    size_t pid_count;
    bool launched;             /* the first pid is our child */
    ProcessLog *launch_log;    /* opened just before that; the sampler takes it. May be NULL. */
    const Backlog *backlog;    /* taken just before that; or NULL */
    const GPtrArray *followed; /* the names of processes to take in as they appear; or NULL */
    const char *cgroup;        /* the folder of one whose processes are taken in; or NULL */
    bool waits;                /* for more of those, when all have ended */
    bool children;
    bool whole_arguments; /* in labels */
    bool is_dump;         /* so far more tasks are read */
    FreezeMode freeze;
    FrameMode frames;
    ScheduleOptions schedule;
    uint64_t max_pauses; /* 0 for no limit */
    int64_t duration_ns; /* of sampled time; 0 for no limit */
    int64_t delay_ns;
    bool paused;
    const Rules *rules;
    SymbolizerOptions symbols;
    Listener listener;
} SamplerOptions;

typedef struct Sampler Sampler;

/* Ours in an MPI or Slurm job, or -1. */
int sampler_find_rank(void);

/* Adds a run to the catalog, which must be empty. Nothing is sampled before sampler_resume(). */
Sampler *sampler_new(const SamplerOptions *options, Catalog *catalog, const char *command);

/* Starts or continues the pauses. */
void sampler_resume(Sampler *sampler);

/* On return no pause is under way, and none will begin. */
void sampler_suspend(Sampler *sampler);

/* Switches sampling on or off. Gives the new state. */
bool sampler_toggle(Sampler *sampler);
bool sampler_is_on(const Sampler *sampler);

/* To be called this often, and whenever the descriptor is readable. It replaces a pause thread
 * that is stuck. False once sampling has ended: the limit is reached, or the target has exited. */
enum {
    SAMPLER_SUPERVISE_MS = 50
};
int sampler_event_fd(const Sampler *sampler);
bool sampler_supervise(Sampler *sampler);

uint64_t sampler_pauses(const Sampler *sampler);
bool sampler_target_ended(const Sampler *sampler);

/* Ends sampling, and returns when the listener has had every pause. */
void sampler_finish(Sampler *sampler);
void sampler_free(Sampler *sampler);
