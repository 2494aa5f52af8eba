#ifndef CONNECT_H
#define CONNECT_H

#include "link.h"

/* Yours, in connect.c. Both processes call it. When it returns, the caller may send at once. */
void connect_link(struct link *link);

/* Given, in main.c. Posts the one receive that the other end's greeting needs. */
void post_greeting_receive(struct link *link);

#endif
