#include "sampler/linux/sockets/socket_query.h"

#include "sampler/linux/procfs.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static int open_channel(void)
{
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

static void *enter_and_open(void *namespace)
{
    return GINT_TO_POINTER(setns(GPOINTER_TO_INT(namespace), CLONE_NEWNET) ? -1 : open_channel());
}

/* A socket stays in the namespace where it was made, so only a passing thread has to enter. It is
 * not kept, as that would keep a finished container's network alive. */
static int open_channel_beside(Task task)
{
    g_autofree char *ours = g_file_read_link("/proc/thread-self/ns/net", NULL);
    g_autofree char *theirs = procfs_read_link(task, "ns/net");
    if (!theirs || g_strcmp0(ours, theirs) == 0)
        return open_channel();
    char path[PROC_PATH_MAX];
    procfs_path(path, task, "ns/net");
    int namespace = geteuid() == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (namespace < 0)
        return -1;
    pthread_t visitor;
    void *channel = GINT_TO_POINTER(-1);
    if (pthread_create(&visitor, NULL, enter_and_open, GINT_TO_POINTER(namespace)) == 0)
        pthread_join(visitor, &channel);
    close(namespace);
    return GPOINTER_TO_INT(channel);
}

static bool read_answers(int channel, const SocketQuery *query)
{
    /* The kernel sends up to 32 KiB at a time. */
    struct nlmsghdr buffer[(32 << 10) / sizeof(struct nlmsghdr)];
    for (ssize_t left; (left = recv(channel, buffer, sizeof buffer, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *each = buffer; NLMSG_OK(each, left); each = NLMSG_NEXT(each, left)) {
            if (each->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return each->nlmsg_type == NLMSG_DONE && *(const int *)NLMSG_DATA(each) >= 0;
            query->on_socket(NLMSG_DATA(each), NLMSG_PAYLOAD(each, 0), query->data);
            if (!query->is_list)
                return true;
        }
    }
    return false;
}

bool socket_query_ask(Task task, const SocketQuery *query)
{
    struct nlmsghdr header = {.nlmsg_len = NLMSG_LENGTH(query->size),
                              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                              .nlmsg_flags = NLM_F_REQUEST | (query->is_list ? NLM_F_DUMP : 0)};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)query->request, query->size}};
    int channel = open_channel_beside(task);
    if (channel < 0)
        return false;
    bool is_answered =
        writev(channel, parts, G_N_ELEMENTS(parts)) >= 0 && read_answers(channel, query);
    close(channel);
    return is_answered;
}
