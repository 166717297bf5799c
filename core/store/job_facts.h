/* The facts that are a job's own state: its data, pauses, newest record and health clocks. */
#ifndef TB_STORE_JOB_FACTS_H
#define TB_STORE_JOB_FACTS_H

#include "store/facts.h"

/* The backend's functions of these names. */
int tb_job_facts_save_data(struct tb_job *job, const char *const *changes,
                           struct tb_request *request);
int tb_job_facts_set_pause(struct tb_jobs *jobs, struct tb_job *job, const char *scope, bool paused,
                           struct tb_request *request);

/* Writes those that have changed since the last batch. */
int tb_job_facts_seal(struct tb_stored_job *stored);

/* Tells a job that has just been defined since when a success has been expected of it. */
void tb_job_facts_restore(struct tb_stored_job *stored);

/* Deletes them all. */
void tb_job_facts_delete(struct tb_stored_job *stored);

/* For the table in facts.c. Changes of data gather until tb_job_facts_take_data(). */
int tb_job_facts_data_changed(struct tb_fact *fact);
int tb_job_facts_pause_changed(struct tb_fact *fact);
int tb_job_facts_last_changed(struct tb_fact *fact);
int tb_job_facts_success_changed(struct tb_fact *fact);
int tb_job_facts_since_changed(struct tb_fact *fact);

/* Lays the gathered changes over each job's data, in one step for each job. */
int tb_job_facts_take_data(struct tb_store *store);

#endif
