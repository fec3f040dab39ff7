/* Prints a template of the man page or of a shell's completions, with each line "@NAME@" replaced
 * by what the program's own tables say. So none of them can drift from --help. */
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "report/live/keys.h"

#include <stdio.h>

typedef enum {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_PID,
    TAKES_FILE,
    TAKES_FOLDER,
    TAKES_CHOICE,
    TAKES_CHOICES /* with commas between */
} Takes;

typedef struct {
    Takes takes;
    GString *choices; /* with spaces between */
} Value;

static void value_clear(Value *value)
{
    g_string_free(value->choices, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Value, value_clear)

/* What an option takes follows from what --help calls its value. */
static Value value_of(const Option *option)
{
    static const struct {
        const char *prefix;
        Takes takes;
        const void *table; /* its entries start with their names */
        size_t entry_size;
        size_t most;
    } kinds[] = {
        {"PID", TAKES_PID, NULL, 0, 0},
        {"FILE", TAKES_FILE, NULL, 0, 0},
        {"DIR", TAKES_FOLDER, NULL, 0, 0},
        {"VIEW", TAKES_CHOICE, report_views, sizeof(View), SIZE_MAX},
        {"FORMAT", TAKES_CHOICE, report_formats, sizeof(Format), SIZE_MAX},
        {"WHICH", TAKES_CHOICE, freeze_mode_names, sizeof(char *), SIZE_MAX},
        {"FAULT", TAKES_CHOICE, failure_names, sizeof(char *), SIZE_MAX},
        {"CLASS", TAKES_CHOICES, wait_class_names, sizeof(char *), CLASS_COUNT},
    };
    Value value = {option->value ? TAKES_TEXT : TAKES_NOTHING, g_string_new(NULL)};
    for (size_t i = 0; option->value && i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(option->value, kinds[i].prefix))
            continue;
        value.takes = kinds[i].takes;
        for (size_t at = 0; at < kinds[i].most; at++) {
            const char *const *name = G_STRUCT_MEMBER_P(kinds[i].table, at * kinds[i].entry_size);
            if (!*name)
                break;
            g_string_append_printf(value.choices, "%s%s", at ? " " : "", *name);
        }
    }
    return value;
}

/* With a backslash before each of `special`. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

/* In the templates, the default command goes by this name. */
static const char *name_of(const Command *command)
{
    return command->name ? command->name : "sample";
}

static void print_commands(unsigned bits)
{
    const char *between = "";
    for (const Command *command = commands; command->run; command++) {
        if (command->bit & bits) {
            printf("%s%s", between, name_of(command));
            between = " ";
        }
    }
}

#define MAN_SPECIAL "\\*_"

static void man_synopsis(const Command *command)
{
    printf("*stackpause %s* %s\n\n", command->name, command->operands);
}

static void man_command(const Command *command)
{
    printf("*%s*\n\t", command->name);
    print_escaped(command->about, MAN_SPECIAL);
    printf("\n\n");
}

static void man_heading(const char *heading)
{
    printf("## %s\n\n", heading);
}

static void man_option(const Option *option)
{
    if (option->letter)
        printf("*-%c*, ", option->letter);
    printf("*--%s*", option->name);
    if (option->value)
        printf(" _%s_", option->value);
    printf("\n\t%c", g_ascii_toupper(option->help[0]));
    print_escaped(option->help + 1, MAN_SPECIAL);
    printf(".");
    if (option->commands != COMMAND_ANY) {
        printf("++\nFor:");
        const char *between = "";
        for (const Command *command = commands; command->run; command++) {
            if (command->bit & option->commands) {
                printf("%s %s", between, command->name ? command->name : "sampling");
                between = ",";
            }
        }
        printf(".");
    }
    printf("\n\n");
}

static void man_keys(void)
{
    for (const Binding *binding = key_bindings; binding->label; binding++)
        printf("*%s*\n\t%c%s.\n\n", binding->label, g_ascii_toupper(binding->help[0]),
               binding->help + 1);
}

static void bash_command(const Command *command)
{
    printf("        %s\n", command->name);
}

static void bash_option(const Option *option)
{
    static const char *const words[] = {"nothing", "text",   "pid",    "file",
                                        "folder",  "choice", "choices"};
    g_auto(Value) value = value_of(option);
    printf("        '--%s:-%c:", option->name, option->letter ? option->letter : '-');
    print_commands(option->commands);
    printf(":%s:%s'\n", words[value.takes], value.choices->str);
}

#define QUOTED_SPECIAL "\\\"$`"

static void zsh_command(const Command *command)
{
    printf("    \"%s:", command->name);
    print_escaped(command->summary, QUOTED_SPECIAL);
    printf("\"\n");
}

static void zsh_option(const Option *option)
{
    static const char *const actions[] = {"", " ", "_stackpause_pids", "_files", "_files -/"};
    g_auto(Value) value = value_of(option);
    printf("_stackpause_add '");
    print_commands(option->commands);
    if (option->letter)
        printf("' '*'{-%c%s,--%s%s}\"[", option->letter, value.takes ? "+" : "", option->name,
               value.takes ? "=" : "");
    else
        printf("' \"*--%s%s[", option->name, value.takes ? "=" : "");
    print_escaped(option->help, QUOTED_SPECIAL "[]");
    printf("]");
    if (value.takes) {
        printf(":");
        print_escaped(option->value, ":");
        if (value.takes >= TAKES_CHOICE)
            printf(":%scompadd - %s", value.takes == TAKES_CHOICES ? "_sequence " : "",
                   value.choices->str);
        else
            printf(":%s", actions[value.takes]);
    }
    printf("\"\n");
}

static void fish_describe(const char *text)
{
    printf(" -d '");
    print_escaped(text, "\\'");
    printf("'\n");
}

static void fish_command(const Command *command)
{
    printf("complete -c stackpause -n __stackpause_is_first -a %s", command->name);
    fish_describe(command->summary);
}

static void fish_command_name(const Command *command)
{
    printf("        %s \\\n", command->name);
}

static void fish_valued_option(const Option *option)
{
    if (option->value && option->letter)
        printf("        -%c \\\n", option->letter);
    if (option->value)
        printf("        --%s \\\n", option->name);
}

static void fish_option(const Option *option)
{
    static const char *const actions[] = {"", " -x", " -xa '(__fish_complete_pids)'", " -rF",
                                          " -xa '(__fish_complete_directories)'"};
    g_auto(Value) value = value_of(option);
    printf("complete -c stackpause -n '__stackpause_is ");
    print_commands(option->commands);
    printf("' -l %s", option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (value.takes == TAKES_CHOICE)
        printf(" -xa '%s'", value.choices->str);
    else if (value.takes == TAKES_CHOICES)
        printf(" -xa '(__stackpause_list %s)'", value.choices->str);
    else
        printf("%s", actions[value.takes]);
    fish_describe(option->help);
}

typedef struct {
    const char *mark;
    void (*each_command)(const Command *command); /* but for the default */
    void (*each_option)(const Option *option);
    void (*each_heading)(const char *heading);
    void (*once)(void);
} Part;

static const Part parts[] = {
    {"@MAN_SYNOPSIS@", .each_command = man_synopsis},
    {"@MAN_COMMANDS@", .each_command = man_command},
    {"@MAN_OPTIONS@", .each_option = man_option, .each_heading = man_heading},
    {"@MAN_KEYS@", .once = man_keys},
    {"@BASH_COMMANDS@", .each_command = bash_command},
    {"@BASH_OPTIONS@", .each_option = bash_option},
    {"@ZSH_COMMANDS@", .each_command = zsh_command},
    {"@ZSH_OPTIONS@", .each_option = zsh_option},
    {"@FISH_COMMANDS@", .each_command = fish_command},
    {"@FISH_COMMAND_NAMES@", .each_command = fish_command_name},
    {"@FISH_OPTIONS@", .each_option = fish_option},
    {"@FISH_VALUED_OPTIONS@", .each_option = fish_valued_option},
};

static void print_part(const Part *part)
{
    if (part->once)
        part->once();
    for (const Command *command = commands + 1; part->each_command && command->run; command++)
        part->each_command(command);
    for (const OptionGroup *group = option_groups; part->each_option && group->options; group++) {
        if (part->each_heading && group->heading)
            part->each_heading(group->heading);
        for (const Option *option = group->options; option->name; option++)
            part->each_option(option);
    }
}

int main(void)
{
    g_autofree char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        const Part *part = parts;
        while (part < parts + G_N_ELEMENTS(parts) && !strstr(line, part->mark))
            part++;
        if (part < parts + G_N_ELEMENTS(parts))
            print_part(part);
        else
            fputs(line, stdout);
    }
    return fclose(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
