/* Places a draft by its job's costs, through policy/rod.h. Private to policy/. */
#pragma once

#include "policy/draft.h"

/* Places all the user's executors of the draft in hand anew, and leaves as many as it can where they are.
 * `drafts` are those of all jobs, whose load it reckons with. Returns false, with nothing changed, if it
 * cannot. Either way *reasons is replaced by an account for the log. */
bool costed_place(Draft *draft, const Draft *drafts, size_t n_drafts, char **reasons);

/* By berth: the cores that the drafts' executors are known to need. With `guesses`, those of a job that has
 * no rates count with what they ask for. The caller frees the result. */
double *costed_loads(const Pool *pool, const Draft *drafts, size_t n_drafts, bool guesses);

/* What the draft's declared rates lack where it runs, and the remedy; or NULL. `loads` are costed_loads of
 * all drafts, without guesses. */
char *costed_shortfall(const Draft *draft, const double *loads);
