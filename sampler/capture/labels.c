#include "sampler/capture/labels.h"

#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"
#include "sampler/snapshot/label.h"

#include <fcntl.h>
#include <sys/stat.h>

/* A server titles a worker soon after the fork. So the command line is read again each time the
 * process has run and its age has doubled, which makes a few readings in all. */
typedef struct {
    char command[THREAD_NAME_MAX];
    char *label;
    guint arguments_hash;
    int64_t first_ns;
    int64_t next_ns;
} Naming;

static void naming_clear(Naming *naming)
{
    g_free(naming->label);
}

DEFINE_STATE(Naming, naming_of, Process, until_exec, naming_clear)

static bool is_file(const char *argument, const void *data)
{
    const Task *task = data;
    char folder[PROC_PATH_MAX];
    char path[PATH_MAX];
    struct statx status;
    procfs_path(folder, *task, *argument == '/' ? "root" : "cwd");
    if (g_snprintf(path, sizeof path, "%s/%s", folder, argument) >= (int)sizeof path ||
        !guard_enter(GUARD_FILES, task->pid))
        return false;
    int failed = statx(AT_FDCWD, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE, &status);
    guard_leave();
    return !failed && S_ISREG(status.stx_mode);
}

static guint hash_arguments(const char *const *arguments)
{
    guint hash = 0;
    for (; *arguments; arguments++)
        hash = 31 * hash + g_str_hash(*arguments);
    return hash;
}

static char *make_label(const Target *target, Task task, Naming *naming,
                        const char *const *arguments)
{
    naming->arguments_hash = hash_arguments(arguments);
    return target->options.whole_arguments ? label_make_whole(arguments)
                                           : label_make(naming->command, arguments, is_file, &task);
}

/* The kernel keeps 15 bytes of a name. The command line may have the rest. */
static void name_command(const Thread *thread, const char *program, char command[THREAD_NAME_MAX])
{
    enum {
        KERNEL_NAME_LENGTH = 15
    };
    ProcStat leader = thread->stat;
    if (thread->task.tid != thread->task.pid)
        procfs_read_stat((Task){thread->task.pid, thread->task.pid}, NULL, &leader);
    g_autofree char *name = program ? g_path_get_basename(program) : NULL;
    bool is_cut =
        name && strlen(leader.name) >= KERNEL_NAME_LENGTH && g_str_has_prefix(name, leader.name);
    /* A title goes on with a user or an address. */
    if (is_cut)
        name[MAX(strcspn(name, " :"), strlen(leader.name))] = '\0';
    g_strlcpy(command, is_cut ? name : leader.name, THREAD_NAME_MAX);
}

static char *find_other_file(Task task, const char *command)
{
    static const char deleted[] = " (deleted)";
    g_autofree char *path = procfs_read_link(task, "exe");
    if (!path)
        return NULL;
    if (g_str_has_suffix(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    g_autofree char *file = g_path_get_basename(path);
    return g_str_equal(file, command) ? NULL : g_steal_pointer(&file);
}

void labels_introduce(const Target *target, const Thread *thread, ProcessNews *news)
{
    Naming *naming = naming_of(thread->process);
    g_autofree const char **arguments = memory_read_arguments(thread->task);
    name_command(thread, arguments ? arguments[0] : NULL, news->command);
    g_strlcpy(naming->command, news->command, sizeof naming->command);
    naming->first_ns = naming->next_ns = target->now_ns;
    if (!arguments)
        return;
    g_autofree char *file = label_is_program(news->command, arguments)
                                ? find_other_file(thread->task, news->command)
                                : NULL;
    g_strlcpy(news->file, file ?: "", sizeof news->file);
    char *label = make_label(target, thread->task, naming, arguments);
    g_free(naming->label);
    naming->label = label;
    news->label = g_strdup(label);
}

void labels_update(Target *target, Process *process)
{
    Naming *naming = naming_of(process);
    if (!process->id || !process->touched->len || target->now_ns <= naming->next_ns)
        return;
    naming->next_ns = 2 * target->now_ns - naming->first_ns;
    Task task = process_task(process);
    g_autofree const char **arguments = memory_read_arguments(task);
    if (!arguments || hash_arguments(arguments) == naming->arguments_hash)
        return;
    g_autofree char *label = make_label(target, task, naming, arguments);
    /* A process that has just called exec has the next program's arguments. */
    ProcStat stat;
    if (!label || g_strcmp0(label, naming->label) == 0 || !procfs_read_stat(task, NULL, &stat) ||
        !process_has_image(process, stat.image))
        return;
    g_array_append_vals(target->batch->labels, &(LabelNews){process->id, g_strdup(label)}, 1);
    g_free(naming->label);
    naming->label = g_steal_pointer(&label);
}
