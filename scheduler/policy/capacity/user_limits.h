// How much of a leaf one user may hold, and the books of users from which that follows.
#pragma once

#include "scheduler/policy/capacity/books.h"

namespace bobbin::capacity {

// Each application of the user's enrols when it comes to the leaf, and withdraws when it leaves.
User& enrol_user(const Books& books, Queue& leaf, std::string_view name);
void withdraw_user(Queue& leaf, User& user);
// After a change of the rules or of the cluster.
void reweigh_users(const Books& books, Queue& leaf);

void charge_user(const Books& books, const App& app, LabelId label, const Resource& change);
// Those who ask share the leaf. As in Hadoop, an application that starts to ask while its user has
// no active one does not count.
void start_asking(App& app);
void stop_asking(App& app);

// A user who is not above it may have one more container.
Resource user_limit(const Books& books, Queue& leaf, const User& user, LabelId label,
                    Limiting limiting = Limiting::kActiveUsers);
// The same, with no trace in the books.
Resource peek_user_limit(const Books& books, const Queue& leaf, const User& user, LabelId label);
// Has the effect on the AM limits that Hadoop's looking at a user limit has.
void consult_user_limit(Queue& leaf, LabelId label, Limiting limiting = Limiting::kActiveUsers);

// The most that user-limit-factor lets a user of weight 1 have.
Resource user_cap(const Books& books, const Queue& leaf, LabelId label);
// Whether that would refuse the last member of the ask's gang, if they were granted one by one:
// now, or if its user held nothing.
bool gang_passes_user_cap(const Books& books, const AskShare& ask, bool alone = false);

}  // namespace bobbin::capacity
