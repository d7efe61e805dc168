/* A daemon's HTTP port, and what is served on it. */
#pragma once

#include "base/settings.h"
#include "member/member.h"
#include "rpc/client.h"

typedef struct Website Website;

/* Both borrow their arguments, and log where they listen. They succeed with a NULL *site if bora.ui.enabled
 * is false, and, with a warning, if the port is taken and nobody chose it: Storm's UI may well have it.
 * `desk` is that of a supervisor in the master's process, or NULL. */
bool site_open_master(const Settings *settings, Insider master, const Desk *desk, Website **site,
                      GError **error);
bool site_open_supervisor(const Settings *settings, Member *member, Website **site, GError **error);

/* Waits for the answers in progress, so it comes before the end of what the site borrows. */
void site_close(Website *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Website, site_close)
