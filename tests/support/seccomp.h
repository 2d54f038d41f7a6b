// A system call filter like Docker's default.
#pragma once

namespace bobbin::testing {

// Makes clone3 fail with ENOSYS, for good, in the calling thread and all that it starts.
void refuse_clone3();

}  // namespace bobbin::testing
