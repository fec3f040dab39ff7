#include "cli/inputs.h"

#include "profile/wall_clock.h"
#include "report/text/sources.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool refuse_unreadable(const char *path, GError **error)
{
    return FAIL(error, ERROR_FAILED, "cannot read %s: %s; check the path", path, g_strerror(errno));
}

static bool check_input(const char *path, struct stat *file, GError **error)
{
    if (is_standard_input(path) ? fstat(STDIN_FILENO, file) : stat(path, file))
        return refuse_unreadable(path, error);
    if (S_ISDIR(file->st_mode))
        return FAIL(error, ERROR_FAILED, "%s is a folder; name the recordings in it", path);
    if (is_standard_input(path) && isatty(STDIN_FILENO))
        return FAIL(error, ERROR_USAGE, "no recording was given; name a file that --save wrote");
    return true;
}

bool inputs_check(Settings *settings, bool may_repeat, GError **error)
{
    const GPtrArray *paths = settings->inputs;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct stat file;
        if (!check_input(path, &file, error))
            return false;
        settings->report.owner = sources_join_owners(settings->report.owner, file.st_uid);
        char *identity = g_strdup_printf("%ju %ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
        if (!g_hash_table_add(seen, identity) && (!may_repeat || is_standard_input(path)))
            return FAIL(error, ERROR_USAGE, "%s is given twice; give each recording once", path);
    }
    return true;
}

static bool is_output(const char *path, const Output *output)
{
    struct stat file;
    return path &&
           (is_standard_input(path) ? fstat(STDIN_FILENO, &file) : stat(path, &file)) == 0 &&
           output_is_file(output, &file);
}

static bool is_program(const Output *output)
{
    char magic[SELFMAG];
    int fd = output->real_path ? open(output->real_path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_elf =
        fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    if (fd >= 0)
        close(fd);
    return is_elf;
}

/* What the output is to the run, or NULL. */
static const char *find_use(const Settings *settings, const Output *output)
{
    FOR_EACH (const char, path, settings->inputs) {
        if (is_output(path, output))
            return "a recording that is to be read";
    }
    FOR_EACH (const char, path, settings->rules_files) {
        if (is_output(path, output))
            return "a rules file of this run";
    }
    /* Where the command's own output goes, ours is added and replaces nothing. */
    if (!settings->launch || !output->real_path || output->created)
        return NULL;
    g_autofree char *program = g_find_program_in_path(settings->launch[0]);
    if (is_output(program, output))
        return "the program that is to run";
    for (char **word = settings->launch; *word; word++) {
        const char *equals = strchr(*word, '=');
        if (is_output(*word, output) || (equals && is_output(equals + 1, output)))
            return "an argument of the command";
    }
    return is_output("-", output) ? "the command's standard input" : NULL;
}

bool inputs_protect(const Settings *settings, const Output *output, const char *option,
                    GError **error)
{
    const char *use = find_use(settings, output);
    if (!use && is_program(output))
        use = "a program or library";
    return !use || FAIL(error, ERROR_USAGE, "%s would overwrite %s, which is %s; give another file",
                        option, output->to.path ?: "standard output", use);
}

static bool is_regular(const char *path)
{
    return !is_standard_input(path) && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static const RunInfo *survey(const char *path, Catalog *catalog, int64_t *end_ns, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 && !refuse_unreadable(path, error))
        return NULL;
    bool is_read = recording_survey(fd, path, catalog, end_ns, error);
    close(fd);
    return is_read ? catalog_run(catalog, 1) : NULL;
}

static int compare_keys(const void *a, const void *b, void *keys)
{
    return g_strcmp0(g_hash_table_lookup(keys, *(void *const *)a),
                     g_hash_table_lookup(keys, *(void *const *)b));
}

bool inputs_sort(GPtrArray *paths)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH (char, path, paths) {
        g_autoptr(Catalog) catalog = catalog_new();
        const RunInfo *run = is_regular(path) ? survey(path, catalog, NULL, NULL) : NULL;
        int64_t start_us;
        if (run && run->series && wall_clock_start(run, &start_us))
            g_hash_table_insert(keys, path,
                                g_strdup_printf("%s\n%s\n%11d %020" PRId64 " %020" PRId64 " %s",
                                                run->host, run->command, run->rank, run->series,
                                                start_us, path));
    }
    g_ptr_array_sort_with_data(paths, compare_keys, keys);
    return g_hash_table_size(keys) == paths->len;
}

bool inputs_place_moments(const Settings *settings, const char *first, const char *last,
                          ReportOptions *options, GError **error)
{
    if (!settings->from.text && !settings->to.text)
        return true;
    if (!is_regular(first) || !is_regular(last))
        return FAIL(error, ERROR_USAGE,
                    "a time of day needs recordings in files; for a stream, give --from and --to "
                    "as times since its start");
    g_autoptr(Catalog) first_catalog = catalog_new();
    g_autoptr(Catalog) last_catalog = catalog_new();
    int64_t length_ns = 0, start_us, last_start_us;
    const RunInfo *first_run = survey(first, first_catalog, NULL, error);
    const RunInfo *last_run = first_run ? survey(last, last_catalog, &length_ns, error) : NULL;
    if (!last_run)
        return false;
    if (!wall_clock_start(first_run, &start_us) || !wall_clock_start(last_run, &last_start_us))
        return FAIL(error, ERROR_FAILED,
                    "%s has no date; give --from and --to as times since its start", first);
    int64_t end_us =
        MAX(last_run->series ? last_start_us : start_us, start_us) + length_ns / NS_PER_US;
    return moments_resolve(&settings->from, &settings->to, start_us, end_us, options, error);
}

bool inputs_read(const char *path, Catalog *catalog, const RecordingListener *listener,
                 GError **error)
{
    bool is_stream = is_standard_input(path);
    int fd = is_stream ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return refuse_unreadable(path, error);
    uint32_t notes = catalog_count(catalog, TABLE_NOTES);
    bool succeeded =
        recording_read(fd, is_stream ? "standard input" : path, catalog, listener, error);
    if (!is_stream)
        close(fd);
    while (succeeded && notes < catalog_count(catalog, TABLE_NOTES)) {
        const Note *note = catalog_note(catalog, ++notes);
        if (strcmp(note->topic, RECORDING_CUT_TOPIC) == 0)
            output_message("warning: %s", note->text);
    }
    return succeeded;
}
