/* For libFuzzer: whatever the reader accepts, every view and format must be able to show. */
#include "profile/recording/reader.h"
#include "report/diff/diff.h"
#include "report/formats/formats.h"
#include "report/text/text.h"
#include "report/views/views.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* Random bytes seldom get past the JSON parser, so most changes put one number for another. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static const char *const numbers[] = {"0", "1", "2",  "3",          "4",
                                          "5", "8", "63", "4294967295", "99999999999999999"};
    const char *number = numbers[rand_r(&seed) % G_N_ELEMENTS(numbers)];
    size_t length = strlen(number);
    size_t start = size ? rand_r(&seed) % size : 0;
    while (start < size && !g_ascii_isdigit(bytes[start]))
        start++;
    size_t end = start;
    while (end < size && g_ascii_isdigit(bytes[end]))
        end++;
    if (rand_r(&seed) % 4 == 0 || start == end || size + length > room)
        return LLVMFuzzerMutate(bytes, size, room);
    memmove(bytes + start + length, bytes + end, size - end);
    for (size_t i = 0; i < length; i++)
        bytes[start + i] = number[i];
    return size - (end - start) + length;
}

static void begin_run(uint32_t run, void *profile)
{
    profile_begin_run(profile, run);
}

static void add_pause(const Pause *pause, void *profile)
{
    profile_add_pause(profile, pause);
}

static void render(Profile *profile, size_t choice)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Page page = {.text = text, .width = 80};
    size_t views = 1;
    size_t formats = 1;
    while (report_views[views].name)
        views++;
    while (report_formats[formats].name)
        formats++;
    ReportOptions options = {.view = &report_views[choice % views],
                             .format = &report_formats[choice / views % formats]};
    report_write(&page, profile, &options);
    if (profile->total.pauses && choice / views % formats < 2)
        diff_write(&page, profile, profile, &options);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("recording", MFD_CLOEXEC);
    if (pwrite(fd, bytes, size, 0) != (ssize_t)size)
        abort();
    g_autoptr(Catalog) catalog = catalog_new();
    g_autoptr(Profile) profile = profile_new(catalog, &(ProfileOptions){.timeline = true});
    if (recording_read(fd, "input", catalog,
                       &(RecordingListener){begin_run, add_pause, .data = profile}, NULL))
        render(profile, size);
    close(fd);
    return 0;
}
