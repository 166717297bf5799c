/* Time zones, read from the system's TZif files into immutable objects that any thread may use. */
#ifndef TB_TIME_ZONE_H
#define TB_TIME_ZONE_H

#include <tickbox/tickbox.h>

struct tb_zone;

/* Loads a zone such as "Europe/Berlin", or the system's for NULL. */
int tb_zone_load(const char *name, struct tb_zone **zone, tickbox_error *error);

/* Whether such a zone is read from a file, and that is there. */
bool tb_zone_has_file(const char *name);

/* In these and everywhere else, a NULL zone is UTC. */
struct tb_zone *tb_zone_ref(struct tb_zone *zone);
void tb_zone_unref(struct tb_zone *zone);
const char *tb_zone_name(const struct tb_zone *zone);

/* Stands for the zone's rules since 2025. Builds of one tzdata release differ in older ones. */
uint64_t tb_zone_hash(const struct tb_zone *zone);

/* No offset reaches this, in either direction (RFC 8536). */
enum { TB_OFFSET_BOUND = 26 * 3600 };

/* A stretch of time without a change of the clocks. All is in seconds. */
struct tb_span {
    int64_t start;
    int64_t end;    /* the start of the next */
    int64_t unseen; /* the first local second that the clocks had not yet reached before `start` */
    int32_t offset; /* local time minus UTC */
};

/* Takes constant time. The first and last spans reach a month past the range in civil.h. */
struct tb_span tb_zone_span(const struct tb_zone *zone, int64_t second);

/*
 * The second at which the clocks first reach a local second. That is the rule for fixed times: the
 * first pass of one that is repeated, and the moment of the change for one that is skipped.
 */
int64_t tb_zone_resolve(const struct tb_zone *zone, int64_t local);

#endif
