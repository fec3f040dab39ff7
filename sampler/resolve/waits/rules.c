#include "sampler/resolve/waits/rules.h"

#include "profile/embed.h"
#include "profile/error.h"
#include "sampler/arch/arch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

EMBED(builtin_rules, "sampler/resolve/waits/builtin.rules");

enum {
    MAX_RULES_BYTES = 1 << 20
};

struct Rules {
    GPtrArray *all;
};

static void rule_free(Rule *rule)
{
    GPtrArray **patterns[] = {&rule->functions, &rule->modules, &rule->files, &rule->calls};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        g_clear_pointer(patterns[i], g_ptr_array_unref);
    g_free(rule->text);
    g_free(rule);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rule, rule_free)

void rules_free(Rules *rules)
{
    g_ptr_array_unref(rules->all);
    g_free(rules);
}

static bool parse_action(Rule *rule, const char *word, GError **error)
{
    static const char *const actions[] = {"skip", "runtime", "idle", "active", "note"};
    g_autofree char *lower = g_ascii_strdown(word, -1);
    g_auto(GStrv) parts = g_strsplit(lower, ":", 2);
    rule->kind = parts[0] && parts[1] && parts[1][0] ? kind_named(parts[1]) : KIND_NONE;
    for (rule->action = 0; rule->action < RULE_CLASS; rule->action++) {
        if (g_strcmp0(parts[0], actions[rule->action]) == 0)
            return true;
    }
    if (parts[0] && wait_class_parse(parts[0], &rule->wait_class))
        return true;
    return FAIL(error, ERROR_USAGE,
                "'%s' is not an action; start with skip, runtime, idle, active, note, running, "
                "io, lock, sync, join or sleep",
                word);
}

/* A pattern that can never match would be ignored in silence. */
static const char *find_mistake(const char *pattern, bool is_call)
{
    if (!*pattern)
        return "has an empty pattern; put no space around = or |";
    if (*pattern == '^' || g_str_has_suffix(pattern, "$"))
        return "looks like a regular expression; a pattern matches a whole name, and has only * "
               "and ?";
    if (strpbrk(pattern, ",;") && !strpbrk(pattern, "<(*/"))
        return "looks like a list; put | between patterns";
    if (strstr(pattern, "“") || strstr(pattern, "‘"))
        return "has curly quotation marks; use straight ones";
    if (is_call && !syscall_any_matches(pattern))
        return "names no system call that can wait; spell it as the listing does";
    return NULL;
}

static bool parse_patterns(GPtrArray **patterns, const char *word, bool is_call, GError **error)
{
    const char *value = strchr(word, '=') + 1;
    g_autofree char *text = is_call ? g_ascii_strdown(value, -1) : g_strdup(value);
    g_auto(GStrv) alternatives = g_strsplit(*text ? text : " ", "|", -1);
    if (!*patterns)
        *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free);
    for (char **each = alternatives; *each; each++) {
        const char *mistake = find_mistake(g_strstrip(*each), is_call);
        if (mistake)
            return FAIL(error, ERROR_USAGE, "'%s' %s", word, mistake);
        g_ptr_array_add(*patterns, g_pattern_spec_new(*each));
    }
    return true;
}

static bool parse_condition(Rule *rule, const char *word, GError **error)
{
    const char *equals = strchr(word, '=');
    g_autofree char *name = g_ascii_strdown(word, equals ? equals - word : -1);
    const struct {
        const char *name;
        GPtrArray **patterns;
    } fields[] = {{"function", &rule->functions},
                  {"module", &rule->modules},
                  {"file", &rule->files},
                  {"call", &rule->calls}};
    for (size_t i = 0; equals && i < G_N_ELEMENTS(fields); i++) {
        if (strcmp(name, fields[i].name) == 0)
            return parse_patterns(fields[i].patterns, word, fields[i].patterns == &rule->calls,
                                  error);
    }
    if (equals && strcmp(name, "text") == 0 && !rule->text)
        rule->text = g_strdup(equals + 1);
    else if (!equals && strcmp(name, "direct") == 0)
        rule->direct = true;
    else if (!equals && strcmp(name, "ownerless") == 0)
        rule->ownerless = true;
    else
        return FAIL(error, ERROR_USAGE,
                    "'%s' is not a condition; write function=NAME, module=NAME, file=PATH or "
                    "call=NAME, with no space around = and in quotes if it has one",
                    word);
    return true;
}

static bool parse_line(Rules *rules, char *line, bool is_users, GError **error)
{
    if (!*g_strstrip(line) || *line == '#')
        return true;
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        return FAIL(error, ERROR_USAGE, "a quotation mark is not closed, or the line ends in \\");
    g_autoptr(Rule) rule = g_new0(Rule, 1);
    rule->is_users = is_users;
    rule->order = rules->all->len;
    if (!parse_action(rule, words[0], error))
        return false;
    for (char **word = words + 1; *word; word++) {
        if (!parse_condition(rule, *word, error))
            return false;
    }
    if (!rule->functions && !rule->modules && !rule->files)
        return FAIL(error, ERROR_USAGE, "the rule needs function=, module= or file=");
    if (rule->action == RULE_NOTE && !rule->text)
        return FAIL(error, ERROR_USAGE, "a note needs text=");
    if (!rule_judges_waits(rule) && (rule->calls || rule->direct))
        return FAIL(error, ERROR_USAGE, "call= and direct go only with a class, idle or active");
    g_ptr_array_add(rules->all, g_steal_pointer(&rule));
    return true;
}

static bool parse_text(Rules *rules, const char *name, const char *text, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (g_str_has_prefix(text, byte_order_mark))
        text += strlen(byte_order_mark);
    for (unsigned number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        g_autofree char *line = g_strndup(text, length);
        if (!parse_line(rules, line, name != NULL, error)) {
            g_prefix_error(error, "%s:%u: ", name ? name : "built-in rules", number);
            return false;
        }
        text += length + (g_str_has_prefix(text + length, "\r\n") ? 2 : text[length] != '\0');
    }
    return true;
}

static bool parse_file(Rules *rules, const char *path, GError **error)
{
    g_autofree char *text = g_malloc0(MAX_RULES_BYTES + 2);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, MAX_RULES_BYTES + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return FAIL(error, ERROR_USAGE, "cannot read the rules in %s: %s", path, g_strerror(cause));
    if (length > MAX_RULES_BYTES)
        return FAIL(error, ERROR_USAGE, "%s is over 1 MiB, the limit for a rules file", path);
    if (strlen(text) != length)
        return FAIL(error, ERROR_USAGE, "%s is not UTF-8 text; save it as that", path);
    return parse_text(rules, path, text, error);
}

Rules *rules_load(const char *const *paths, GError **error)
{
    g_autoptr(Rules) rules = g_new0(Rules, 1);
    rules->all = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
    for (; paths && *paths; paths++) {
        if (!parse_file(rules, *paths, error))
            return NULL;
    }
    return parse_text(rules, NULL, builtin_rules, error) ? g_steal_pointer(&rules) : NULL;
}

static bool matches_any(const GPtrArray *patterns, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    for (guint i = 0; text && i < patterns->len; i++) {
        if (g_pattern_match(patterns->pdata[i], length, text, NULL))
            return true;
    }
    return false;
}

/* "ns::f(int) const" is also "ns::f". NULL if it has no parameters. */
static char *without_parameters(const char *function)
{
    const char *at = function ? strrchr(function, ')') : NULL;
    if (!at || strpbrk(at, ":.>}"))
        return NULL;
    for (int depth = 0; at > function; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return g_strndup(function, at - function);
    }
    return NULL;
}

void rules_match(const Rules *rules, const char *function, const char *module, const char *file,
                 GPtrArray *matches)
{
    g_autofree char *bare = without_parameters(function);
    const char *slash = file ? strrchr(file, '/') : NULL;
    for (guint i = 0; i < rules->all->len; i++) {
        Rule *rule = rules->all->pdata[i];
        if ((!rule->modules || matches_any(rule->modules, module)) &&
            (!rule->files || matches_any(rule->files, file) ||
             (slash && matches_any(rule->files, slash + 1))) &&
            (!rule->functions || matches_any(rule->functions, function) ||
             matches_any(rule->functions, bare)))
            g_ptr_array_add(matches, rule);
    }
}

bool rule_allows_call(const Rule *rule, const char *call)
{
    return !rule->calls || matches_any(rule->calls, call);
}
