/* Shows abidiff the types of plugin.h, which the library's functions do not all lead to. */
#include <tickbox/plugin.h>
#include <tickbox/store.h>

const tickbox_plugin *tickbox_abi_descriptor;
const tickbox_job_functions *tickbox_abi_job;
const tickbox_executor_functions *tickbox_abi_executor;
const tickbox_store_functions *tickbox_abi_store;
const tickbox_listener_functions *tickbox_abi_listener;
