#include "profile/recording/reader.h"

#include "profile/recording/fields.h"
#include "profile/recording/lines.h"

#include <inttypes.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEADER_START "{\"format\":\"" RECORDING_FORMAT "\""

typedef struct {
    const char *name;
    Catalog *catalog;
    const RecordingListener *listener;
    LineReader *lines;
    uint64_t line_number;
    RecordingDecoder *decoder; /* NULL before the header */
    bool wants_only_run;
} Reader;

static bool starts_with(const Line *line, const char *prefix)
{
    return line->length >= strlen(prefix) && memcmp(line->text, prefix, strlen(prefix)) == 0;
}

static void trim(Line *line)
{
    size_t skipped = starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    line->text += skipped;
    line->length -= skipped;
    while (line->length && g_ascii_isspace(line->text[line->length - 1]))
        line->length--;
}

static bool refuse_foreign(const Reader *reader, const Line *line, GError **error)
{
    const char *cure = "make one with stackpause --save FILE";
    if (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff"))
        cure = "it is UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8";
    else if (starts_with(line, "{") && memchr(line->text, '\r', line->length))
        cure = "its lines end in CR; convert it with tr '\\r' '\\n'";
    else if (!line->is_whole &&
             memcmp(HEADER_START, line->text, MIN(line->length, strlen(HEADER_START))) == 0)
        cure = "it is cut short in its first line";
    else if (starts_with(line, "{\"type\":"))
        cure = "its first line, with the format's version, is missing";
    else if (starts_with(line, "{"))
        cure = "it is other JSON, as -f json writes, or was reformatted; make one with --save FILE";
    return FAIL(error, ERROR_FAILED, "%s is not a recording: %s", reader->name, cure);
}

/* Takes `cause`. What came before the line is sound, so the cure is to read just that. */
static bool refuse_line(const Reader *reader, GError *cause, GError **error)
{
    g_autoptr(GError) taken = cause;
    if (!reader->decoder)
        return FAIL(error, ERROR_FAILED, "%s is not a recording: %s", reader->name, taken->message);
    g_autofree char *cure =
        recording_decoder_has_pauses(reader->decoder)
            ? g_strdup_printf("the part before it can be read with zcat -f FILE | head -n %" PRIu64
                              " | stackpause report -",
                              reader->line_number - 1)
            : g_strdup("copy the file again, or record again");
    return FAIL(error, ERROR_FAILED, "%s, line %" PRIu64 ": %s; %s", reader->name,
                reader->line_number, taken->message, cure);
}

static GError *explain_syntax(const json_error_t *syntax)
{
    if (json_error_code(syntax) == json_error_stack_overflow)
        return g_error_new(STACKPAUSE_ERROR, ERROR_FAILED,
                           "it is nested deeper than the limit of %d levels",
                           JSON_PARSER_MAX_DEPTH);
    return g_error_new(STACKPAUSE_ERROR, ERROR_FAILED, "damaged JSON at column %d (%s)",
                       syntax->column, syntax->text);
}

static bool end_run(Reader *reader, bool is_cut, GError **error)
{
    RecordingExtent extent = recording_decoder_finish(reader->decoder);
    g_clear_pointer(&reader->decoder, recording_decoder_free);
    if (!extent.has_run)
        return FAIL(error, ERROR_FAILED, "%s is cut short before its first pause; record it again",
                    reader->name);
    if (extent.has_end && !is_cut)
        return true;
    g_autofree char *text = g_strdup_printf(
        "%s is cut short after %" PRIu64 " pause%s (%.1f s), which %s reported. It is still being "
        "written, its sampler was killed, or the disk was full.",
        reader->name, extent.pauses, extent.pauses == 1 ? "" : "s",
        (double)extent.time_ns / NS_PER_SECOND, extent.pauses == 1 ? "is" : "are");
    catalog_add_note(reader->catalog, RECORDING_CUT_TOPIC, text);
    return true;
}

static bool is_header(const json_t *record)
{
    return g_strcmp0(json_string_value(json_object_get(record, "format")), RECORDING_FORMAT) == 0;
}

static bool begin_run(Reader *reader, const json_t *header, GError **error)
{
    json_int_t version = json_integer_value(json_object_get(header, "version"));
    if (version < 1)
        return FAIL(error, ERROR_FAILED,
                    "%s, line %" PRIu64
                    ": \"version\" must be written as a whole number, such as 1",
                    reader->name, reader->line_number);
    if (version > RECORDING_VERSION)
        return FAIL(error, ERROR_FAILED,
                    "%s has format version %lld, and this stackpause reads up to version %d; "
                    "use a newer release",
                    reader->name, version, RECORDING_VERSION);
    if (reader->decoder && !end_run(reader, false, error))
        return false;
    reader->decoder = recording_decoder_new(reader->catalog, reader->listener);
    return true;
}

static bool read_line(Reader *reader, const Line *line, GError **error)
{
    GError *cause = NULL;
    if (reader->decoder &&
        recording_decoder_try_pause(reader->decoder, line->text, line->length, &cause))
        return !cause || refuse_line(reader, cause, error);
    json_error_t syntax;
    json_auto_t *record = json_loadb(line->text, line->length, 0, &syntax);
    if (is_header(record))
        return begin_run(reader, record, error);
    if (!reader->decoder && (record || !line->is_whole || !starts_with(line, HEADER_START)))
        return refuse_foreign(reader, line, error);
    /* The last line of a file that is cut short. */
    if (!record && !line->is_whole && reader->decoder)
        return true;
    if (!record)
        return refuse_line(reader, explain_syntax(&syntax), error);
    return recording_decoder_add(reader->decoder, record, &cause) ||
           refuse_line(reader, cause, error);
}

static bool read_lines(Reader *reader, GError **error)
{
    for (;;) {
        Line line;
        GError *cause = NULL;
        reader->line_number++;
        if (!line_reader_next(reader->lines, &line, &cause))
            return refuse_line(reader, cause, error);
        if (!line.text)
            break;
        trim(&line);
        if (line.length && !read_line(reader, &line, error))
            return false;
        if (reader->wants_only_run && catalog_count(reader->catalog, TABLE_RUNS))
            return true;
    }
    bool is_cut = line_reader_was_cut(reader->lines);
    if (!reader->decoder)
        return FAIL(error, ERROR_FAILED, "%s is %s; make a recording with stackpause --save FILE",
                    reader->name, is_cut ? "cut short before its first line" : "empty");
    return end_run(reader, is_cut, error);
}

static bool read_file(Reader reader, int fd, RecordingListener listener, GError **error)
{
    g_auto(Sequel) own = {0};
    listener.sequel = listener.sequel ?: &own;
    reader.listener = &listener;
    reader.lines = line_reader_new(fd);
    bool succeeded = read_lines(&reader, error);
    g_clear_pointer(&reader.decoder, recording_decoder_free);
    line_reader_free(reader.lines);
    return succeeded;
}

bool recording_read(int fd, const char *name, Catalog *catalog, const RecordingListener *listener,
                    GError **error)
{
    return read_file((Reader){name, .catalog = catalog}, fd, *listener, error);
}

static void ignore_run(G_GNUC_UNUSED uint32_t run, G_GNUC_UNUSED void *data) {}

static void note_end(const Pause *pause, void *end_ns)
{
    *(int64_t *)end_ns = MAX(*(int64_t *)end_ns, pause->time_ns);
}

bool recording_survey(int fd, const char *name, Catalog *catalog, int64_t *end_ns, GError **error)
{
    return read_file((Reader){name, catalog, .wants_only_run = !end_ns}, fd,
                     (RecordingListener){ignore_run, note_end, .data = end_ns}, error);
}
