/* The answer's clauses for time that a file, the kernel or a script explains better than a
 * function.
 */
#pragma once

#include "report/text/clause.h"

/* "starting 300 processes (200 sed, 100 dirname), in slow.sh" */
bool clause_of_starts(const Report *report, const Subject *subject, Clause *clause);

/* "in page faults on anonymous memory, 410,000 a second, at fill main.c:12" */
bool clause_of_kernel_time(const Report *report, const Subject *subject, Clause *clause);

/* "listing node_modules (getdents 55%, openat 30%)" */
bool clause_of_objects(const Report *report, const Subject *subject, Clause *clause);

/* "running slow.sh" */
bool clause_of_script(const Report *report, const Subject *subject, Clause *clause);
