/* A thread, by the ids that it has in our PID namespace. */
#pragma once

typedef struct {
    int pid;
    int tid;
} Task;

enum {
    THREAD_NAME_MAX = 64
};
