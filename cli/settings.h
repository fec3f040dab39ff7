/* What the command line asks for. */
#pragma once

#include "cli/options/moments.h"
#include "report/formats/formats.h"
#include "report/text/text.h"
#include "report/views/views.h"
#include "sampler/sampler.h"

typedef enum {
    COMMAND_SAMPLE = 1 << 0, /* attach or launch */
    COMMAND_DUMP = 1 << 1,
    COMMAND_TOP = 1 << 2,
    COMMAND_REPORT = 1 << 3,
    COMMAND_DIFF = 1 << 4,
    COMMAND_ANY = (1 << 5) - 1,
} CommandBit;

typedef struct Command Command;

typedef struct {
    const char *path; /* "-" for standard output; NULL for the command's usual stream */
    const Format *format;
    bool is_gzipped;
} Destination;

typedef struct {
    const Command *command;
    char *command_line; /* ours, quoted for a shell */
    bool help;
    bool version;
    GPtrArray *remarks; /* on what is accepted, but may not be what was meant */

    GArray *pids;       /* of int, as they were typed: some may be threads' ids */
    GPtrArray *names;   /* of processes, which become pids when sampling starts */
    const char *cgroup; /* as it was typed; or NULL */
    bool follows;
    char **launch; /* the command to run, or NULL */
    bool children;
    bool no_children;
    bool has_interval;
    int64_t timeout_ns; /* 0 for none */
    bool fails_on_deadlock;
    SamplerOptions sampling;
    GPtrArray *rules_files;
    GStrvBuilder *debug_directories;

    const char *save; /* a recording's name, with its placeholders; or NULL */
    int64_t every_ns; /* 0 for one result at the end */
    uint64_t keep;    /* files with %t in their names; 0 for all */
    Moment from, to;
    GPtrArray *inputs; /* the names of the recordings to read */

    ReportOptions report; /* `format` is -f's, and then that of the output that needs most */
    bool has_view;
    GArray *destinations; /* of Destination; at least one */
    int64_t window_ns;    /* how far back top looks; 0 for its default */
} Settings;

static inline bool settings_attach(const Settings *settings)
{
    return settings->pids->len || settings->names->len || settings->cgroup;
}

void settings_clear(Settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Settings, settings_clear)
