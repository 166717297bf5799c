/* The address to listen on, as users write it. */
#ifndef LISTENERS_ADDRESS_H
#define LISTENERS_ADDRESS_H

#include <netdb.h>
#include <sys/socket.h>
#include <tickbox/plugin.h>

struct address {
    struct sockaddr_storage socket;
    char host[NI_MAXHOST]; /* as it was written, with any brackets */
};

/* Reads "HOST:PORT", "[IPV6]:PORT" or, for loopback, "PORT". Fails with -EINVAL. */
int address_parse(const char *text, struct address *address, tickbox_error *error);

/* Finds the faults that address_parse() would, but looks up no name. */
int address_check(const char *text, tickbox_error *error);

/*
 * False if no socket of this process has the port, so that stopping a
 * listener would not free it.
 */
bool address_port_may_be_ours(const struct address *address);

#endif
