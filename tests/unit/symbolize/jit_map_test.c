#include "symbolize/jit_map.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char *path;
static JitMap *map;

static void set_up(void)
{
    close(g_file_open_tmp("perf-XXXXXX.map", &path, NULL));
    map = jit_map_new(path, 0, getuid());
}

static void tear_down(void)
{
    jit_map_free(map);
    unlink(path);
    g_free(path);
}

TestSuite(jit_map, .init = set_up, .fini = tear_down);

static void write_and_refresh(const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    cr_assert_not_null(file);
    fputs(text, file);
    fclose(file);
    jit_map_refresh(map);
}

static void expect_name(uint64_t address, const char *expected)
{
    const char *name = jit_map_find(map, address);
    cr_expect(g_strcmp0(name, expected) == 0, "%#lx is %s", address, name ? name : "nameless");
}

Test(jit_map, reads_node_and_java)
{
    write_and_refresh("w", "18c4000 40 JS:*spin /app/main.js:3:14\n"
                           "0x00007f0000001000 0x0000000000000100 void Main.spin(int, long)\n");
    expect_name(0x18c3fff, NULL);
    expect_name(0x18c403f, "JS:*spin /app/main.js:3:14");
    expect_name(0x18c4040, NULL);
    expect_name(0x7f0000001000, "void Main.spin(int, long)");
}

Test(jit_map, latest_entry_wins_where_they_overlap)
{
    write_and_refresh("w", "100 100 old\n140 10 inner\n");
    expect_name(0x13f, "old");
    expect_name(0x140, "inner");
    expect_name(0x150, "old");
    write_and_refresh("a", "f0 70 wide\n");
    expect_name(0x100, "wide");
    expect_name(0x140, "wide");
    expect_name(0x160, "old");
}

Test(jit_map, waits_for_the_end_of_a_line)
{
    write_and_refresh("w", "100 10 first\r\n200 10 sec");
    expect_name(0x100, "first");
    expect_name(0x200, NULL);
    write_and_refresh("a", "ond\r\n");
    expect_name(0x200, "second");
}

Test(jit_map, skips_malformed_and_overlong_lines)
{
    g_autofree char *long_name = g_strnfill(200000, 'x');
    g_autofree char *text = g_strdup_printf(
        "\nwords\n100 10\n100 0 empty\nffffffffffffffff 200 wraps\n100 10 %s\n300 10 good\n",
        long_name);
    write_and_refresh("w", text);
    expect_name(0x100, NULL);
    expect_name(0x300, "good");
}

Test(jit_map, reads_lines_across_chunks)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < 10000; i++)
        g_string_append_printf(text, "%x 1 function%u\n", i, i);
    write_and_refresh("w", text->str);
    for (unsigned i = 0; i < 10000; i++) {
        g_autofree char *name = g_strdup_printf("function%u", i);
        expect_name(i, name);
    }
}

Test(jit_map, notices_a_rewrite_whether_longer_or_shorter)
{
    write_and_refresh("w", "100 10 first\n");
    write_and_refresh("w", "200 10 other\n300 10 more\n");
    expect_name(0x100, NULL);
    expect_name(0x200, "other");
    write_and_refresh("w", "400 10 last\n");
    expect_name(0x200, NULL);
    expect_name(0x400, "last");
}

Test(jit_map, keeps_its_entries_when_the_file_is_gone_or_a_fifo)
{
    write_and_refresh("w", "100 10 kept\n");
    unlink(path);
    jit_map_refresh(map);
    cr_assert_eq(mkfifo(path, 0600), 0);
    jit_map_refresh(map);
    expect_name(0x100, "kept");
}

Test(jit_map, ignores_an_earlier_process)
{
    jit_map_free(map);
    map = jit_map_new(path, time(NULL) + 3600, getuid());
    write_and_refresh("w", "100 10 stale\n");
    expect_name(0x100, NULL);
}
