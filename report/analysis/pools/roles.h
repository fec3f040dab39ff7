/* Finds which threads do the same job: those of one command that share a name, but for a number,
 * and an entry function.
 *
 * Threads that were never named often share their entry function too, a wrapper or a forking
 * main. They are told apart by their trunks: the outer calls that all of a thread's stacks have in
 * common. An idle worker's trunk extends a busy one's, while another job's parts from it. */
#pragma once

#include "report/analysis/selection.h"

typedef struct {
    guint number;       /* from 1, and equal within a role; 0 if the thread is not selected */
    const Frame *frame; /* the outermost function that is this role's alone; or NULL */
} Role;

/* By thread id. Newly allocated. */
Role *roles_find(const Selection *selection);
