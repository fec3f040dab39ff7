/* The listing over the last few seconds, live. */
#include "cli/commands/commands.h"
#include "cli/front.h"
#include "cli/options/options.h"
#include "cli/options/values.h"
#include "cli/outputs.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "report/live/live.h"
#include "report/live/terminal.h"

#include <poll.h>
#include <unistd.h>

#define DEFAULT_WINDOW_NS (5 * NS_PER_SECOND)

static bool parse_filter(const char *name, const char *text, Filter *filter, GError **error)
{
    const Option *option = value_choice(name, selecting_options, sizeof(Option), NULL);
    Settings scratch = {.report.filter = *filter};
    bool valid = option->apply(&scratch, text, error);
    *filter = scratch.report.filter;
    return valid;
}

static GMutex drawing;

static LiveRequest step(Live *live, LiveStatus status)
{
    g_mutex_lock(&drawing);
    LiveRequest request = live_step(live, status);
    g_mutex_unlock(&drawing);
    return request;
}

/* The next step would take the screen again. */
static void release_for_good(void)
{
    g_mutex_lock(&drawing);
    terminal_release();
}

/* True if it ended because the target did. */
static bool show_sampling(Session *session, Live *live)
{
    do {
        LiveRequest request =
            step(live, sampler_is_on(session->sampler) ? LIVE_SAMPLING : LIVE_PAUSED);
        if (request == LIVE_QUITS)
            return false;
        if (request == LIVE_ASKS_TOGGLE)
            sampler_toggle(session->sampler);
    } while (session_step(session, live_key_fd(live)) != SESSION_ENDED);
    return sampler_target_ended(session->sampler);
}

/* A target's last seconds are often the ones that matter, so they stay open to every key. */
static void show_last_seconds(const Session *session, Live *live)
{
    while (step(live, LIVE_EXITED) != LIVE_QUITS) {
        struct pollfd events[] = {{.fd = session->signal_fd, .events = POLLIN},
                                  {.fd = live_key_fd(live), .events = POLLIN}};
        poll(events, G_N_ELEMENTS(events), SAMPLER_SUPERVISE_MS);
        int number = signals_read(session->signal_fd);
        if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
            terminal_release();
            signals_stop_front(number);
        } else if (number && number != SIGUSR1 && number != SIGUSR2) {
            return;
        }
    }
}

static bool run(Session *session, Live *live, GError **error)
{
    session->before_stop = terminal_release;
    session->before_dying = release_for_good;
    if (!session_start(session, (Listener){.on_pause = live_add_pause, .data = live}, error))
        return false;
    session->progress.enabled = false;
    bool has_exited = show_sampling(session, live);
    session_finish(session);
    if (has_exited)
        show_last_seconds(session, live);
    return true;
}

int command_top(Settings *settings, GError **error)
{
    g_autoptr(Outputs) outputs = NULL;
    g_auto(Session) session;
    settings->sampling.max_pauses = 0;
    if (!session_prepare(&session, settings, error) ||
        !(outputs = outputs_open(settings, STDOUT_FILENO, error)) ||
        !terminal_open(front_is_in_foreground, error))
        return EXIT_FAILURE;
    g_autoptr(Live) live = live_new(&(LiveOptions){
        .catalog = session.catalog,
        .mutex = &session.mutex,
        .options = &settings->report,
        .window_ns = settings->window_ns ? settings->window_ns : DEFAULT_WINDOW_NS,
        .parse_filter = parse_filter,
    });
    bool ran = run(&session, live, error);
    terminal_close();
    if (!ran)
        return EXIT_FAILURE;
    /* After a hang-up it is no terminal any more, and nobody is reading. */
    if (!isatty(STDOUT_FILENO))
        return EXIT_SUCCESS;
    return outputs_write_report(outputs, live_profile(live), &settings->report, DELIVERY_FINAL)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
