#include "cli/inputs.h"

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

static bool check_input(const char *path, const Output *output, struct stat *file, GError **error)
{
    if (is_standard_input(path) ? fstat(STDIN_FILENO, file) : stat(path, file))
        return refuse_unreadable(path, error);
    if (S_ISDIR(file->st_mode))
        return FAIL(error, ERROR_FAILED, "%s is a folder; name the recordings in it", path);
    if (is_standard_input(path) && isatty(STDIN_FILENO))
        return FAIL(error, ERROR_USAGE, "no recording was given; name a file that --save wrote");
    if (output_is_file(output, file))
        return FAIL(error, ERROR_USAGE, "-o would overwrite the recording %s; give another file",
                    path);
    return true;
}

bool inputs_check(const GPtrArray *paths, const Output *output, bool may_repeat, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct stat file;
        if (!check_input(path, output, &file, error))
            return false;
        char *identity = g_strdup_printf("%ju %ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
        if (!g_hash_table_add(seen, identity) && (!may_repeat || is_standard_input(path)))
            return FAIL(error, ERROR_USAGE, "%s is given twice; give each recording once", path);
    }
    return true;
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
