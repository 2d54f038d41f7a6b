"""bobbin's sbatch, srun, squeue, sacct, scancel and scontrol, as a user's scripts call them."""

import os
import pwd

from lab import Lab
from workplace import expect, expect_equal, expect_in

SCRIPT = r"""#!/bin/bash
#SBATCH -J "my job" --time=1:30:00   # a comment
#SBATCH -n 2 -c 4 --nodes=2
#SBATCH --mem-per-cpu=100M --gres=gpu:1 -L matlab -p short
#SBATCH -o "logs\ here/%x-%4j-%u.out" -e err.%j
#SBATCH --mail-type=END

printf '[%s]' "$@" && echo
echo "$SLURM_JOB_ID $SLURM_JOB_NAME $SLURM_NTASKS $SLURM_CPUS_PER_TASK $SLURM_CPUS_ON_NODE"
echo "$BOBBIN_CORES $BOBBIN_MEMORY_MB $OMP_NUM_THREADS $SLURM_GPUS_ON_NODE $BOBBIN_GPUS"
echo "${SLURM_ARRAY_TASK_ID-no array}" >&2
"""

# Runs until its file is there.
GATED = 'echo ready; while [ ! -e "$0" ]; do sleep 0.02; done'


def scripts(lab: Lab) -> None:
    lab.write("job.sh", SCRIPT)
    lab.env["SLURM_ARRAY_TASK_ID"] = "7"  # as inside another job
    said = lab.run("sbatch", "--hold", "-c2", "-N1", "job.sh", "a b", "{}", ":::", "-n", "")
    expect_equal("the answer", said.out, "Submitted batch job 1\n")
    expect_in(said.err, "--mail-type is ignored")
    lab.write("job.sh", "#!/bin/sh\nexit 9\n")
    shown = lab.run("squeue", "-h", "-o", "%i|%.3t|%4j|%P|%l|%C|%m|%R").out
    expect_equal("squeue", shown, "1| PD|my j|short|1:30:00|4|400M|(JobHeldUser)\n")
    lab.run("scontrol", "release", "1")
    lab.wait("1")
    expect_equal(
        "the output",
        lab.read(f"logs here/my job-0001-{pwd.getpwuid(os.geteuid()).pw_name}.out"),
        "[a b][{}][:::][-n][]\n1 my job 2 2 4\n4 400 2 1 0\n",
    )
    expect_equal("the errors", lab.read("err.1"), "no array\n")
    expect_equal("the queue", lab.ask("status", "1")["queue"], "root.short")
    expect_equal("squeue afterwards", lab.run("squeue", "-h").out, "")
    expect_equal("with -t", lab.run("squeue", "-ho", "%i %t", "-t", "all").out, "1 CD\n")
    shown = lab.run("scontrol", "show", "job", "-d", "1").out
    expect_in(shown, "JobName=my job", "JobState=COMPLETED", f"StdErr={lab.folder}/err.1\n")
    expect_equal(
        "its resources", lab.accounts("1", "AllocTRES"), ["cpu=4,gres/gpu=1,mem=400M,node=1"]
    )
    expect_equal("in G", lab.run("sacct", "-nP", "--units=G", "-o", "ReqMem").out, "0.39G\n")

    failed = lab.sbatch("--wait", "--wrap", "echo out; echo err >&2; exit 3", status=3)
    expect_equal("both streams", lab.read(f"slurm-{failed}.out"), "out\nerr\n")
    killed = lab.sbatch("--wait", "--wrap", "kill -9 $$", status=1)
    expect_equal(
        "sacct",
        lab.run(
            "sacct", "-o", "JobID,State,ExitCode", "--parsable2", "-j", "1,2", "-j", killed
        ).out,
        "JobID|State|ExitCode\n1|COMPLETED|0:0\n2|FAILED|3:0\n3|FAILED|0:9\n",
    )

    shown = lab.run("squeue", "-h", "-tall", "-S", "t,-i", "-O", "JobID:.2|,StateCompact:").out
    expect_equal("sorted", shown, " 1|CD\n 3|F\n 2|F\n")

    lab.env |= {"KEPT": "k", "DROPPED": "d"}
    lab.write("sub/given", "input\n")
    report = '#!/bin/sh\ncat; echo "$KEPT,$DROPPED,$SET,$PWD,$SLURM_SUBMIT_DIR"\n'
    piped = ("sh", "-c", 'printf %s "$0" | sbatch -W -D sub -i given -o out "$@"', report)
    lab.run(*piped)
    lab.run(*piped, "--export=ALL,SET='1,2'")
    lab.run(*piped, "--export=KEPT,SET=3", "--open-mode=append")
    folders = f"{lab.folder}/sub,{lab.folder}"
    expect_equal(
        "exports", lab.read("sub/out"), f"input\nk,d,1,2,{folders}\ninput\nk,,3,{folders}\n"
    )


def refusals(lab: Lab) -> None:
    lab.write("dos.sh", "#!/bin/sh\r\n#SBATCH -c 1\r\ntrue\r\n")
    lab.write("wide.sh", "#!/bin/sh\n\n#SBATCH --nodes=2\ntrue\n")
    wrap = ("sbatch", "--wrap=true")
    for command, words in {
        ("sbatch", "dos.sh"): "CRLF",
        ("sbatch", "wide.sh"): "wide.sh line 3: --nodes=2: bobbin has one machine",
        ("sbatch", "absent.sh"): "absent.sh: no such file",
        (*wrap, "-c", "99"): "--cpus-per-task=99: the job needs 99 cores, and this machine has 4",
        (*wrap, "--mem=999T"): "--mem=999T: the job needs",
        (*wrap, "-G", "3"): "--gpus=3: the job needs 3 GPUs",
        (*wrap, "-L", "matlab:2"): "--licenses=matlab:2: the job needs",
        ("srun", "--jobid=5", "true"): "only from inside its job",
        (*wrap, "--gres=fpga:1"): "fpga",
        (*wrap, "-D", "absent"): "absent",
        (*wrap, "-d", "afternotok:1"): "cannot honour 'afternotok'",
        (*wrap, "-d", "afterok:5"): "no job 5",
        ("srun", "--mpi=pmix", "true"): "mpirun",
        ("squeue", "-j", "5"): "no job 5",
        ("squeue", "-o", "%y"): "no field %y",
        ("sacct", "-o", "Joules"): "no field 'Joules'",
        ("scancel",): "no job is named",
        ("scancel", "--me", ""): "not a job's id",
        ("scancel", "5"): "no job 5",
        ("scontrol", "update"): "no command 'update'",
    }.items():
        said = lab.run(*command, status=1)
        expect_in(said.err, f"{command[0]}: error: ", words)
        expect_equal("the answer", said.out, "")
    expect_equal("jobs", lab.states_by_name(), [])
    expect_equal("sacct of an unknown job", lab.accounts("5"), [])
    expect_in(lab.run(*wrap, "-W", "-p", "long").err, "bobbin has no queue long")


def arrays(lab: Lab) -> None:
    variables = "JOB_ID ARRAY_JOB_ID ARRAY_TASK_ID ARRAY_TASK_COUNT ARRAY_TASK_MIN ARRAY_TASK_MAX"
    report = "echo " + " ".join(f"$SLURM_{name}" for name in variables.split())
    lab.sbatch("-W", "-a", "9,0-4:2,2", "--wrap", f"{report}; exit $SLURM_ARRAY_TASK_ID", status=9)
    expect_equal("the output", lab.read("slurm-1_4.out"), "1000000004 1 4 4 0 9\n")
    expect_equal(
        "sacct",
        lab.accounts("1", "JobID,State,ExitCode"),
        ["1_0|COMPLETED|0:0", "1_2|FAILED|2:0", "1_4|FAILED|4:0", "1_9|FAILED|9:0"],
    )
    expect_equal("by its raw id", lab.accounts("1000000004"), ["1_4|FAILED"])

    lab.sbatch("-a", "10-15%2", "--wrap", f"sh -c '{GATED}' go$SLURM_ARRAY_TASK_ID")
    lab.await_accounts("2", "2_10|RUNNING", "2_11|RUNNING", "2_[12-15%2]|PENDING")
    each = lab.run("squeue", "-hr", "-t", "PD", "-o", "%i").out
    expect_equal("each element", each.split(), ["2_12", "2_13", "2_14", "2_15"])
    lab.run("scancel", "2_[12,14]", "2_10")
    lab.write("go11", "")
    lab.write("go13", "")
    first = ("2_10|CANCELLED", "2_11|COMPLETED", "2_13|COMPLETED")
    lab.await_accounts("2", *first, "2_15|RUNNING", "2_[12,14%2]|CANCELLED")
    expect_in(lab.run("scancel", "2_16", status=1).err, "no element 16")
    lab.run("scancel", "2")
    lab.await_accounts("2", *first, "2_15|CANCELLED", "2_[12,14%2]|CANCELLED")
    expect(not (lab.folder / "slurm-2_12.out").exists(), "a cancelled element has run")


def dependencies(lab: Lab) -> None:
    element = "$SLURM_ARRAY_TASK_ID"
    first = lab.sbatch("-H", "-J", "one", "-a", "1-3", "--wrap", f"[ {element} != 2 ]")
    on_success = lab.sbatch("-d", f"afterok:{first}", "--wrap", "true")
    on_end = lab.sbatch("-d", f"afterany:{first}", "--wrap", "true")
    each = lab.sbatch("-d", f"aftercorr:{first}", "-a", "1-3", "--wrap", f"echo {element}")
    namesake = lab.sbatch("-d", "singleton", "-J", "one", "--wrap", "true")
    reasons = lab.run("squeue", "-ho", "%r", "-j", f"{on_success},{on_end},{namesake}").out
    expect_equal("the reasons", reasons.split(), ["Dependency"] * 3)
    unlike = lab.run("sbatch", "-d", f"aftercorr:{first}", "-a", "1-4", "--wrap=true", status=1)
    expect_in(unlike.err, "the same indices")
    lab.run("scontrol", "release", first)
    lab.await_empty_queue()
    states = [lab.accounts(job, "State") for job in (on_success, on_end, namesake)]
    expect_equal("the states", states, [["CANCELLED"], ["COMPLETED"], ["COMPLETED"]])
    expect_equal(
        "element by element",
        sorted(lab.accounts(each)),
        [f"{each}_1|COMPLETED", f"{each}_2|CANCELLED", f"{each}_3|COMPLETED"],
    )
    expect_equal("its output", lab.read(f"slurm-{each}_3.out"), "3\n")


LISTENER = """#!/bin/bash
for name in USR1 USR2 HUP; do trap "echo $1 $name" $name; done
echo "$1 ready ${SLURM_RESTART_COUNT-0}"
if [ "$1" = script ]; then srun bash "$0" step & fi
while :; do sleep 999 & wait $!; done 2>/dev/null
"""


def signals(lab: Lab) -> None:
    def heard(job: str) -> list[str]:
        return sorted(
            line for line in lab.read(f"slurm-{job}.out").splitlines() if "ready" not in line
        )

    lab.write("listen.sh", LISTENER)
    job = lab.sbatch("--open-mode=append", "listen.sh", "script")
    out = f"slurm-{job}.out"
    lab.await_text(out, "step ready 0")
    lab.run("scancel", job, "--signal", "USR1")
    lab.await_text(out, "step USR1")
    lab.run("scancel", "-b", "-s", "SIGUSR2", job)
    lab.await_text(out, "script USR2")
    lab.run("scancel", "-f", "-s", "1", job)
    lab.await_text(out, "script HUP")
    lab.await_text(out, "step HUP")
    expect_equal("the signals", heard(job), ["script HUP", "script USR2", "step HUP", "step USR1"])
    lab.run("scontrol", "requeue", job)
    lab.await_text(out, "step ready 1")
    expect_in(lab.read(out), "step ready 0")
    lab.run("scancel", "--me")
    expect_equal("after scancel", lab.accounts(job, "State"), ["CANCELLED"])

    limited = ("-t", "0:06", "listen.sh", "script")
    to_step = lab.sbatch("--signal=USR1@2", *limited)
    to_script = lab.sbatch("--signal", "B:USR2@2", "--no-requeue", *limited)
    expect_in(lab.run("scontrol", "requeue", to_script, status=1).err, "--no-requeue")
    lab.await_empty_queue()
    for job, wanted in (to_step, "step USR1"), (to_script, "script USR2"):
        expect_equal("the warning", [line for line in heard(job) if "USR" in line], [wanted])
        expect_in(lab.read(f"slurm-{job}.out"), "time limit")
        expect_equal("its end", lab.accounts(job, "State"), ["TIMEOUT"])


STEPS = """#!/bin/bash
#SBATCH -n 4
srun -o 'task.%s.%t' sh -c 'echo $SLURM_PROCID/$SLURM_NTASKS $OMP_NUM_THREADS'
srun --jobid $SLURM_JOB_ID -W 60 --cpu_bind=cores -n 1 -c 3 printenv OMP_NUM_THREADS 2>ignored
srun -l -n 2 sh -c 'printf no-newline; exit $((SLURM_PROCID * 5))' 2>failure | sort
echo "status ${PIPESTATUS[0]}"
srun -K -n 2 sh -c '[ $SLURM_PROCID = 1 ] && exit 1; sleep 999' 2>/dev/null
srun -n 5 true 2>too-wide
# Each needs most of the job's cores, so they must take turns.
for turn in 1 2 3; do srun -n 1 -c 3 sh -c 'mkdir busy && sleep 0.05 && rmdir busy && echo alone' & done
wait
"""


def steps(lab: Lab) -> None:
    lab.write("steps.sh", STEPS)
    lab.sbatch("-W", "-o", "out", "steps.sh")
    tasks = [lab.read(f"task.0.{task}") for task in range(4)]
    expect_equal("the tasks", tasks, [f"{task}/4 1\n" for task in range(4)])
    expect_equal(
        "the steps", lab.read("out"), "3\n0: no-newline\n1: no-newline\nstatus 5\n" + "alone\n" * 3
    )
    expect_in(lab.read("ignored"), "--wait is ignored", "--cpu_bind is ignored")
    expect_in(lab.read("failure"), "task 1 ended with exit code 5")
    expect_in(lab.read("too-wide"), "needs 5 cores, and its job has 4")
    expect_equal("jobs", lab.states_by_name(), [("steps.sh", "succeeded")])

    lone = "echo in | srun -c 2 sh -c 'cat; echo $SLURM_JOB_ID $BOBBIN_CORES; exit 4'"
    expect_equal("outside a job", lab.run("sh", "-c", lone, status=4).out, "in\n2 2\n")
    ranks = lab.run("srun", "-n", "3", "sh", "-c", "echo $SLURM_PROCID $BOBBIN_CORES").out
    expect_equal("three tasks", sorted(ranks.splitlines()), ["0 3", "1 3", "2 3"])
    expect_in(lab.run("srun", "./absent", status=127).err, "./absent")

    threads = "printenv OMP_NUM_THREADS"
    lab.sbatch("-W", "-n", "4", "-o", "plain", "--wrap", f"{threads}; srun {threads}")
    expect_equal("threads with -n alone", lab.read("plain").split(), ["4", "1", "1", "1", "1"])
    lab.sbatch("-W", "--exclusive", "-o", "all", "--wrap", f"srun {threads}; srun -n2 {threads}")
    expect_equal("threads with --exclusive", lab.read("all").split(), ["4", "2", "2"])
