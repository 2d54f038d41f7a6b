// The [resources] and [gpus] tables of bobbin.toml.
#pragma once

#include "core/config/settings.h"
#include "core/config/toml_table.h"

namespace bobbin {

// The keys of `resources` have been checked as names.
Status read_devices(TomlTable& resources, TomlTable& gpus, MachineSettings& machine);

}  // namespace bobbin
