/* Reading a file of variables. It holds secrets, so no message quotes any part of it. */
#ifndef COMMAND_ENV_FILE_H
#define COMMAND_ENV_FILE_H

#include "environment.h"

/* Lays the file's variables over those that are there. Fails with a negated errno value. */
int env_file_read(const char *path, struct environment *environment, tickbox_error *error);

#endif
