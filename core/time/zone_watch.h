/* Hearing that the file of a zone may have changed, without a timer. */
#ifndef TB_TIME_ZONE_WATCH_H
#define TB_TIME_ZONE_WATCH_H

/* Gives a descriptor, to close, that becomes readable after a change; or a negated errno value. */
int tb_zone_watch_new(void);

/*
 * Watches the file of a zone, or of the system's for NULL, and each link and folder on the way to
 * it. A change may lead the way elsewhere, so call this again after each, and then read the zone.
 */
void tb_zone_watch_add(int watch, const char *name);

/* Makes the descriptor unreadable until the next change. It does not wait. */
void tb_zone_watch_clear(int watch);

#endif
