// One task's life: its surroundings, its output and the ways in which it ends.
#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "tests/isolation/rig.h"
#include "tests/support/seccomp.h"

namespace bobbin::testing {
namespace {

using namespace std::chrono_literals;
using enum EndReason;

using Task = Rig;
BOBBIN_AT_EACH_LEVEL(Task);

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_P(Task, gets_its_arguments_exactly_and_an_empty_input) {
  const Ended ended = run({{"printf", "[%s]", "a b", "5'UTR", "$(id)", "", "é ü"}});
  EXPECT_TRUE(ended.succeeded());
  EXPECT_EQ(ended.out, "[a b][5'UTR][$(id)][][é ü]");
  EXPECT_TRUE(run({{"cat"}}).succeeded());
}

TEST_P(Task, ends_with_its_code_or_signal) {
  const Ended failed = run({sh("exit 3")});
  EXPECT_EQ(failed.reason, kExited);
  EXPECT_EQ(failed.exit_code, 3);
  const Ended killed = run({sh("kill -9 $$")});
  EXPECT_EQ(killed.reason, kSignaled);
  EXPECT_EQ(killed.signal, SIGKILL);
  EXPECT_EQ(killed.exit_code, 137);
}

TEST_P(Task, sees_the_submitters_environment_under_the_grant_and_the_overrides) {
  context.environment = {"PATH=/usr/bin:/bin", "KEPT=1",
                         "OMP_NUM_THREADS=64", "GOMP_CPU_AFFINITY=0-63",
                         "BOBBIN_MEMORY_MB=9", "LANG=C"};
  context.overrides = {"MKL_NUM_THREADS=5", "LANG=first", "LANG=last"};
  const std::string plain = "\n" + run({.arguments = {"env"}, .millicores = 250}).out;
  for (const std::string line : {"KEPT=1", "OMP_NUM_THREADS=1", "GOMAXPROCS=1", "MKL_NUM_THREADS=5",
                                 "LANG=last", "BOBBIN_JOB_ID=1", "BOBBIN_TASK_ID=1", "BOBBIN_TRY=1",
                                 "BOBBIN_CORES=1", "BOBBIN_NODE=node0"}) {
    EXPECT_TRUE(has(plain, "\n" + line + "\n")) << line;
  }
  for (const char* part :
       {"THREADS=64", "MKL_NUM_THREADS=1", "GOMP_", "BOBBIN_MEMORY_MB", "LANG=C", "=first"}) {
    EXPECT_FALSE(has(plain, part)) << part;
  }
  EXPECT_EQ(run({.arguments = sh("echo $BOBBIN_TASK_ID $BOBBIN_MEMORY_MB"), .memory_mb = 64}).out,
            "2 64\n");
}

TEST_P(Task, has_the_submitters_folder_umask_niceness_and_limits) {
  context.umask = 027;
  context.nice = 19;
  context.limits = {{RLIMIT_NOFILE, 77, RLIM_INFINITY}};
  work().write("here", "");
  EXPECT_EQ(run({sh("ls; umask; nice; ulimit -n")}).out, "here\n0027\n19\n77\n");
}

TEST_P(Task, leads_a_session_with_default_signals_and_only_three_descriptors) {
  const Fd leaked(::open("/dev/null", O_RDONLY));
  const auto before = std::signal(SIGHUP, SIG_IGN);
  EXPECT_EQ(run({{"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"}}).out,
            "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
  std::signal(SIGHUP, before);
  EXPECT_EQ(run({{"ls", "/proc/self/fd"}}).out, "0\n1\n2\n3\n") << "3 is the folder being listed";
  EXPECT_TRUE(run({sh("test $(cut -d' ' -f6 /proc/$$/stat) = $$")}).succeeded());
}

TEST_P(Task, without_a_memory_limit_is_the_first_to_die_and_its_launcher_is_not) {
  const std::string own = contents("/proc/self/oom_score_adj");
  const auto scores = sh("cat /proc/$$/oom_score_adj; echo $PPID > launcher");
  EXPECT_EQ(run({scores}).out, "1000\n");
  EXPECT_EQ(contents("/proc/" + std::to_string(await_number("launcher")) + "/oom_score_adj"), own);
  EXPECT_EQ(run({.arguments = scores, .memory_mb = 64}).out, own);
}

TEST_P(Task, finds_its_tmpdir_empty_whatever_the_last_one_did) {
  const TempDir scratch;
  options.isolation.scratch = scratch.path();
  const std::string kept = work().write("kept/file", "precious");
  for (const char* mess :
       {"touch $TMPDIR/a", "mkdir -p $TMPDIR/a/b; touch $TMPDIR/a/b/c; chmod -R 500 $TMPDIR",
        "rmdir $TMPDIR", "cd $TMPDIR; mkdir a; cd a; seq 10000 | xargs touch",
        "ln -s $PWD/kept $TMPDIR/link", "chmod 0 $TMPDIR"}) {
    ASSERT_TRUE(run({sh(mess)}).succeeded()) << mess;
    const Ended next = run({sh("ls -A $TMPDIR && stat -c %a $TMPDIR && echo $TMPDIR >&2")});
    EXPECT_EQ(next.out, "700\n") << mess;
    EXPECT_TRUE(next.err.starts_with(scratch.path()));
  }
  EXPECT_EQ(contents(kept), "precious");
  shut_down();
  EXPECT_EQ(::rmdir(scratch.path().c_str()), 0) << "something was left in it";
}

TEST_P(Task, is_looked_up_in_its_own_path_and_runs_under_sh_without_a_shebang) {
  work().write("first/tool", "not executable");
  work().write("second/tool", "echo ran $1", true);
  context.overrides = {"PATH=/missing:first:second"};
  EXPECT_EQ(run({{"tool", "it"}}).out, "ran it\n");
}

TEST_P(Task, that_cannot_start_says_why) {
  context.overrides = {"PATH=/usr/bin:/bin"};
  work().write("plain", "#!/bin/sh\n");
  work().write("dos", "#!/bin/sh\r\necho\r\n", true);
  work().write("dos-env", "#!/usr/bin/env sh\r\necho\r\n", true);
  work().write("orphan", "#! /no/such/python -u\n", true);
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"no-such-program", 127, "command not found"},
      {"./missing", 127, "no such file"},
      {"", 127, "not found"},
      {"./plain", 126, "chmod +x"},
      {"/", 126, "is a folder"},
      {"./dos", 126, "CRLF"},
      {"./dos-env", 127, "CRLF"},
      {"./orphan", 126, "interpreter /no/such/python does not exist"}};
  for (const auto& [program, code, cause] : cases) {
    const Ended ended = run({{program}});
    EXPECT_EQ(ended.reason, kLaunchFailed) << program;
    EXPECT_EQ(ended.exit_code, code) << program;
    EXPECT_TRUE(has(ended.detail, cause)) << ended.detail;
  }
  EXPECT_EQ(run({}).reason, kLaunchFailed);
  EXPECT_TRUE(run({{"true"}}).succeeded());
}

TEST_P(Task, does_not_run_elsewhere_when_its_folder_is_gone) {
  context.directory = work() / "gone";
  const Ended ended = run({{"true"}});
  EXPECT_EQ(ended.reason, kLaunchFailed);
  EXPECT_TRUE(has(ended.detail, context.directory)) << ended.detail;
}

TEST_P(Task, output_is_nothing_if_quiet_joined_if_small_and_a_file_if_large) {
  ASSERT_TRUE(run({{"true"}}).succeeded());
  EXPECT_FALSE(exists(output_dir()));

  const Ended large = run({sh("head -c 300000 /dev/zero; echo warning >&2")});
  EXPECT_FALSE(large.output.joined);
  EXPECT_EQ(large.out, std::string(300000, '\0'));
  EXPECT_EQ(large.err, "warning\n");

  const Ended small = run({sh("echo out; echo error >&2")});
  ASSERT_TRUE(small.output.joined);
  EXPECT_EQ(small.out + small.err, "out\nerror\n");
  JoinedOutputHeader header;
  std::memcpy(&header, contents(output_dir() + "/output").data(), sizeof header);
  EXPECT_EQ(header.task.key.value, 3);
  EXPECT_EQ(header.out_bytes, 4);
  EXPECT_EQ(header.err_bytes, 6);
  EXPECT_EQ(run({{"echo", "x"}}).out, "x\n");
}

TEST_P(Task, outputs_from_many_launchers_at_once_stay_apart) {
  options.machine.topology = "core:4 pu:1";
  std::vector<ContainerId> tasks(40);
  for (ContainerId& task : tasks)
    task = start({.arguments = sh("echo $BOBBIN_TASK_ID"), .millicores = 100});
  for (const ContainerId task : tasks) EXPECT_EQ(wait(task).out, std::to_string(task.value) + "\n");
}

TEST_P(Task, whose_output_finds_the_disk_full_fails_with_the_path) {
  ASSERT_TRUE(run({{"mkdir", "-p", output_dir()}}).succeeded());
  ASSERT_EQ(::symlink("/dev/full", (output_dir() + "/output").c_str()), 0);
  const Ended ended = run({{"echo", "lost"}});
  EXPECT_EQ(ended.reason, kLogFailed);
  EXPECT_TRUE(has(ended.detail, output_dir() + "/output: no space left")) << ended.detail;
  EXPECT_TRUE(run({{"true"}}).succeeded());
}

TEST_P(Task, with_its_own_streams_gets_the_terminal_and_lets_go_of_it) {
  const Fd terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  ASSERT_TRUE(terminal && ::unlockpt(terminal.get()) == 0);
  std::vector<Fd> streams;
  streams.push_back(*open_file(work().write("in", "typed"), O_RDONLY));
  streams.push_back(*open_file(work().write("out", ""), O_WRONLY));
  streams.push_back(*open_file(::ptsname(terminal.get()), O_RDWR | O_NOCTTY));
  JobContext attached = context;
  attached.own_streams = true;
  attached.terminal = 2;
  nodes().add_job({2}, attached, std::move(streams), work() / "unused", {});
  EXPECT_TRUE(run({.arguments = sh("cat; printf shown > /dev/tty"), .app = {2}}).succeeded());
  EXPECT_EQ(contents(work() / "out"), "typed");

  nodes().remove_job({2});
  std::string screen;
  EXPECT_TRUE(pump_until([&] {
    char byte = 0;
    if (::read(terminal.get(), &byte, 1) != 1) return errno == EIO;  // every other end is closed
    screen += byte;
    return false;
  }));
  EXPECT_EQ(screen, "shown");
}

// Leaves a process in a session of its own, whose parent has gone, and waits until it is there.
const std::string kLeaveStray =
    "(setsid sh -c 'echo $$ > stray; exec sleep 999' &); until test -s stray; do sleep 0.01; done";

TEST_P(Task, leaves_nothing_behind_and_harms_no_neighbour) {
  const ContainerId neighbour =
      start({.arguments = sh("(sleep 999 & echo $! > theirs); sleep 999"), .millicores = 500});
  const pid_t theirs = await_number("theirs");
  EXPECT_TRUE(run({.arguments = sh(kLeaveStray), .millicores = 500}).succeeded());
  EXPECT_FALSE(is_alive(await_number("stray")));
  EXPECT_TRUE(run({.arguments = {"true"}, .millicores = 500}).succeeded())
      << "the slot is still good";
  EXPECT_TRUE(is_alive(theirs));
  EXPECT_FALSE(exits.contains(neighbour));
}

TEST_P(Task, when_stopped_is_signalled_in_every_process_and_may_save) {
  const ContainerId task =
      start({sh(kLeaveStray +
                "; trap 'echo saved; exit' TERM; sh -c 'echo 1 > ready; exec sleep 999' & wait")});
  await_number("ready");
  nodes().stop(task, SIGTERM);
  const Ended ended = wait(task);
  EXPECT_EQ(ended.reason, kStopped);
  EXPECT_EQ(ended.out, "saved\n");
  EXPECT_FALSE(is_alive(await_number("stray")));
  nodes().stop(task, SIGTERM);
  EXPECT_TRUE(run({{"true"}}).succeeded());
}

TEST_P(Task, when_stopped_under_a_shell_keeps_its_grace_after_the_shell_has_died) {
  work().write("saver",
               "trap 'while kill -0 $PPID; do :; done 2>&-; sleep 0.1; echo saved; exit' TERM\n"
               "sh -c 'echo 1 > ready; exec sleep 999' & wait\n");
  const ContainerId task = start({sh("sh saver; echo unreached")});
  await_number("ready");
  nodes().stop(task, SIGTERM);
  EXPECT_EQ(wait(task).out, "saved\n");
}

TEST_P(Task, when_interrupted_does_not_wait_for_background_jobs_that_ignore_it) {
  const ContainerId task = start({sh("sh -c 'echo $$ > job; exec sleep 999' & wait")});
  const pid_t job = await_number("job");
  nodes().stop(task, SIGINT);
  EXPECT_EQ(wait(task).signal, SIGINT);
  EXPECT_FALSE(is_alive(job));
}

TEST_P(Task, that_ignores_the_signal_is_killed_after_the_grace) {
  options.isolation.kill_grace = 100ms;
  const ContainerId task = start({sh("trap '' TERM; " + kLeaveStray + "; sleep 999")});
  const pid_t stray = await_number("stray");
  nodes().stop(task, SIGTERM);
  const Ended ended = wait(task);
  EXPECT_EQ(ended.reason, kStopped);
  EXPECT_EQ(ended.signal, SIGKILL);
  EXPECT_GE(ended.wall_time, 100ms);
  EXPECT_FALSE(is_alive(stray));
}

TEST_P(Task, can_be_stopped_in_the_batch_that_starts_it) {
  const ContainerId task = start({{"sleep", "999"}});
  nodes().stop(task, SIGTERM);
  EXPECT_EQ(wait(task).reason, kStopped);
}

TEST_P(Task, is_stopped_at_its_time_limit) {
  const Ended ended = run({.arguments = {"sleep", "999"}, .time_limit = 50ms});
  EXPECT_EQ(ended.reason, kTimeLimit);
  EXPECT_EQ(ended.signal, SIGTERM);
  EXPECT_GE(ended.wall_time, 50ms);
  EXPECT_TRUE(run({.arguments = {"true"}, .time_limit = Duration::max()}).succeeded());
}

TEST_P(Task, is_out_of_memory_even_if_its_shell_would_succeed) {
  const Ended ended =
      run({.arguments = sh("head -c 1G /dev/zero | tail | wc -c"), .memory_mb = 50});
  EXPECT_EQ(ended.reason, kOutOfMemory);
  EXPECT_GE(ended.peak_memory_bytes, 45 * kMegabyte);
  EXPECT_EQ(ended.detail, "");
  EXPECT_TRUE(run({.arguments = {"true"}, .memory_mb = 50}).succeeded());
}

TEST_P(Task, is_out_of_memory_even_if_the_peak_is_brief) {
  const Ended ended = run(
      {.arguments = {"dd", "if=/dev/zero", "of=/dev/null", "bs=41M", "count=1"}, .memory_mb = 40});
  EXPECT_EQ(ended.reason, kOutOfMemory);
}

TEST_P(Task, is_charged_once_for_memory_that_its_forks_share) {
  const Ended ended = run(
      {.arguments = sh("x=$(head -c 8M /dev/zero | tr '\\0' x); for i in 1 2 3 4 5 6 7 8 9 10; do "
                       "(sleep 0.5; :) & done; wait"),
       .memory_mb = 64});
  EXPECT_TRUE(ended.succeeded()) << ended.peak_memory_bytes;
  EXPECT_GE(ended.peak_memory_bytes, 8 * kMegabyte);
}

TEST_P(Task, without_a_limit_dies_when_all_together_pass_the_cap) {
  options.machine.memory_mb = 80;
  options.isolation.report_interval = 20ms;
  const std::string hold =
      "dd if=/dev/zero count=1 bs=$0 | (head -c 1 >/dev/null; echo 1 > $0; sleep 999)";
  const ContainerId limited =
      start({.arguments = {"sh", "-c", hold, "48M"}, .millicores = 500, .memory_mb = 64});
  await_number("48M");
  const Ended ended = run({.arguments = {"sh", "-c", hold, "40M"}, .millicores = 500});
  EXPECT_EQ(ended.reason, kOutOfMemory);
  EXPECT_TRUE(has(ended.detail, "all tasks together")) << ended.detail;
  nodes().stop(limited, SIGKILL);
  EXPECT_EQ(wait(limited).reason, kStopped);
}

TEST_P(Task, has_its_cpu_time_and_busy_threads_measured_apart_from_the_last_ones) {
  // Each loop ends at one second of CPU time, by when several samples have been taken.
  const Ended busy = run({sh("ulimit -t 1; (while :; do :; done) & (while :; do :; done) & wait")});
  EXPECT_GE(busy.cpu_time, 1800ms);
  EXPECT_GE(busy.busy_threads, 2);
  const Ended idle = run({{"true"}});
  EXPECT_LT(idle.cpu_time, 1s);
  EXPECT_EQ(idle.busy_threads, 0);
}

TEST_P(Task, runs_and_is_contained_where_clone3_is_refused) {
  std::thread([&] {
    refuse_clone3();  // hence the thread
    const Ended ended = run({sh(kLeaveStray + "; cat /proc/self/cgroup")});
    EXPECT_TRUE(ended.succeeded()) << ended.detail;
    EXPECT_EQ(has(ended.out, "-0.0\n"), GetParam() != IsolationLevel::kProcess) << ended.out;
    EXPECT_FALSE(is_alive(await_number("stray")));
    shut_down();
  }).join();
}

}  // namespace
}  // namespace bobbin::testing
