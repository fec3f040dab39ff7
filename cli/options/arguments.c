#include "cli/options/arguments.h"

#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/values.h"

#include <getopt.h>
#include <string.h>

enum {
    DEFAULT_PAUSES = 200,
    FIRST_LONG_CODE = 256,
    POSITIONAL = 1
};

/* clang-format off */
const Command commands[] = {
    {NULL, COMMAND_SAMPLE, command_sample, "-p PID [options]", "sample a running process",
     "Pauses a program at random moments, and ranks the lines where its wall-clock time goes: "
     "running, waiting for I/O, or waiting for a lock."},
    {"dump", COMMAND_DUMP, command_dump, "-p PID [options]", "every thread's stack, once",
     "Shows what every thread is doing now: its state, its stack, what it waits for and who holds "
     "that. Deadlocks come first. Use it on a program that hangs."},
    {"top", COMMAND_TOP, command_top, "-p PID [options]", "the listing, live",
     "Shows where a program's last few seconds went, refreshed each second. Press ? for the keys, "
     "and q to quit."},
    {"report", COMMAND_REPORT, command_report, "[options] FILE...", "show recordings made with --save",
     "Shows recordings that were made with --save, in any view or format. Several are merged, as "
     "runs made side by side. The program itself is not needed."},
    {"diff", COMMAND_DIFF, command_diff, "[options] BEFORE AFTER", "compare two recordings",
     "Compares two recordings that were made with --save: which sites gained time and which lost "
     "it, and whether that is more than chance. It writes text or json."},
    {0},
};
/* clang-format on */

const OptionGroup option_groups[] = {
    {"Sampling", sampling_options},
    {NULL, recording_options},
    {"Selecting (percentages are of what is selected)", selecting_options},
    {"Viewing", viewing_options},
    {NULL, repeating_options},
    {"Output", output_options},
    {0},
};

void settings_clear(Settings *settings)
{
    g_free(settings->command_line);
    g_array_unref(settings->pids);
    g_ptr_array_unref(settings->names);
    g_ptr_array_unref(settings->inputs);
    g_ptr_array_unref(settings->remarks);
    g_array_unref(settings->destinations);
    g_ptr_array_unref(settings->rules_files);
    g_strv_builder_unref(settings->debug_directories);
    report_options_clear(&settings->report);
}

static char *quote_word(const char *text)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./,:=+@%";
    g_autofree char *word = g_strdelimit(g_strdup(text), "\n", ' ');
    return *word && !word[strspn(word, plain)] ? g_steal_pointer(&word) : g_shell_quote(word);
}

/* sudo has a PATH of its own, so the program is given in full. */
static char *quote_command_line(char **arguments)
{
    g_autofree char *found =
        strchr(arguments[0], '/') ? NULL : g_find_program_in_path(arguments[0]);
    GString *line = g_string_new(NULL);
    for (char **each = arguments; *each; each++) {
        g_autofree char *quoted = quote_word(each == arguments && found ? found : *each);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    return g_string_free(line, false);
}

/* Every group's, and then an entry with no name. */
static Option *join_options(void)
{
    GArray *all = g_array_new(true, true, sizeof(Option));
    for (const OptionGroup *group = option_groups; group->options; group++) {
        for (const Option *option = group->options; option->name; option++)
            g_array_append_vals(all, option, 1);
    }
    return (Option *)g_array_free(all, false);
}

static int option_code(const Option *options, const Option *option)
{
    return option->letter ? option->letter : FIRST_LONG_CODE + (int)(option - options);
}

static const Option *find_option(const Option *options, int code)
{
    const Option *option = options;
    while (option->name && option_code(options, option) != code)
        option++;
    return option->name ? option : NULL;
}

static void note_selection(Settings *settings, const Option *option, const char *name,
                           const char *value)
{
    for (const Option *each = selecting_options; each->name; each++) {
        if (each->apply != option->apply)
            continue;
        g_autofree char *before = settings->report.typed_selection;
        g_autofree char *quoted = value ? quote_word(value) : NULL;
        settings->report.typed_selection =
            g_strconcat(before ?: "", before ? " " : "", name, quoted ? " " : "", quoted, NULL);
    }
}

static bool apply_option(Settings *settings, const Option *options, int code, char **arguments,
                         GError **error)
{
    const Option *option = find_option(options, code == ':' || code == '?' ? optopt : code);
    if (!option && optopt)
        return FAIL(error, ERROR_USAGE, "there is no option -%c; see stackpause --help", optopt);
    if (!option)
        return FAIL(error, ERROR_USAGE, "there is no option %s; see stackpause --help",
                    arguments[optind - 1]);
    g_autofree char *name = option->letter ? g_strdup_printf("-%c", option->letter)
                                           : g_strconcat("--", option->name, NULL);
    if (code == '?')
        return FAIL(error, ERROR_USAGE, "%s takes no value; leave it out", name);
    if (code == ':' && option->letter != 'p')
        return FAIL(error, ERROR_USAGE, "%s needs a value: %s %s", name, name, option->value);
    if (!(option->commands & settings->command->bit))
        return FAIL(error, ERROR_USAGE, "%s does not apply to %s; leave it out", name,
                    settings->command->name ?: "sampling");
    const char *value = code == ':' ? "" : optarg;
    /* getopt leaves the = of -n=200 in the value. */
    if (value && value[0] == '=' && value == arguments[optind - 1] + strlen("-n"))
        value++;
    note_selection(settings, option, name, value);
    if (option->apply(settings, value, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    (*error)->code = ERROR_USAGE;
    return false;
}

/* getopt would read -top as -t op, and -only as -o nly. */
static bool check_dashes(const Option *options, const char *word, GError **error)
{
    for (const Option *option = options; word[0] == '-' && option->name; option++) {
        size_t length = strlen(option->name);
        if (strcspn(word + 1, "=") == length && strncmp(word + 1, option->name, length) == 0)
            return FAIL(error, ERROR_USAGE, "-%s needs two dashes: --%s", option->name,
                        option->name);
    }
    return true;
}

static bool reads_recordings(const Settings *settings)
{
    return settings->command->bit & (COMMAND_REPORT | COMMAND_DIFF);
}

static bool parse_options(char **arguments, Settings *settings, GError **error)
{
    g_autofree Option *options = join_options();
    g_autoptr(GString) letters = g_string_new("-:");
    g_autoptr(GArray) names = g_array_new(true, true, sizeof(struct option));
    for (const Option *option = options; option->name; option++) {
        struct option entry = {option->name, option->value != NULL, NULL,
                               option_code(options, option)};
        g_array_append_val(names, entry);
        if (option->letter)
            g_string_append_printf(letters, option->value ? "%c:" : "%c", option->letter);
    }
    int count = (int)g_strv_length(arguments);
    optind = 0;
    for (int code, last = 0;; last = code) {
        const char *word = arguments[MAX(optind, 1)];
        code = getopt_long(count, arguments, letters->str, (struct option *)names->data, NULL);
        if (code == -1)
            break;
        if (!check_dashes(options, word, error))
            return false;
        if (code == POSITIONAL && reads_recordings(settings)) {
            g_ptr_array_add(settings->inputs, optarg);
            continue;
        }
        /* -p $(pidof x), unquoted, gives several words. */
        if (code == POSITIONAL && last == 'p' && g_ascii_isdigit(optarg[0])) {
            code = 'p';
        } else if (code == POSITIONAL) {
            optind--;
            break;
        }
        if (!apply_option(settings, options, code, arguments, error))
            return false;
    }
    while (reads_recordings(settings) && arguments[optind])
        g_ptr_array_add(settings->inputs, arguments[optind++]);
    settings->launch = arguments[optind] ? arguments + optind : NULL;
    return true;
}

/* Sampling, if the word names no other. */
static const Command *find_command(const char *word)
{
    for (const Command *command = commands + 1; command->run; command++) {
        if (g_strcmp0(word, command->name) == 0)
            return command;
    }
    return commands;
}

/* For a word that was taken for a command, and is none. */
static bool check_stray_word(const Settings *settings, GError **error)
{
    static const char *const other_tools_verbs[] = {"record", "attach",  "run",
                                                    "sample", "profile", NULL};
    const char *word = settings->launch[0];
    g_autofree char *program = g_find_program_in_path(word);
    bool is_meant = g_str_equal(settings->launch[-1], "--");
    if (is_meant || program || g_file_test(word, G_FILE_TEST_IS_EXECUTABLE))
        return true;
    if (g_str_has_prefix(word, "–") || g_str_has_prefix(word, "—") || g_str_has_prefix(word, "−"))
        return FAIL(error, ERROR_USAGE, "'%s' starts with a typographic dash; type - or -- instead",
                    word);
    if (find_command(word) != commands)
        return FAIL(error, ERROR_USAGE, "'%s' must come before the options: stackpause %s …", word,
                    word);
    if (settings_attach(settings))
        return FAIL(error, ERROR_USAGE,
                    "'%s' is neither an option nor a command; if it is part of a value, "
                    "put the value in quotes",
                    word);
    if (g_str_equal(word, "help") || g_str_equal(word, "version"))
        return FAIL(error, ERROR_USAGE, "there is no command '%s'; write stackpause --%s", word,
                    word);
    if (g_strv_contains(other_tools_verbs, word))
        return FAIL(error, ERROR_USAGE,
                    "there is no command '%s'; leave it out, and give -p PID or -- COMMAND", word);
    return true;
}

static bool check_target(const Settings *settings, GError **error)
{
    if (settings->launch && !check_stray_word(settings, error))
        return false;
    if (settings->command->name && (settings->launch || !settings_attach(settings)))
        return FAIL(error, ERROR_USAGE, "%s needs a running process: stackpause %s -p PID",
                    settings->command->name, settings->command->name);
    if (settings->launch && settings_attach(settings) && !g_str_equal(settings->launch[-1], "--"))
        return FAIL(error, ERROR_USAGE,
                    "both -p and the command '%s' were given; to sample both, put -- before it",
                    settings->launch[0]);
    if (settings->follows && !settings->names->len && !settings->cgroup)
        return FAIL(error, ERROR_USAGE,
                    "--follow goes by a name, since a restart changes the pid; give -p NAME");
    if (!settings->launch && !settings_attach(settings))
        return FAIL(error, ERROR_USAGE,
                    "nothing to sample; give -p PID or -- COMMAND, or see --help");
    if (settings->launch && !settings->launch[1] &&
        !settings->launch[0][strspn(settings->launch[0], G_CSET_DIGITS)] && settings->launch[0][0])
        return FAIL(error, ERROR_USAGE, "%s looks like a pid; write -p %s", settings->launch[0],
                    settings->launch[0]);
    if (settings->launch && g_str_has_suffix(settings->launch[0], ".sp") &&
        g_file_test(settings->launch[0], G_FILE_TEST_IS_REGULAR) &&
        !g_file_test(settings->launch[0], G_FILE_TEST_IS_EXECUTABLE))
        return FAIL(error, ERROR_USAGE, "that looks like a recording; write stackpause report %s",
                    settings->launch[0]);
    if (settings->children && settings->no_children)
        return FAIL(error, ERROR_USAGE, "-c and --no-children contradict each other; give one");
    return true;
}

/* The stacks that it shows are those of the last pause. */
static bool check_timeout(const Settings *settings, GError **error)
{
    const SamplerOptions *sampling = &settings->sampling;
    if (!settings->timeout_ns)
        return true;
    if (!settings->launch)
        return FAIL(error, ERROR_USAGE, "--timeout ends a COMMAND; to end sampling, use -d");
    const char *rival = sampling->max_pauses                         ? "-n"
                        : sampling->duration_ns                      ? "-d"
                        : sampling->paused                           ? "--paused"
                        : sampling->delay_ns >= settings->timeout_ns ? "such a long --delay"
                                                                     : NULL;
    return !rival || FAIL(error, ERROR_USAGE,
                          "--timeout needs sampling to be on when it expires; leave out %s", rival);
}

static bool check_streams(const Settings *settings, GError **error)
{
    const char *taker = settings->launch ? "the command" : NULL;
    FOR_EACH_VALUE (const Destination, to, settings->destinations)
        taker = g_strcmp0(to->path, "-") == 0 ? "-o" : taker;
    if (taker && g_strcmp0(settings->save, "-") == 0)
        return FAIL(error, ERROR_USAGE, "--save -: standard output is taken by %s; give a file",
                    taker);
    return recording_options_check(settings, error);
}

/* A run that is about to begin meets a time of day within the next 24 hours. */
static bool place_moments(Settings *settings, GError **error)
{
    int64_t start_us = g_get_real_time() + settings->sampling.delay_ns / NS_PER_US;
    int64_t length_us = settings->from.has_date || (!settings->from.text && settings->to.has_date)
                            ? 366 * G_TIME_SPAN_DAY
                            : G_TIME_SPAN_DAY;
    return (!settings->from.text && !settings->to.text) ||
           moments_resolve(&settings->from, &settings->to, start_us, start_us + length_us,
                           &settings->report, error);
}

static void fill_defaults(Settings *settings)
{
    SamplerOptions *sampling = &settings->sampling;
    sampling->launched = settings->launch;
    sampling->children = settings->launch ? !settings->no_children : settings->children;
    sampling->schedule.ease = settings->launch && !settings->has_interval;
    if (!settings->launch && !sampling->max_pauses && !sampling->duration_ns &&
        !settings->every_ns && !sampling->paused && !settings->follows)
        sampling->max_pauses = DEFAULT_PAUSES;
}

bool arguments_parse(char **arguments, Settings *settings, GError **error)
{
    *settings = (Settings){
        .command = find_command(arguments[1]),
        .command_line = quote_command_line(arguments),
        .pids = g_array_new(false, false, sizeof(int)),
        .names = g_ptr_array_new_with_free_func(g_free),
        .inputs = g_ptr_array_new(),
        .sampling.schedule = {.interval_ns = DEFAULT_INTERVAL_NS, .jitter = true},
        .remarks = g_ptr_array_new_with_free_func(g_free),
        .destinations = g_array_new(false, false, sizeof(Destination)),
        .rules_files = g_ptr_array_new(),
        .debug_directories = g_strv_builder_new(),
        .report.view = report_views,
    };
    if (!parse_options(arguments + (settings->command != commands), settings, error) ||
        !output_options_resolve(settings, error))
        return false;
    fill_defaults(settings);
    if (settings->help || settings->version)
        return true;
    return (reads_recordings(settings) ||
            (check_target(settings, error) && place_moments(settings, error))) &&
           selecting_options_check(settings, error) && viewing_options_check(settings, error) &&
           check_timeout(settings, error) && check_streams(settings, error);
}
