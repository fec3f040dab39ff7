#include "sampler/snapshot/label.h"

#include <criterion/criterion.h>
#include <glib.h>

static bool has_extension(const char *path, G_GNUC_UNUSED const void *data)
{
    return strchr(path, '.');
}

static void expect_label(const char *line, const char *expected)
{
    g_auto(GStrv) arguments = g_strsplit(line, " ", -1);
    g_autofree char *label =
        label_make(arguments[0], (const char *const *)arguments, has_extension, NULL);
    cr_expect_str_eq(label ?: arguments[0], expected);
}

Test(label, an_archive_is_an_input_only_when_it_is_read)
{
    expect_label("tar cf t.tar include", "tar");
    expect_label("tar -cf t.tar include", "tar");
    expect_label("tar czf t.tgz a.txt", "tar a.txt");
    expect_label("tar xf t.tar", "tar t.tar");
}
