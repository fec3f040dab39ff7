#include "profile/recording/fields.h"

#define STORED(Type, size)                                                                         \
    _Static_assert(sizeof(Type) == (size),                                                         \
                   "list " #Type "'s new field in this file and in docs/recordings.md")
STORED(RunInfo, 112);
STORED(ModuleInfo, 32);
STORED(Frame, 56);
STORED(Stack, 8);
STORED(Sample, 56);
STORED(Note, 16);
STORED(ProcessInfo, 48);
STORED(ThreadInfo, 32);

#define AS(key, Type, member) key, offsetof(Type, member), sizeof(((Type *)0)->member)
#define OF(Type, member) AS(#member, Type, member)
#define TEXT .type = FIELD_TEXT
#define INTEGER(from, to) .type = FIELD_INTEGER, .least = (from), .most = (to)
#define NAME(all) .type = FIELD_NAME, .names = (all), .most = G_N_ELEMENTS(all) - 1
#define ID(of) .type = FIELD_ID, .table = (of)
#define REQUIRED .required = true

static const Field run_fields[] = {
    {OF(RunInfo, command), TEXT, REQUIRED},
    {OF(RunInfo, pid), INTEGER(0, G_MAXINT)},
    {OF(RunInfo, host), TEXT, REQUIRED},
    {OF(RunInfo, rank), INTEGER(-1, G_MAXINT), REQUIRED},
    {OF(RunInfo, started_at), TEXT, REQUIRED},
    {OF(RunInfo, interval_ns), INTEGER(1, RECORDING_MAX_NS), REQUIRED},
    {OF(RunInfo, freeze), TEXT, REQUIRED},
    {OF(RunInfo, folder), TEXT},
    {OF(RunInfo, cpus), .type = FIELD_REAL, .most = G_MAXINT},
    {OF(RunInfo, overhead), .type = FIELD_REAL, .most = 1},
    {OF(RunInfo, launched), .type = FIELD_BOOL},
    {OF(RunInfo, eased), .type = FIELD_BOOL},
    {OF(RunInfo, series), INTEGER(0, INT64_MAX)},
    {0},
};

static const Field module_fields[] = {
    {OF(ModuleInfo, name), TEXT, REQUIRED},
    {OF(ModuleInfo, path), TEXT},
    {OF(ModuleInfo, build_id), TEXT},
    {OF(ModuleInfo, wanted_debug_file), TEXT},
    {0},
};

static const Field frame_fields[] = {
    {OF(Frame, module), ID(TABLE_MODULES), REQUIRED},
    {OF(Frame, function), TEXT},
    {OF(Frame, file), TEXT},
    {OF(Frame, language), TEXT},
    {OF(Frame, line), INTEGER(0, UINT32_MAX)},
    {OF(Frame, offset), INTEGER(INT64_MIN, INT64_MAX)},
    {OF(Frame, entry), INTEGER(INT64_MIN, INT64_MAX)},
    {OF(Frame, flags), INTEGER(0, UINT32_MAX)},
    {0},
};

static const Field stack_fields[] = {
    {OF(Stack, parent), ID(TABLE_STACKS)},
    {OF(Stack, frame), ID(TABLE_FRAMES), REQUIRED},
    {0},
};

static const Field sample_fields[] = {
    {AS("class", Sample, wait_class), NAME(wait_class_names), REQUIRED},
    {OF(Sample, kind), .type = FIELD_KIND},
    {OF(Sample, state), .type = FIELD_LETTER},
    {OF(Sample, stack), ID(TABLE_STACKS)},
    {OF(Sample, site), ID(TABLE_STACKS)},
    {OF(Sample, end), NAME(stack_end_names)},
    {OF(Sample, object), TEXT},
    {OF(Sample, call), TEXT},
    {OF(Sample, wchan), TEXT},
    {OF(Sample, operand), TEXT},
    {OF(Sample, script), TEXT},
    {OF(Sample, flags), INTEGER(0, UINT8_MAX)},
    {0},
};

static const Field note_fields[] = {
    {OF(Note, topic), TEXT, REQUIRED},
    {OF(Note, text), TEXT, REQUIRED},
    {0},
};

static const Field process_fields[] = {
    {OF(ProcessInfo, run), ID(TABLE_RUNS), REQUIRED},
    {OF(ProcessInfo, pid), INTEGER(0, G_MAXINT)},
    {OF(ProcessInfo, command), TEXT, REQUIRED},
    {OF(ProcessInfo, uid), INTEGER(0, UINT32_MAX)},
    {OF(ProcessInfo, parent), INTEGER(0, G_MAXINT)},
    {OF(ProcessInfo, label), TEXT},
    {OF(ProcessInfo, file), TEXT},
    {0},
};

static const Field thread_fields[] = {
    {OF(ThreadInfo, process), ID(TABLE_PROCESSES), REQUIRED},
    {OF(ThreadInfo, tid), INTEGER(0, G_MAXINT)},
    {OF(ThreadInfo, name), TEXT, REQUIRED},
    {OF(ThreadInfo, started_ns), INTEGER(-20 * RECORDING_MAX_NS, 20 * RECORDING_MAX_NS)},
    {OF(ThreadInfo, tasks), INTEGER(0, 1 << 21)},
    {0},
};

const RecordType recording_types[TABLE_COUNT] = {
    {"run", TABLE_RUNS, run_fields},
    {"module", TABLE_MODULES, module_fields},
    {"frame", TABLE_FRAMES, frame_fields},
    {"stack", TABLE_STACKS, stack_fields},
    {"sample", TABLE_SAMPLES, sample_fields},
    {"note", TABLE_NOTES, note_fields},
    {"process", TABLE_PROCESSES, process_fields},
    {"thread", TABLE_THREADS, thread_fields},
};
