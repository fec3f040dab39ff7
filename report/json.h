/* The JSON format, and the pieces that views build their own fields from. docs/json.md has it. */
#pragma once

#include "report/report.h"

void json_write_report(Page *page, const Report *report);

/* function, file, line, module */
json_t *json_of_frame(const Catalog *catalog, const Frame *frame);

/* Its site's frame, and class, kind, object, call */
json_t *json_of_sample(const Catalog *catalog, const Sample *sample);

/* pid, tid, name, command */
json_t *json_of_thread(const Catalog *catalog, uint32_t thread);

json_t *json_of_seconds(int64_t ns);
json_t *json_of_percent(double share);

/* samples, seconds, threads; and percent, low and high, which are null without `whole` */
void json_add_share(json_t *object, const Tally *tally, const Tally *whole, const Profile *profile);

/* frames, innermost first; and cut, which is null or the reason */
void json_add_frames(json_t *object, const Catalog *catalog, const Sample *sample);
