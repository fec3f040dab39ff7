#include "cli/inputs.h"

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
