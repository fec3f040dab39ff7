/* What objects, the calls on them and the kernel's work are called. Results that are not const are
 * newly allocated. */
#pragma once

#include "report/analysis/objects/kernel_time.h"
#include "report/analysis/objects/starts.h"
#include "report/analysis/sites.h"

/* A path is shown from the target's working folder, if it lies there. */
char *name_shortened(const Catalog *catalog, const char *object);

char *name_bundle(const Catalog *catalog, const Bundle *bundle);

/* "400 files", "3 connections"; NULL for a single object. */
char *name_members(const Bundle *bundle);

/* "fsync", "page fault", "writeback throttling"; or NULL. */
const char *name_call(const Sample *sample);

/* The parts' time by that name. */
Sums *calls_sum(const GArray *parts);

/* "getdents 55%, openat 30%", or only "fsync" if that is nearly all; "" if none is known. */
char *name_calls(const GArray *parts, guint most);

/* "page faults on anonymous memory, 410,000 a second" */
char *name_kernel_time(const Catalog *catalog, const KernelTime *time, bool with_rate);

/* "300 processes", "up to 310 processes" */
char *name_start_count(const Starter *starter);

/* "200 sed, 100 dirname", with as many as fit. */
char *name_started(const Starter *starter, int width);

/* What a site works on, where its commonest sample does not tell: "getdents node_modules". Or NULL.
 */
char *name_site_objects(const Profile *profile, const Site *site);

/* "91% of this is page faults, of which its thread takes 410,000 a second"; NULL unless most of a
 * running site's time is so. */
char *name_site_faults(const Profile *profile, const Site *site);
