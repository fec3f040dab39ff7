#include "sampler/linux/unix_socket.h"

#include <glib.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    struct nlmsghdr header;
    struct unix_diag_msg message;
    char attributes[512];
} Reply;

static ssize_t ask(uint64_t inode, Reply *reply)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req request;
    } question = {
        {.nlmsg_len = sizeof question,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = AF_UNIX,
         .udiag_ino = inode,
         .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
         .udiag_cookie = {~0U, ~0U}},
    };
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return -1;
    ssize_t length = send(fd, &question, sizeof question, 0) < 0
                         ? -1
                         : recv(fd, reply, sizeof *reply, MSG_DONTWAIT);
    close(fd);
    return length;
}

bool unix_socket_read(uint64_t inode, UnixSocket *socket)
{
    Reply reply = {0};
    ssize_t left = ask(inode, &reply) - (ssize_t)offsetof(Reply, attributes);
    if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    *socket = (UnixSocket){.is_stream = reply.message.udiag_type == SOCK_STREAM,
                           .listening = reply.message.udiag_state == TCP_LISTEN,
                           .connected = reply.message.udiag_state == TCP_ESTABLISHED};
    for (struct rtattr *each = (struct rtattr *)reply.attributes; RTA_OK(each, left);
         each = RTA_NEXT(each, left)) {
        if (each->rta_type == UNIX_DIAG_PEER)
            socket->peer = *(const uint32_t *)RTA_DATA(each);
        if (each->rta_type == UNIX_DIAG_NAME) {
            memcpy(socket->name, RTA_DATA(each), MIN(RTA_PAYLOAD(each), sizeof socket->name - 1));
            if (!socket->name[0])
                socket->name[0] = '@';
        }
    }
    return true;
}
