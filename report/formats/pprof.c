/* pprof's format: a gzipped protocol buffer of wall time and sample counts, with labels. */
#include "profile/key.h"
#include "report/formats/gzip.h"
#include "report/formats/numbering.h"
#include "report/formats/pprof.pb-c.h"
#include "report/formats/writers.h"
#include "report/text/names.h"

/* One machine frame: a function's frame and those inlined into it, innermost first. */
typedef struct {
    uint32_t frame; /* 0 stands for the frames that a cut stack lacks */
    uint32_t outer; /* the Inlining that `frame` is inlined into, from 1; or 0 */
} Inlining;

typedef struct {
    uint32_t name; /* in the string table */
    uint32_t file;
} Function;

DEFINE_KEY(inlining, Inlining, outer)
DEFINE_KEY(function, Function, file)

typedef struct {
    const Catalog *catalog;
    GPtrArray *blocks; /* the memory of every message */
    Numbering *strings;
    Numbering *modules;
    Numbering *functions;
    Numbering *inlinings;
    Numbering *locations; /* of those inlinings that a stack has as a whole machine frame */
} Builder;

static void *allocate(Builder *builder, size_t count, size_t size)
{
    void *block = g_malloc0_n(count, size);
    g_ptr_array_add(builder->blocks, block);
    return block;
}

#define NEW_ARRAY(builder, Type, count) ((Type *)allocate(builder, count, sizeof(Type)))

static void *new_message(Builder *builder, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = allocate(builder, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

/* pprof prints names to a terminal as they are. */
static uint32_t add_string(Builder *builder, const char *text)
{
    g_autofree char *clean = text_clean(text ? text : "");
    return numbering_add(builder->strings, g_intern_string(clean));
}

static Pprof__ValueType *new_value_type(Builder *builder, const char *type, const char *unit)
{
    Pprof__ValueType *message = new_message(builder, &pprof__value_type__descriptor);
    message->type = add_string(builder, type);
    message->unit = add_string(builder, unit);
    return message;
}

static void add_locations(Builder *builder, Pprof__Sample *message, const Sample *sample)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t at = sample->stack; at; at = catalog_stack(builder->catalog, at)->parent)
        g_array_append_val(frames, catalog_stack(builder->catalog, at)->frame);
    if (sample->end != STACK_COMPLETE)
        g_array_append_vals(frames, &(uint32_t){0}, 1);
    const uint32_t *frame = (const uint32_t *)frames->data;
    message->location_id = NEW_ARRAY(builder, uint64_t, frames->len);
    for (guint first = 0, end = 1; first < frames->len; first = end++) {
        while (end < frames->len && frame[end] &&
               catalog_frame(builder->catalog, frame[end - 1])->flags & FRAME_INLINED)
            end++;
        uint32_t inlining = 0;
        for (guint i = end; i-- > first;)
            inlining = numbering_add(builder->inlinings, &(Inlining){frame[i], inlining}) + 1;
        message->location_id[message->n_location_id++] =
            numbering_add_id(builder->locations, inlining) + 1;
    }
}

static void add_labels(Builder *builder, Pprof__Sample *message, const Entry *entry)
{
    enum {
        SITE_WIDTH = 200
    };
    const Sample *sample = entry->sample;
    const ThreadInfo *thread = catalog_thread(builder->catalog, entry->cell->thread);
    const ProcessInfo *process = catalog_process(builder->catalog, thread->process);
    g_autofree char *site = name_site(builder->catalog, sample, SITE_WIDTH);
    const struct {
        const char *key;
        const char *text;
        int number;
    } labels[] = {
        {"class", wait_class_names[sample->wait_class], 0},
        {"kind", kind_name(sample->kind), 0},
        {"object", sample_object(sample), 0},
        {"state", (char[]){sample->state, '\0'}, 0},
        {"site", site, 0},
        {"thread", thread->name, 0},
        {"command", process->command, 0},
        {"pid", NULL, process->pid},
        {"tid", NULL, thread->tid},
    };
    message->label = NEW_ARRAY(builder, Pprof__Label *, G_N_ELEMENTS(labels));
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        if (!labels[i].text && !labels[i].number)
            continue;
        Pprof__Label *label = new_message(builder, &pprof__label__descriptor);
        label->key = add_string(builder, labels[i].key);
        label->str = add_string(builder, labels[i].text);
        label->num = labels[i].number;
        message->label[message->n_label++] = label;
    }
}

static void add_samples(Builder *builder, Pprof__Profile *profile, const Selection *selection)
{
    profile->sample = NEW_ARRAY(builder, Pprof__Sample *, selection->entries->len);
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        Pprof__Sample *message = new_message(builder, &pprof__sample__descriptor);
        message->n_value = profile->n_sample_type;
        message->value = NEW_ARRAY(builder, int64_t, message->n_value);
        message->value[0] = (int64_t)entry->cell->samples;
        message->value[1] = entry->cell->ns;
        add_locations(builder, message, entry->sample);
        add_labels(builder, message, entry);
        profile->sample[profile->n_sample++] = message;
    }
}

static Pprof__Line *new_line(Builder *builder, uint32_t frame_id)
{
    const Frame *frame = catalog_frame(builder->catalog, frame_id);
    g_autofree char *name =
        frame_id ? symbol_of_function(builder->catalog, frame) : g_strdup("[cut]");
    Function function = {add_string(builder, name), add_string(builder, frame->file)};
    Pprof__Line *line = new_message(builder, &pprof__line__descriptor);
    line->function_id = numbering_add(builder->functions, &function) + 1;
    line->line = frame->line;
    return line;
}

static Pprof__Location *new_location(Builder *builder, guint number)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    Pprof__Location *location = new_message(builder, &pprof__location__descriptor);
    location->id = number + 1;
    for (uint32_t at = numbering_id(builder->locations, number); at;) {
        const Inlining *inlining = numbering_key(builder->inlinings, at - 1);
        const Frame *frame = catalog_frame(builder->catalog, inlining->frame);
        g_ptr_array_add(lines, new_line(builder, inlining->frame));
        location->address = frame->offset;
        if (frame->module)
            location->mapping_id = numbering_add_id(builder->modules, frame->module) + 1;
        at = inlining->outer;
    }
    location->line = (Pprof__Line **)g_ptr_array_steal(lines, &location->n_line);
    g_ptr_array_add(builder->blocks, location->line);
    return location;
}

/* Addresses are each module's own, so every mapping starts at 0. */
static Pprof__Mapping *new_mapping(Builder *builder, guint number)
{
    const ModuleInfo *module =
        catalog_module(builder->catalog, numbering_id(builder->modules, number));
    Pprof__Mapping *mapping = new_message(builder, &pprof__mapping__descriptor);
    mapping->id = number + 1;
    mapping->memory_limit = INT64_MAX;
    mapping->filename = add_string(builder, module->path ? module->path : module->name);
    mapping->build_id = add_string(builder, module->build_id);
    /* Otherwise pprof looks for the file, to name addresses that named frames do not keep. */
    mapping->has_functions = mapping->has_filenames = true;
    mapping->has_line_numbers = mapping->has_inline_frames = true;
    return mapping;
}

static Pprof__Function *new_function(Builder *builder, guint number)
{
    const Function *key = numbering_key(builder->functions, number);
    Pprof__Function *function = new_message(builder, &pprof__function__descriptor);
    function->id = number + 1;
    /* Given the same system_name, pprof drops all within <> and (), and so merges functions. */
    function->name = key->name;
    function->filename = key->file;
    return function;
}

/* pprof takes the first mapping for the program. */
static void add_main_module(Builder *builder)
{
    const char *command = catalog_run(builder->catalog, 1)->command;
    for (uint32_t id = 1; id <= catalog_count(builder->catalog, TABLE_MODULES); id++) {
        const char *name = catalog_module(builder->catalog, id)->name;
        if (name && g_str_has_prefix(name, command)) {
            numbering_add_id(builder->modules, id);
            return;
        }
    }
}

/* In this order, since each table adds to those after it. */
static void add_tables(Builder *builder, Pprof__Profile *profile)
{
    profile->n_location = numbering_count(builder->locations);
    profile->location = NEW_ARRAY(builder, Pprof__Location *, profile->n_location);
    for (guint i = 0; i < profile->n_location; i++)
        profile->location[i] = new_location(builder, i);
    profile->n_mapping = numbering_count(builder->modules);
    profile->mapping = NEW_ARRAY(builder, Pprof__Mapping *, profile->n_mapping);
    for (guint i = 0; i < profile->n_mapping; i++)
        profile->mapping[i] = new_mapping(builder, i);
    profile->n_function = numbering_count(builder->functions);
    profile->function = NEW_ARRAY(builder, Pprof__Function *, profile->n_function);
    for (guint i = 0; i < profile->n_function; i++)
        profile->function[i] = new_function(builder, i);
    profile->n_string_table = numbering_count(builder->strings);
    profile->string_table = NEW_ARRAY(builder, char *, profile->n_string_table);
    for (guint i = 0; i < profile->n_string_table; i++)
        profile->string_table[i] = (char *)numbering_key(builder->strings, i);
}

static void add_heading(Builder *builder, Pprof__Profile *profile, const Report *report)
{
    const RunInfo *run = catalog_run(report->catalog, 1);
    profile->n_sample_type = 2;
    profile->sample_type = NEW_ARRAY(builder, Pprof__ValueType *, profile->n_sample_type);
    profile->sample_type[0] = new_value_type(builder, "samples", "count");
    profile->sample_type[1] = profile->period_type = new_value_type(builder, "wall", "nanoseconds");
    profile->default_sample_type = profile->period_type->type;
    profile->period = run->interval_ns;
    profile->duration_nanos = report->profile->total.wall_ns;
    g_autoptr(GDateTime) start = g_date_time_new_from_iso8601(run->started_at ?: "", NULL);
    int64_t start_ns;
    if (start && !__builtin_mul_overflow(g_date_time_to_unix(start), NS_PER_SECOND, &start_ns))
        profile->time_nanos = (int64_t)((uint64_t)start_ns + report->profile->start_ns);
}

void pprof_write(Page *page, const Report *report)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Numbering) strings = NUMBERING_OF_POINTERS();
    g_autoptr(Numbering) modules = NUMBERING_OF_POINTERS();
    g_autoptr(Numbering) functions = NUMBERING_OF(function, Function);
    g_autoptr(Numbering) inlinings = NUMBERING_OF(inlining, Inlining);
    g_autoptr(Numbering) locations = NUMBERING_OF_POINTERS();
    Builder builder = {report->catalog, blocks, strings, modules, functions, inlinings, locations};
    add_string(&builder, ""); /* the format wants it first */

    Pprof__Profile profile = PPROF__PROFILE__INIT;
    add_heading(&builder, &profile, report);
    add_main_module(&builder);
    add_samples(&builder, &profile, report->selection);
    add_tables(&builder, &profile);
    g_string_set_size(page->text, pprof__profile__get_packed_size(&profile));
    pprof__profile__pack(&profile, (uint8_t *)page->text->str);
    gzip_compress(page->text);
}
