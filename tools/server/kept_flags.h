// The flags of a server with unended jobs. Whichever command starts the next one on demand knows
// nothing of them, and without them those jobs might lack their queues and their nodes.
#pragma once

#include "core/protocol/control.h"

namespace bobbin {

// Nothing if none are kept, or what they name is gone.
std::optional<control::ServerFlags> kept_flags(const std::string& state);
// Keeping none removes those that were kept.
void keep_flags(const std::string& state, const control::ServerFlags& flags);

}  // namespace bobbin
