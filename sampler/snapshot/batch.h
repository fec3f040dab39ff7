/* What one pause hands to the worker. Ids count from 1 in order of arrival, as a catalog's do. */
#pragma once

#include "profile/event.h"
#include "profile/notice.h"
#include "sampler/snapshot/snapshot.h"

typedef struct {
    char command[THREAD_NAME_MAX];
    char file[THREAD_NAME_MAX]; /* see ProcessInfo for this and the next; may be empty */
    char *label;                /* the batch's own */
    int pid;
    int inner_pid;
    int parent;
    unsigned uid;
    int64_t started_at; /* in Unix time */
} ProcessNews;

typedef struct {
    uint32_t process;
    char *label; /* the batch's own */
} LabelNews;

/* A new thread, or a new name for an old one. */
typedef struct {
    char name[THREAD_NAME_MAX];
    uint32_t id;
    uint32_t process;
    int tid;
    uint32_t tasks;     /* see ThreadInfo */
    int64_t started_ns; /* since sampling began */
} ThreadNews;

/* As a Start is; an unknown command is empty. */
typedef struct {
    char command[THREAD_NAME_MAX];
    uint32_t thread;
    uint32_t count;
} StartNews;

/* Whom a thread seems to wait for. The worker, which has the stack, decides whether it applies. */
typedef struct {
    Link link;
    uint32_t holder;
    int outside_pid;       /* with LINK_OUTSIDE, if it is known */
    char outside_name[16]; /* empty if that has exited */
    bool is_child;         /* it waits for a child to end */
    uint8_t flags;         /* ChangeFlag */
} Blocker;

typedef struct {
    uint32_t thread;
    bool gone;
    bool ran;
    Snapshot *snapshot; /* NULL if only the blocker changed */
    Blocker blocker;
} Observation;

typedef struct {
    Pause pause; /* its times only */
    GArray *processes;
    GArray *labels;
    GArray *threads;
    GArray *observations;
    GArray *usages;
    GArray *stops_us;
    GArray *starts;
    GArray *notices;
    size_t size; /* in bytes, roughly */
} Batch;

Batch *batch_new(void);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

void batch_observe(Batch *batch, const Observation *observation);

/* Copies its name. */
void batch_notice(Batch *batch, Notice notice);
