#include "profile/kind.h"

#include <glib.h>

#define KIND_ROW(constant, name, traits) [constant] = {name, traits},
static const struct {
    const char *name;
    unsigned traits;
} kinds[KIND_FIRST_ADDED] = {KINDS(KIND_ROW)};

Kind kind_named(const char *name)
{
    for (Kind kind = KIND_NONE; kind < KIND_FIRST_ADDED; kind++) {
        if (g_strcmp0(name, kinds[kind].name) == 0)
            return kind;
    }
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    return KIND_FIRST_ADDED + g_quark_from_string(valid);
}

const char *kind_name(Kind kind)
{
    return kind < KIND_FIRST_ADDED ? kinds[kind].name : g_quark_to_string(kind - KIND_FIRST_ADDED);
}

bool kind_has(Kind kind, KindTrait trait)
{
    return kind < KIND_FIRST_ADDED && kinds[kind].traits & trait;
}
