#include "cli/outputs.h"

#include "cli/inputs.h"
#include "cli/series.h"
#include "cli/stream.h"
#include "report/analysis/pattern.h"
#include "report/formats/gzip.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* The standard stream that the result would have gone to without -o. */
static int usual_stream = STDOUT_FILENO;

static void output_clear(Output *output)
{
    Series *series = output->series;
    output_close(output);
    g_clear_pointer(&series, series_free);
}

static Outputs *outputs_new(void)
{
    Outputs *outputs = g_array_new(false, false, sizeof(Output));
    g_array_set_clear_func(outputs, (GDestroyNotify)output_clear);
    return outputs;
}

static bool check_output(const Output *output, const Outputs *others, GError **error)
{
    const Format *format = output->to.format;
    if (format->is_binary && isatty(output->fd))
        return FAIL(error, ERROR_USAGE,
                    "%s is a binary format, and this is a terminal; add -o profile%s", format->name,
                    format->extensions[0]);
    FOR_EACH_VALUE (const Output, other, others) {
        if (output_is_same_file(output, other))
            return FAIL(error, ERROR_USAGE, "-o %s and -o %s are the same file; give it once",
                        other->to.path ?: "-", output->to.path ?: "-");
    }
    return true;
}

Outputs *outputs_open(const Settings *settings, int usual_fd, GError **error)
{
    g_autoptr(Outputs) outputs = outputs_new();
    usual_stream = usual_fd;
    FOR_EACH_VALUE (const Destination, to, settings->destinations) {
        Output output;
        Destination first = *to;
        Series *series = series_is_named(to->path) ? series_new(to->path, settings) : NULL;
        first.path = series ? series_name_next(series, NULL, 0) : to->path;
        bool is_good = output_open(&output, first, usual_fd, error) &&
                       check_output(&output, outputs, error) &&
                       inputs_protect(settings, &output, "-o", error);
        output.series = series;
        /* Files come first, so that they do not wait for a stream's reader. */
        g_array_insert_val(outputs, output.real_path ? 0 : outputs->len, output);
        if (!is_good)
            return NULL;
    }
    return g_steal_pointer(&outputs);
}

Outputs *outputs_open_aside(void)
{
    Output output;
    output_open(&output, (Destination){.format = report_formats}, STDERR_FILENO, NULL);
    return g_array_append_val(outputs_new(), output);
}

static bool is_abandoned(const Output *output)
{
    return output->failure == EPIPE && !output->to.path;
}

static bool has_failed(const Output *output)
{
    return output->failure && !is_abandoned(output);
}

static bool takes_result_so_far(const Output *output)
{
    return output->real_path || !output->to.format->is_binary;
}

static bool is_terminal(const Output *output)
{
    return isatty(output->fd);
}

static guint count(const Outputs *outputs, bool (*counts)(const Output *output))
{
    guint total = 0;
    FOR_EACH_VALUE (const Output, output, outputs)
        total += counts(output);
    return total;
}

bool outputs_take_result_so_far(const Outputs *outputs)
{
    return count(outputs, takes_result_so_far);
}

bool outputs_have_terminal(const Outputs *outputs)
{
    return count(outputs, is_terminal);
}

bool outputs_are_abandoned(const Outputs *outputs)
{
    return count(outputs, is_abandoned) == outputs->len;
}

/* A result that rests on a pattern with no answer may lack samples, whatever its format. */
static bool tell_failures(Outputs *outputs, const char *sequel)
{
    static bool is_doubtful;
    FOR_EACH_VALUE (Output, output, outputs) {
        if (has_failed(output))
            output_tell_failure(output, sequel);
    }
    if (!is_doubtful && pattern_failure()) {
        is_doubtful = true;
        output_message("%s", pattern_failure());
    }
    return !count(outputs, has_failed) && !is_doubtful;
}

bool outputs_flush(Outputs *outputs, bool waits)
{
    FOR_EACH_VALUE (Output, output, outputs)
        output_flush(output, waits);
    return tell_failures(outputs, "");
}

static void deliver(Outputs *outputs, RenderFunc render, void *data, ReportOptions options,
                    Delivery delivery)
{
    if (outputs->len > 1)
        signal(SIGPIPE, SIG_IGN); /* the others are still wanted */
    FOR_EACH_VALUE (Output, output, outputs) {
        if (delivery == DELIVERY_SO_FAR && !takes_result_so_far(output))
            continue;
        Page page = output_new_page(output);
        g_autoptr(GString) text = page.text;
        options.format = output->to.format;
        render(&page, &options, data);
        if (output->to.is_gzipped)
            gzip_compress(text);
        if (delivery == DELIVERY_WINDOW && !output->written)
            output_empty(output);
        if (delivery == DELIVERY_WINDOW)
            output_append(output, text->str, text->len);
        else
            output_replace(output, text);
        if (delivery == DELIVERY_WINDOW && output->series && output->written)
            series_add(output->series, output);
        output_flush(output, delivery == DELIVERY_FINAL);
    }
}

bool outputs_write(Outputs *outputs, RenderFunc render, void *data, const ReportOptions *options)
{
    deliver(outputs, render, data, *options, DELIVERY_FINAL);
    return tell_failures(outputs, "");
}

static void render_report(Page *page, const ReportOptions *options, void *profile)
{
    report_write(page, profile, options);
}

static bool write_listing(int fd, Profile *profile, ReportOptions options)
{
    Page page = output_new_page(&(Output){.fd = fd});
    g_autoptr(GString) text = page.text;
    options.format = report_formats;
    report_write(&page, profile, &options);
    return stream_write_all(fd, text->str, text->len);
}

/* A failure to open it shows when it is written. */
static void open_next_file(Output *output, const RunInfo *run, int64_t start_ns)
{
    Series *series = output->series;
    Destination to = output->to;
    output_close(output);
    to.path = series_name_next(series, run, start_ns);
    output_open(output, to, usual_stream, NULL);
    output->series = series;
}

bool outputs_write_report(Outputs *outputs, Profile *profile, const ReportOptions *options,
                          Delivery delivery)
{
    const Output *first = &g_array_index(outputs, Output, 0);
    FOR_EACH_VALUE (Output, output, outputs) {
        if (output->series && (delivery == DELIVERY_WINDOW || !output->written))
            open_next_file(output, catalog_run(profile->catalog, 1), options->window_start_ns);
    }
    deliver(outputs, render_report, profile, *options, delivery);
    /* The stream that would take the listing may well be the one that has stalled. */
    if (count(outputs, has_failed) < outputs->len || first->failure == ETIMEDOUT ||
        first->failure == ENOBUFS)
        return tell_failures(outputs, "");
    tell_failures(outputs, ". Here is the listing instead");
    int fd = first->to.path ? usual_stream : STDOUT_FILENO + STDERR_FILENO - first->fd;
    if (!write_listing(fd, profile, *options) && fd != STDERR_FILENO)
        write_listing(STDERR_FILENO, profile, *options);
    return false;
}
