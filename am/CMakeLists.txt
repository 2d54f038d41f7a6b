bobbin_library(client core_config)
bobbin_library(batch core_protocol)
bobbin_program(bobbin-example-am examples/pi_main.cc am_client)
