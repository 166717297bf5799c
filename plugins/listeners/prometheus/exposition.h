/* The metrics in Prometheus's text format. */
#ifndef PROMETHEUS_EXPOSITION_H
#define PROMETHEUS_EXPOSITION_H

#include "metrics.h"

#include <stdio.h>

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The caller checks the stream for errors. */
void exposition_write(struct metrics *metrics, FILE *out);

#endif
