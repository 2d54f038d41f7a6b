find_package(TBB REQUIRED)

bobbin_library(policy core_model)
bobbin_library(engine scheduler_policy core_channel TBB::tbb)
bobbin_library(apps scheduler_engine)
