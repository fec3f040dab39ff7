#include "cli/options/help.h"

#include "cli/options/options.h"

enum {
    WIDTH = 80,
    SUMMARY_COLUMN = 47,
    HELP_COLUMN = 28
};

static const char examples[] =
    "\n"
    "Examples:\n"
    "  stackpause -p nginx -d 10s                   what its threads do for 10 s\n"
    "  stackpause -o build.html -- make             a page with a flame graph\n"
    "\n"
    "Ctrl-C ends sampling and prints the listing. With a COMMAND, the listing goes to\n"
    "standard error, and the exit status is the command's.\n"
    "See also: stackpause top --help (and so on for each), and man stackpause.\n";

/* page_paragraph() would indent by a space. */
static void add_prose(Page *page, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        if (text_width(*word) >= page_room(page))
            page_end_line(page);
        page_add(page, STYLE_PLAIN, "%s ", *word);
    }
    page_end_line(page);
}

static void add_form(Page *page, const char *name, const char *operands, const char *summary)
{
    page_add(page, STYLE_PLAIN, "%6s stackpause %s%s%s",
             page->text->len ? "" : "Usage:", name ? name : "", name ? " " : "", operands);
    if (summary) {
        page_pad(page, SUMMARY_COLUMN);
        page_paragraph(page, STYLE_PLAIN, summary);
    } else {
        page_end_line(page);
    }
}

static void add_usage(Page *page, const Command *command)
{
    add_form(page, command->name, command->operands, command->name ? NULL : command->summary);
    if (command->name)
        return;
    add_form(page, NULL, "[options] -- COMMAND...", "run a command and sample it");
    for (const Command *other = command + 1; other->run; other++)
        add_form(page, other->name, other->operands, other->summary);
}

/* Where an option does less for one command than its table says. */
static const char *help_for(const Option *option, const Command *command)
{
    if (command->bit == COMMAND_DIFF && option->letter == 'f')
        return "write text or json";
    if (command->bit == COMMAND_DUMP && g_str_equal(option->name, "idle"))
        return "changes nothing, since a dump includes idle threads";
    if (command->bit == COMMAND_TOP && option->letter == 'i')
        return "pause once in each T (10ms). A bare number is seconds";
    return option->help;
}

static void add_option(Page *page, const Option *option, const Command *command)
{
    if (option->letter)
        page_add(page, STYLE_PLAIN, "  -%c,", option->letter);
    page_pad(page, strlen("  -x, "));
    page_add(page, STYLE_PLAIN, "--%s %s", option->name, option->value ? option->value : "");
    if (page_column(page) >= HELP_COLUMN)
        page_end_line(page);
    page_pad(page, HELP_COLUMN);
    page_paragraph(page, STYLE_PLAIN, help_for(option, command));
}

char *help_text(const Command *command)
{
    Page page = {.text = g_string_new(NULL), .width = WIDTH};
    add_usage(&page, command);
    page_end_line(&page);
    add_prose(&page, command->about);
    const char *heading = NULL;
    for (const OptionGroup *group = option_groups; group->options; group++) {
        heading = group->heading ? group->heading : heading;
        for (const Option *option = group->options; option->name; option++) {
            if (!(option->commands & command->bit))
                continue;
            if (heading)
                g_string_append_printf(page.text, "\n%s:\n", g_steal_pointer(&heading));
            add_option(&page, option, command);
        }
    }
    if (!command->name)
        g_string_append(page.text, examples);
    return g_string_free(page.text, false);
}
