#include "sampler/linux/mounts.h"

#include "sampler/linux/procfs.h"

#include <stdlib.h>
#include <string.h>

static void mount_clear(Mount *mount)
{
    g_free(mount->root);
    g_free(mount->point);
    g_free(mount->type);
    g_free(mount->options);
}

GArray *mounts_read(Task task)
{
    enum {
        DEVICE = 2,
        ROOT,
        POINT,
        REST,
        FIELDS
    };
    GArray *mounts = g_array_new(false, false, sizeof(Mount));
    g_array_set_clear_func(mounts, (GDestroyNotify)mount_clear);
    g_autofree char *text = procfs_read_whole(task, "mountinfo");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *fields[FIELDS];
        const char *type =
            procfs_split(line, fields, FIELDS) == FIELDS ? strstr(fields[REST], " - ") : NULL;
        if (!type)
            continue;
        type += strlen(" - ");
        Mount mount = {(int)strtol(fields[0], NULL, 10),    procfs_parse_device(fields[DEVICE], 10),
                       g_strcompress(fields[ROOT]),         g_strcompress(fields[POINT]),
                       g_strndup(type, strcspn(type, " ")), g_strdup(strrchr(type - 1, ' ') + 1)};
        g_array_append_val(mounts, mount);
    }
    return mounts;
}
