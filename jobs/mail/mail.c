/* The job that sends a mail: its options, and the checks that keep them from breaking a header. */
#include "message.h"
#include "mime.h"
#include "sendmail.h"

#include "process/keeper_pool.h"
#include "util/error.h"

#include <string.h>
#include <unistd.h>

enum { LONGEST_ADDRESSES = MIME_LONGEST_LINE - (sizeof "From: " - 1) };

struct mail {
    const char *to;
    const char *from;
    const char *sendmail;
};

static const tickbox_option options[] = {
    {"to", TICKBOX_OPTION_TEXT, TICKBOX_OPTION_REQUIRED, offsetof(struct mail, to), NULL,
     "the recipients, separated by commas"},
    {"from", TICKBOX_OPTION_TEXT, 0, offsetof(struct mail, from), NULL,
     "the sender; without it, the user that tickbox runs as"},
    {"sendmail", TICKBOX_OPTION_PATH, 0, offsetof(struct mail, sendmail), "/usr/sbin/sendmail",
     "the program that takes the message"},
    TICKBOX_OPTIONS_END,
};

/* Copies the address out of "Name <address>", or all of a bare one. */
static void copy_address(const char *mailbox, char address[LONGEST_ADDRESSES + 1])
{
    const char *const bracket = strrchr(mailbox, '<');
    const char *const start = bracket ? bracket + 1 : mailbox;
    const size_t length = strnlen(start, LONGEST_ADDRESSES);

    memcpy(address, start, length);
    address[length] = '\0';
    address[strcspn(address, ">")] = '\0';
}

static int check_addresses(const char *value, bool is_sender, tickbox_error *error)
{
    char address[LONGEST_ADDRESSES + 1];

    if (value[strspn(value, " ,")] == '\0')
        return tb_fail(error, -EINVAL, "expected an address");
    if (strlen(value) > LONGEST_ADDRESSES)
        return tb_fail(error, -EINVAL, "a header has room for %d bytes; write to a mailing list",
                       LONGEST_ADDRESSES);
    for (const char *place = value; *place; place++) {
        if ((unsigned char)*place < ' ' || *place == '\x7f')
            return tb_fail(error, -EINVAL, "an address has no line break or control character");
    }

    copy_address(value, address);
    if (is_sender && (*address == '\0' || *address == '-' || strpbrk(address, " ,")))
        return tb_fail(error, -EINVAL, "expected one address, or NAME <ADDRESS>");
    return 0;
}

static int validate(const void *instance, tickbox_error *error)
{
    const struct mail *const mail = instance;

    if (check_addresses(mail->to, false, error) < 0)
        tb_error_prefix(error, "to");
    else if (mail->from && *mail->from && check_addresses(mail->from, true, error) < 0)
        tb_error_prefix(error, "from");
    else
        return 0;
    return -EINVAL;
}

static int run_mail(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct mail *const mail = instance;
    const char *const from = mail->from && *mail->from ? mail->from : NULL;
    char sender[LONGEST_ADDRESSES + 1];
    struct tb_text message = {0};

    if (from)
        copy_address(from, sender);
    message_write(host, run, mail->to, from, &message);

    const int result = message.failed ? host->fail(run, "out of memory")
                                      : sendmail_deliver(host, run, mail->sendmail,
                                                         from ? sender : NULL, &message);

    tb_text_free(&message);
    return result;
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    const struct mail *const mail = instance;

    (void)error;
    if (access(mail->sendmail, X_OK) < 0)
        host->log(host, TICKBOX_LOG_WARNING, "job %s will fail: cannot run %s: %s", name,
                  mail->sendmail, strerror(errno));
    tb_keeper_pool_ref();
    return 0;
}

static void destroy(const tickbox_host *host, void *instance)
{
    (void)host;
    (void)instance;
    tb_keeper_pool_unref();
}

TICKBOX_JOB_PLUGIN_WITH_RULES("mail", "sends a mail about the run that it follows", struct mail,
                              options, NULL, validate, init, destroy, run_mail)
