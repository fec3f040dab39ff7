/* Everything that events refer to by id. Entries are only added, and never move. */
#pragma once

#include "profile/lists.h"
#include "profile/sample.h"

typedef struct {
    const char *name;
    const char *path;
    const char *build_id;
    const char *wanted_debug_file; /* NULL when it has lines */
} ModuleInfo;

typedef enum {
    FRAME_INLINED = 1 << 0,  /* inlined into its parent */
    FRAME_INFERRED = 1 << 1, /* reached by reading code or frame pointers, not unwind tables */
    FRAME_RUNTIME = 1 << 2,  /* libc, a language's runtime, or a thin wrapper */
} FrameFlag;

/* The function of the frame between a handler and the code that it interrupted. */
#define SIGNAL_FRAME "[signal handler called]"

typedef struct {
    const char *function; /* the full name; NULL in stripped code */
    const char *file;
    const char *language; /* NULL for native code */
    uint64_t offset;      /* for a nameless frame only: its address in the module */
    uint64_t entry;       /* for a nameless frame only: its function's, or `offset` if unknown */
    uint32_t module;
    uint32_t line;
    uint32_t flags; /* FrameFlag */
} Frame;

static inline bool frame_is_signal(const Frame *frame)
{
    return g_strcmp0(frame->function, SIGNAL_FRAME) == 0;
}

typedef struct {
    uint32_t parent; /* the caller's stack; 0 for the outermost frame */
    uint32_t frame;
} Stack;

/* A process is a new entry after exec, and so are its threads. */
typedef struct {
    const char *command;
    const char *label; /* the latest, with its input or role: "cc1 huge.c"; or NULL */
    const char *file;  /* the name of its program's file, if a link gave it another; or NULL */
    int pid;
    int parent; /* a pid; 0 if it is unknown */
    uint32_t run;
    uint32_t uid;
    bool outlived; /* the launched command: known once that has ended */
} ProcessInfo;

static inline const char *process_label(const ProcessInfo *process)
{
    return process->label ?: process->command;
}

typedef struct {
    const char *name;   /* the latest */
    int64_t started_ns; /* since sampling began, so negative for an older thread */
    uint32_t process;
    int tid;
    /* Not 0 for a seat: it holds one waiting task at a time, such as a goroutine, and counts for
     * this many. It is named after their group, and is there only while it has one. */
    uint32_t tasks;
} ThreadInfo;

static inline uint32_t thread_weight(const ThreadInfo *thread)
{
    return MAX(thread->tasks, 1);
}

/* Ids from here on are beyond the kernel's. Such a thread stands in for one core's worth of threads
 * or children that ended before a pause could read them, and is there only while it runs. */
enum {
    FIRST_STAND_IN_TID = 1 << 22,
    FIRST_SEAT_TID = 5000001
};

static inline bool thread_is_stand_in(const ThreadInfo *thread)
{
    return thread->tid >= FIRST_STAND_IN_TID && !thread->tasks;
}

#define DEFAULT_INTERVAL_NS (10 * NS_PER_MS)

/* Something that limits the result, with what to do about it. */
typedef struct {
    const char *topic; /* a stable word, for programs */
    const char *text;
} Note;

/* The topic of the note that --timeout ended the command. */
#define NOTE_TIMED_OUT "timeout"

/* One use of the sampler. A catalog has several when recordings are merged. */
typedef struct {
    const char *command;
    const char *host;
    const char *freeze;
    const char *started_at; /* ISO 8601 */
    const char *folder;     /* the target's working folder as sampling began; or NULL */
    int64_t interval_ns;
    double overhead; /* --overhead, as a share; or 0 */
    double cpus;     /* that the target may use */
    int64_t series; /* for a piece of a longer run: when that began, in microseconds of Unix time */
    int pid;
    int rank; /* MPI's or Slurm's; -1 without */
    bool launched;
    bool eased; /* the interval began shorter */

    /* Known once sampling has ended; negative until then, or if they do not apply. */
    int64_t real_ns;
    int64_t user_ns;
    int64_t system_ns;
} RunInfo;

typedef enum {
    TABLE_MODULES,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_SAMPLES,
    TABLE_NOTES,
    TABLE_PROCESSES,
    TABLE_THREADS,
    TABLE_RUNS,
    TABLE_COUNT
} CatalogTable;

typedef union {
    RunInfo run;
    ModuleInfo module;
    Frame frame;
    Stack stack;
    Sample sample;
    Note note;
    ProcessInfo process;
    ThreadInfo thread;
    const char *strings[5]; /* every entry has its strings first */
} CatalogEntry;

typedef struct Catalog Catalog;

Catalog *catalog_new(void);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Any bytes in, valid UTF-8 out. NULL stays NULL. */
const char *catalog_string(Catalog *catalog, const char *text);

/* Copies the entry and its strings. An equal entry keeps its id, but a process, thread or run is
 * always a new one. */
uint32_t catalog_add(Catalog *catalog, CatalogTable table, const void *entry);
uint32_t catalog_add_stack(Catalog *catalog, uint32_t parent, uint32_t frame);
uint32_t catalog_add_note(Catalog *catalog, const char *topic, const char *text);

#define CATALOG_ADDER(name, Type, table)                                                           \
    static inline uint32_t name(Catalog *catalog, const Type *entry)                               \
    {                                                                                              \
        return catalog_add(catalog, table, entry);                                                 \
    }

CATALOG_ADDER(catalog_add_module, ModuleInfo, TABLE_MODULES)
CATALOG_ADDER(catalog_add_frame, Frame, TABLE_FRAMES)
CATALOG_ADDER(catalog_add_sample, Sample, TABLE_SAMPLES)
CATALOG_ADDER(catalog_add_process, ProcessInfo, TABLE_PROCESSES)
CATALOG_ADDER(catalog_add_thread, ThreadInfo, TABLE_THREADS)
CATALOG_ADDER(catalog_add_run, RunInfo, TABLE_RUNS)

void catalog_rename_thread(Catalog *catalog, uint32_t thread, const char *name);
void catalog_relabel_process(Catalog *catalog, uint32_t process, const char *label);
void catalog_mark_outliving(Catalog *catalog, uint32_t process);
void catalog_end_run(Catalog *catalog, uint32_t run, int64_t real_ns, int64_t user_ns,
                     int64_t system_ns);

/* Of uint32_t: a thread's or process's id for each renaming so far. */
const GArray *catalog_renamed_threads(const Catalog *catalog);
const GArray *catalog_relabelled_processes(const Catalog *catalog);

/* The name that a module's program runs under, if that is always the same; else the module's own.
 */
const char *catalog_running_name(const Catalog *catalog, const char *module_name);

/* The highest id in `table`. */
uint32_t catalog_count(const Catalog *catalog, CatalogTable table);

size_t catalog_entry_size(CatalogTable table);

/* Id 0 gives an entry of zeros. */
const void *catalog_entry(const Catalog *catalog, CatalogTable table, uint32_t id);

#define CATALOG_GETTER(name, Type, table)                                                          \
    static inline const Type *name(const Catalog *catalog, uint32_t id)                            \
    {                                                                                              \
        return catalog_entry(catalog, table, id);                                                  \
    }

CATALOG_GETTER(catalog_module, ModuleInfo, TABLE_MODULES)
CATALOG_GETTER(catalog_frame, Frame, TABLE_FRAMES)
CATALOG_GETTER(catalog_stack, Stack, TABLE_STACKS)
CATALOG_GETTER(catalog_sample, Sample, TABLE_SAMPLES)
CATALOG_GETTER(catalog_note, Note, TABLE_NOTES)
CATALOG_GETTER(catalog_process, ProcessInfo, TABLE_PROCESSES)
CATALOG_GETTER(catalog_thread, ThreadInfo, TABLE_THREADS)
CATALOG_GETTER(catalog_run, RunInfo, TABLE_RUNS)

const Frame *catalog_innermost_frame(const Catalog *catalog, uint32_t stack);
const ProcessInfo *catalog_process_of(const Catalog *catalog, uint32_t thread);

/* Of Frame, outermost first. */
GPtrArray *catalog_frames(const Catalog *catalog, uint32_t stack);
