#include "profile/object.h"

#include <glib.h>
#include <string.h>

size_t object_find_stem(const char *name, size_t length)
{
    bool is_client = g_str_has_prefix(name, "tcp from ") || g_str_has_prefix(name, "udp from ");
    const char *separator = object_is_path(name) && length > 1 ? memrchr(name, '/', length)
                            : is_client                        ? strrchr(name, ':')
                                                               : NULL;
    return separator && separator < name + length ? (size_t)(separator - name) + 1 : 0;
}

bool object_is_group(const char *name)
{
    size_t stem = object_find_stem(name, strlen(name));
    return stem && strcmp(name + stem, "*") == 0;
}

char *object_name_group(const char *name, size_t stem)
{
    return g_strdup_printf("%.*s*", (int)stem, name);
}

const char *object_shorten(const char *name, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return length > 1 && strncmp(name, folder, length) == 0 && name[length] == '/'
               ? name + length + 1
               : name;
}
