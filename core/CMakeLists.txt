find_package(tomlplusplus REQUIRED)
pkg_check_modules(xxhash REQUIRED libxxhash) # only its header

bobbin_library(base fmt::fmt Threads::Threads)
bobbin_library(model core_base)
bobbin_library(channel core_base)
bobbin_library(protocol core_model core_channel)
bobbin_library(config core_protocol tomlplusplus::tomlplusplus)
target_compile_definitions(core_protocol PUBLIC BOBBIN_VERSION="${PROJECT_VERSION}")
