/* The pieces that JSON output is built from. docs/json.md defines them. */
#pragma once

#include "report/analysis/groups.h"
#include "report/analysis/pools/pools.h"
#include "report/report.h"

/* These take json_pack()'s arguments. */
#define json_add(object, ...) json_object_update_new(object, json_pack(__VA_ARGS__))
#define json_append(array, ...) json_array_append_new(array, json_pack(__VA_ARGS__))

/* One object with the fields of all these, in order. Takes them. */
#define json_join(...) json_join_all((json_t *[]){__VA_ARGS__, NULL})
#define json_append_row(array, ...) json_array_append_new(array, json_join(__VA_ARGS__))
json_t *json_join_all(json_t *const *parts);

/* For an array that is a field of the root, and may be long: it keeps the row as text, in a sixth
 * of the memory. */
#define json_append_packed(array, ...)                                                             \
    json_array_append_new(array, json_pack_row(json_join(__VA_ARGS__)))
json_t *json_pack_row(json_t *row);

/* In ASCII, so that no name can steer a terminal. `layout` is in Jansson's flags. */
void json_print(GString *text, json_t *root, size_t layout);

/* function, file, line, module */
json_t *json_of_frame(const Catalog *catalog, const Frame *frame);

/* The same, but a nameless frame is called after the start of its function. */
json_t *json_of_function(const Catalog *catalog, const Frame *frame);

/* Its site's frame, and class, kind, object, call; or null for NULL */
json_t *json_of_sample(const Catalog *catalog, const Sample *sample);

/* pid, tid, name, command */
json_t *json_of_thread(const Catalog *catalog, uint32_t thread);

json_t *json_of_seconds(int64_t ns);
json_t *json_of_known_seconds(int64_t ns);                /* null if it is negative */
json_t *json_of_integer_if(bool is_known, int64_t value); /* or null */
json_t *json_of_percent(double share);
json_t *json_of_number(double value); /* null if it is infinite */
json_t *json_of_class_seconds(const int64_t class_ns[CLASS_COUNT]);

/* samples, seconds, threads; and percent, low and high, which are null without `whole` */
json_t *json_of_share(const Tally *tally, const Tally *whole, const Profile *profile);

/* The same, of the ranked samples */
json_t *json_of_ranked_share(const Report *report, const Tally *tally);

/* That, and class_seconds */
json_t *json_of_group(const Report *report, const Group *group);

/* self_samples, self_percent */
json_t *json_of_self(const Report *report, uint64_t samples, int64_t ns);

/* user_seconds, system_seconds, queued_seconds */
json_t *json_of_usage(const Usage *usage);

/* Those, and samples, seconds, age_seconds, observed_seconds */
json_t *json_of_thread_sum(const ThreadSum *sum);

/* An array of at most `limit` frames, innermost first. */
json_t *json_of_stack(const Catalog *catalog, uint32_t stack, unsigned limit);

/* frames, innermost first; and cut, which is null or the reason */
json_t *json_of_frames(const Catalog *catalog, const Sample *sample);

/* An array of topic and text. */
json_t *json_of_notes(const Report *report);
