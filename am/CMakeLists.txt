bobbin_library(client core_config)
bobbin_library(batch core_protocol)
