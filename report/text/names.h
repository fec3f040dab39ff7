/* What frames, threads and samples are called in output. Results that are not const are newly
 * allocated. */
#pragma once

#include "report/analysis/symbols.h"
#include "report/report.h"

/* Takes the text. In its "module+0x…", a program gets the name that it runs under. */
char *name_as_running(const Catalog *catalog, char *text);

/* "function file.c:12" within `width` columns. The line is the last thing to be cut. */
char *name_location(const Catalog *catalog, const Frame *frame, int width);

/* The same for a site; a nameless one also shows its nearest named caller. */
char *name_site(const Catalog *catalog, const Sample *sample, int width);

/* A nameless site's "module+0x…": its call for a wait, and its function for running. Else NULL. */
char *name_site_address(const Catalog *catalog, const Sample *sample);

/* "S lock", "D I/O disk". */
char *name_state(const Sample *sample, char state);

/* "mutex log_mu", "fdatasync ./app.log", "in memcpy"; "" if there is nothing to say. */
char *name_object(const Catalog *catalog, const Sample *sample);

/* A few words on why a stack is cut or missing. */
const char *name_stack_end(StackEnd end);
/* The same, or what a sample stands for that never had a stack. */
const char *name_absence(const Sample *sample);

/* "holder unknown", and so on; NULL for links that name one. */
const char *name_unknown_holder(Link link, const Sample *waiter);

/* "in I/O", "asleep" */
const char *name_activity(WaitClass wait_class);

/* What to call the thread that a waiter's link leads to. */
const char *name_holder(const Sample *waiter);

/* "redis-server (pid 12)", or what stands for several. */
char *name_report(const Report *report);

/* Shortened for display, and "(no stack)" for the empty frame. */
char *name_short_function(const Catalog *catalog, const Frame *frame);

/* "one unbroken wait of 2.0 s"; NULL for a site of many short waits. */
char *name_unbroken_wait(const Site *site);

/* "40% of it queued for a CPU", of running time; NULL if that is too little to matter. */
char *name_queueing(const Selection *selection);

/* "6 threads, 71 goroutines", without a part that is 0. */
char *name_headcount(uint64_t threads, uint64_t tasks);

/* For a track in an export: its name, and for a seat how many it counts for. */
char *name_track(const ThreadInfo *thread);
