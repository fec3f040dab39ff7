/* Where the result goes, and in which format. */
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/values.h"

/* Whoever opens such a file expects something that we do not write. */
static const struct {
    const char *extensions;
    const char *cure;
} foreign[] = {
    {" .svg .svgz .png .jpg .jpeg .gif .webp .bmp .tif .tiff .pdf .ps .eps .dot .gv .xhtml .mhtml "
     ".avif ",
     "use .html for a flame graph"},
    {" .csv .tsv .xls .xlsx .ods .xml .yaml .yml .toml .json5 .sql .db .sqlite .sqlite3 .parquet "
     ".arrow .pkl .pickle .msgpack .cbor ",
     "use .json for data"},
    {" .doc .docx .ppt .pptx .odt .rtf .tex ", "use .txt for the listing or .html for a page"},
    {" .zip .tar .tgz .7z .rar .zst .zstd .xz .lzma .bz2 .lz .lz4 .z .br ", "end the name in .gz"},
    {" .pb .proto .protobuf .jfr .cpuprofile .callgrind .cachegrind .pstats .nettrace .etl .perf ",
     "use .pprof or .speedscope.json for another profiler"},
    {" .pftrace .perfetto .perfetto-trace ", "use .trace.json for Perfetto"},
};

static bool add_output(Settings *settings, const char *value, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(value, -1);
    g_autofree char *name = g_path_get_basename(lower);
    /* perf record has taught people -o, and a listing cannot be turned into a recording later. */
    if (g_str_has_suffix(name, ".sp") || g_str_has_suffix(name, ".sp.gz") ||
        g_str_equal(name, "perf.data"))
        return FAIL(error, ERROR_USAGE,
                    "%s is a recording's name, and only --save writes those; for the result, give "
                    "a name such as out.txt or out.html",
                    value);
    FOR_EACH_VALUE (const Destination, earlier, settings->destinations) {
        if (g_str_equal(earlier->path, value))
            return true;
    }
    g_array_append_vals(settings->destinations, &(Destination){.path = value}, 1);
    return *value ||
           FAIL(error, ERROR_USAGE, "the name is empty; give a file, or - for standard output");
}

static bool set_format(Settings *settings, const char *value, GError **error)
{
    return (settings->report.format = value_choice(value, report_formats, sizeof(Format), error));
}

/* By the longest extension that fits, or NULL. */
static const Format *find_format(const char *name)
{
    const Format *found = NULL;
    size_t longest = 0;
    for (const Format *format = report_formats; format->name; format++) {
        for (const char *const *each = format->extensions; *each; each++) {
            if (g_str_has_suffix(name, *each) && strlen(*each) > longest) {
                found = format;
                longest = strlen(*each);
            }
        }
    }
    return found;
}

static bool check_extension(const Settings *settings, Destination *to, const char *name,
                            GError **error)
{
    const char *extension = strrchr(name, '.') ?: "";
    g_autofree char *word = g_strdup_printf(" %s ", extension);
    bool has_exports = !settings->every_ns && settings->command->bit != COMMAND_DIFF;
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++) {
        if (strstr(foreign[i].extensions, word))
            return FAIL(error, ERROR_USAGE, "-o %s: there is no %s format; %s, or give -f",
                        to->path, extension, has_exports ? foreign[i].cure : "use .txt or .json");
    }
    bool is_json_lines = g_str_equal(extension, ".jsonl") || g_str_equal(extension, ".ndjson");
    to->format = is_json_lines ? find_format(".json") : report_formats;
    return !is_json_lines || settings->every_ns ||
           FAIL(error, ERROR_USAGE,
                "-o %s: only --every writes JSON Lines; use .json for one result", to->path);
}

static bool choose_format(const Settings *settings, Destination *to, GError **error)
{
    const Format *given = settings->report.format;
    g_autofree char *name = g_ascii_strdown(to->path ?: "", -1);
    const Format *named = find_format(name);
    bool is_gzipped = g_str_has_suffix(name, ".gz");
    if (is_gzipped)
        *strrchr(name, '.') = '\0';
    named = named ?: find_format(name);
    to->format = given && (!named || settings->destinations->len == 1) ? given : named;
    if (!to->format && !check_extension(settings, to, name, error))
        return false;
    to->is_gzipped = is_gzipped && !to->format->is_binary;
    return true;
}

/* It is not refused, since report reads a recording under any name. */
static void remark_on_save(Settings *settings)
{
    g_autofree char *name = g_ascii_strdown(settings->save ?: "", -1);
    const Format *format = find_format(name);
    if (format)
        g_ptr_array_add(settings->remarks,
                        g_strdup_printf("--save %s will hold a recording for stackpause report; "
                                        "for %s, write -o %s",
                                        settings->save, format->name, settings->save));
}

bool output_options_resolve(Settings *settings, GError **error)
{
    const Format *given = settings->report.format;
    const Format *neediest = NULL;
    bool is_used = !given;
    if (!settings->destinations->len)
        g_array_append_vals(settings->destinations, &(Destination){0}, 1);
    FOR_EACH_VALUE (Destination, to, settings->destinations) {
        if (!choose_format(settings, to, error))
            return false;
        is_used |= to->format == given;
        neediest = !neediest || to->format->needs_timeline ? to->format : neediest;
    }
    if (!is_used)
        g_ptr_array_add(settings->remarks,
                        g_strdup_printf("-f %s does nothing, since each -o names its own format; "
                                        "add -o - to print that too",
                                        given->name));
    settings->report.format = neediest;
    remark_on_save(settings);
    return true;
}

const char *output_options_find_export(const Settings *settings)
{
    FOR_EACH_VALUE (const Destination, to, settings->destinations) {
        if (format_is_export(to->format))
            return to->format->name;
    }
    return NULL;
}

DEFINE_FLAG(set_help, help, true)
DEFINE_FLAG(set_version, version, true)

#define WRITING (COMMAND_ANY & ~COMMAND_TOP)

/* clang-format off */
const Option output_options[] = {
    {"output", 'o', "FILE", WRITING, add_output, "write to FILE, in the format that its extension names; - is standard output. It may be repeated"},
    {"format", 'f', "FORMAT", WRITING, set_format,
     "write text, json, html, folded, pprof, speedscope or trace; of several -o, it is for those whose name gives no format"},
    {"help", 'h', NULL, COMMAND_ANY, set_help, "show this help"},
    {"version", 'V', NULL, COMMAND_ANY, set_version, "show the version"},
    {0},
};
/* clang-format on */
