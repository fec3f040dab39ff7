#include "cli/progress.h"

#include "cli/front.h"
#include "cli/stream.h"
#include "report/text/text.h"
#include "sampler/linux/clock.h"

#include <unistd.h>

#define EVERY_NS (200 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

Progress progress_begin(const SamplerOptions *options)
{
    int64_t now_ns = clock_now();
    bool enabled =
        !options->launched && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (Progress){.enabled = enabled, .started_ns = now_ns, .next_ns = now_ns + EVERY_NS};
}

void progress_update(Progress *progress, const SamplerOptions *options, uint64_t pauses)
{
    int64_t now_ns = clock_now();
    if (!progress->enabled || now_ns < progress->next_ns)
        return;
    progress->next_ns = now_ns + EVERY_NS;
    if (!front_is_in_foreground())
        return;
    g_autoptr(GString) line = g_string_new(ERASE_LINE);
    g_string_append_printf(line, "sampling: %s", text_count(pauses).text);
    if (options->max_pauses)
        g_string_append_printf(line, " of %s", text_count(options->max_pauses).text);
    g_string_append_printf(line, " pauses, %s", text_duration(now_ns - progress->started_ns).text);
    if (options->duration_ns)
        g_string_append_printf(line, " of %s",
                               text_duration(options->duration_ns + options->delay_ns).text);
    g_string_append(line, " (Ctrl-C shows the result so far)");
    progress->shown |= stream_write_some(STDERR_FILENO, line->str, line->len) > 0;
}

void progress_clear(Progress *progress)
{
    if (progress->shown)
        stream_write_some(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
    progress->shown = false;
}
