#include "symbolize/symbolizer.h"

#include <criterion/criterion.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

extern const char __ehdr_start[]; // NOLINT(bugprone-reserved-identifier): the linker's name

static Module *open_own_program(void)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    Module *module = module_new_from_file(fd, "/opt/unit", NULL);
    close(fd);
    cr_assert_not_null(module);
    return module;
}

static uint64_t load_bias(const Module *module)
{
    return module_cursor(module, 0).failed ? 0 : (uintptr_t)__ehdr_start;
}

Test(module, has_the_bytes_that_are_loaded)
{
    g_autoptr(Module) module = open_own_program();
    cr_expect_str_eq(module_name(module), "unit");
    cr_expect_not(module_is_32_bit(module));

    uint64_t address = (uintptr_t)open_own_program - load_bias(module);
    Cursor cursor = module_cursor(module, address);
    const uint8_t *code = cursor_take(&cursor, 16);
    cr_assert_not_null(code);
    cr_expect_arr_eq(code, (const void *)open_own_program, 16);
    cr_expect(module_cursor(module, module_end(module)).failed);

    size_t size;
    const uint8_t *fingerprint = module_fingerprint(module, &address, &size);
    cr_assert_not_null(fingerprint);
    cr_expect_arr_eq(fingerprint, module_cursor(module, address).data, size);
}

Test(module, is_named_by_the_symbolizer)
{
    g_autoptr(Module) module = open_own_program();
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolizerOptions){0});
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(SourceLocation));
    symbolizer_locate(symbolizer, module, (uintptr_t)module_name - load_bias(module), locations);
    cr_expect_str_eq(g_array_index(locations, SourceLocation, locations->len - 1).function,
                     "module_name");
}

Test(module, vdso_has_exported_names)
{
    uint64_t start = getauxval(AT_SYSINFO_EHDR);
    if (!start)
        cr_skip_test("this kernel maps no vdso");
    const Elf64_Ehdr *header = (const void *)start; // NOLINT(performance-no-int-to-ptr)
    g_autoptr(GBytes) image = g_bytes_new(header, header->e_shoff);
    g_autoptr(Module) module = module_new_from_memory(image, start, "[vdso]", NULL);
    cr_assert_not_null(module);

    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolizerOptions){0});
    bool found = false;
    Symbol symbol;
    for (uint64_t address = 0; address < module_end(module) && !found; address++)
        found = symbolizer_find_function(symbolizer, module, address, &symbol) &&
                g_str_has_suffix(symbol.name, "clock_gettime");
    cr_expect(found);
}

Test(module, other_files_give_null)
{
    static const char TEXT[128] = "#!/bin/sh\n";
    g_autoptr(GBytes) image = g_bytes_new_static(TEXT, sizeof TEXT);
    cr_expect_null(module_new_from_memory(image, 0, "script", NULL));
    cr_expect_null(module_new_from_file(-1, "closed", NULL));
}
