#include "sampler/snapshot/label.h"

#include <glib.h>
#include <string.h>

enum {
    MOST_LOOKUPS = 32, /* a linker has thousands of arguments */
    MOST_ROLE_WORDS = 3,
    MOST_WHOLE_BYTES = 4096
};

static bool is_listed(const char *list, const char *word)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    return !strchr(word, ' ') && strstr(list, spaced);
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_source(const char *path)
{
    const char *dot = strrchr(last_part(path), '.');
    return dot && is_listed(" c cc cpp cxx C m s S f f90 go rs java jar py js mjs cjs ts rb pl php "
                            "lua sh bash R jl tex ",
                            dot + 1);
}

/* Only the program knows which of its options take a value. After one that may, a file counts if it
 * is source code, as in "gcc -c a.c", or ends the line after letters, as in "sort -n a". */
static bool may_be_value(const char *const *arguments, const char *const *argument)
{
    const char *option = argument[-1];
    /* These need no dash before their letters, as in "tar cf a.tar a". */
    if (argument == arguments + 2 && option[0] != '-' &&
        is_listed(" tar bsdtar jar ", last_part(arguments[0])))
        return argument[1] && strchr(option, 'c');
    if (option[0] != '-' || !option[1] || g_str_equal(option, "--") || strchr(option, '=') ||
        g_ascii_isdigit(option[strlen(option) - 1]))
        return false;
    if (is_listed(" -o --output -include -dumpbase -r --require --import --config ", option))
        return true;
    return !is_source(*argument) && (argument[1] || option[1] == '-');
}

/* gcc's, such as /tmp/ccRudB8h.s, would make each run a label of its own. */
static bool is_temporary(const char *path)
{
    return path[0] == '/' && g_pattern_match_simple("cc??????.*", last_part(path));
}

static const char *find_input(const char *const *arguments, IsFileFunc is_file, const void *data)
{
    int lookups = 0;
    for (const char *const *each = arguments + 1; *each && lookups < MOST_LOOKUPS; each++) {
        if (**each == '-' || !**each || is_temporary(*each) ||
            (each > arguments + 1 && may_be_value(arguments, each)))
            continue;
        lookups++;
        if (is_file(*each, data))
            return last_part(*each);
    }
    return NULL;
}

static bool is_role_word(const char *word, bool may_be_user)
{
    if (is_listed(" master worker process main child parent pool background parallel logical "
                  "replication apply autovacuum startup io wal cache stats slotsync launcher "
                  "walsender listener ",
                  word))
        return true;
    return !may_be_user && !word[strspn(word, G_CSET_a_2_z)] &&
           (g_str_has_suffix(word, "er") || g_str_has_suffix(word, "or"));
}

/* A title is "program: [cluster: ]role…", or "program: user database address…" for a client. */
static char *find_role(const char *title)
{
    g_auto(GStrv) words = g_strsplit(strstr(title, ": ") + 2, " ", -1);
    char **first = words + (words[0] && g_str_has_suffix(words[0], ":"));
    bool has_client = false;
    for (char **word = first; *word && word <= first + 2; word++)
        has_client |= is_listed(" [local] [priv] [net] [preauth] ", *word) || strchr(*word, '@') ||
                      (strchr(*word, '(') > *word && g_str_has_suffix(*word, ")"));
    if (has_client && !g_str_equal(*first, "walsender"))
        return g_strdup("backend");
    GString *role = g_string_new(NULL);
    bool has_agent = false;
    for (int i = 0; i < MOST_ROLE_WORDS && first[i] && is_role_word(first[i], has_agent); i++) {
        g_string_append_printf(role, "%s%s", i ? " " : "", first[i]);
        has_agent |= g_str_has_suffix(first[i], "er") || g_str_has_suffix(first[i], "or");
        if (has_client || g_str_equal(first[i], "pool"))
            break;
    }
    return g_string_free(role, role->len == 0);
}

static bool is_title(const char *first_argument)
{
    return strstr(first_argument, ": ");
}

/* The first word, without a folder, a login shell's dash or a title's colon. */
static char *name_program(const char *first_argument)
{
    g_autofree char *word = g_strndup(first_argument, strcspn(first_argument, " :"));
    const char *name = last_part(word);
    return g_strdup(name + (*name == '-'));
}

char *label_make(const char *command, const char *const *arguments, IsFileFunc is_file,
                 const void *data)
{
    if (!arguments[0])
        return NULL;
    if (is_title(arguments[0])) {
        g_autofree char *title = g_strjoinv(" ", (char **)arguments);
        g_autofree char *role = find_role(title);
        return role ? g_strconcat(command, " ", role, NULL) : NULL;
    }
    const char *input = find_input(arguments, is_file, data);
    if (!input)
        return NULL;
    /* The kernel names a script's process after the script. */
    g_autofree char *program =
        g_str_has_prefix(input, command) ? name_program(arguments[0]) : g_strdup(command);
    return g_strconcat(program, " ", input, NULL);
}

char *label_make_whole(const char *const *arguments)
{
    if (!arguments[0])
        return NULL;
    GString *line =
        g_string_new(strchr(arguments[0], ' ') ? arguments[0] : last_part(arguments[0]));
    for (const char *const *each = arguments + 1; *each && line->len < MOST_WHOLE_BYTES; each++)
        g_string_append_printf(line, " %s", *each);
    if (line->len > MOST_WHOLE_BYTES)
        g_string_append(g_string_truncate(line, MOST_WHOLE_BYTES), "…");
    return g_strchomp(g_string_free(line, false));
}

bool label_is_program(const char *command, const char *const *arguments)
{
    g_autofree char *program = arguments[0] ? name_program(arguments[0]) : NULL;
    return g_strcmp0(program, command) == 0;
}
