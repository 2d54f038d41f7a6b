// Sample sheets, NUL-separated and endless lists, and output files, as their user meets them.
#include "tests/e2e/queue_support.h"

namespace bobbin::testing {
namespace {

using ::testing::HasSubstr;
using Table = QueueTest;
using Lists = QueueTest;
using OutputFiles = QueueTest;

TEST_F(Table, from_a_spreadsheet_gives_each_row_its_size_and_never_runs_a_cell) {
  work().write("s.csv",
               "\xEF\xBB\xBFRun 7;;\r\n;;\r\nSample ;Cores;Mem\r\n$(touch ran);2;64M\r\n"
               "\"a'; touch ran\r\n`touch ran`\";;\r\n");
  EXPECT_EQ(sh("bobbin run -k --table s.csv -c {cores} -m {mem} --shell "
               "'echo \"[{sample}]\" $BOBBIN_CORES'"),
            "[$(touch ran)] 2\n[a'; touch ran\n`touch ran`] 1\n");
  EXPECT_FALSE(exists(work() / "ran"));
  EXPECT_THAT(complaint("bobbin run --table s.csv echo {smaple}"),
              HasSubstr("did you mean {Sample}?"));
  EXPECT_EQ(sh("printf 'id\\tn\\na\\t1\\n' | bobbin run -k --tag --table - echo {id} {} ::: x y"),
            "a x\ta x\na y\ta y\n");
}

TEST_F(Table, resumes_after_its_rows_columns_and_sizes_have_changed) {
  const std::string run =
      "bobbin run --resume --table s.csv -m {mem} sh -c 'echo $0 >> ran; test $0 != b -o -e ok' "
      "{sample}";
  work().write("s.csv", "sample,mem\na,64M\nb,64M\n");
  EXPECT_EQ(shell(run).status, 1);
  work().write("s.csv", "mem,sample\n99M,c\n99M,b\n99M,a\n");
  sh("rm ran; touch ok; " + run);
  EXPECT_EQ(sh("sort ran | xargs"), "b c\n");
}

TEST_F(Table, is_kept_with_a_submitted_job_and_passes_to_its_follower) {
  work().write("s.csv", "sample,reads\na,x.fq\nb,y.fq\n");
  sh("bobbin submit --hold --table s.csv echo {sample} && rm s.csv");
  EXPECT_THAT(complaint("bobbin submit --after-each 1 echo {raeds}"),
              HasSubstr("did you mean {reads}?"));
  sh("bobbin submit --after-each 1 echo {reads.} && bobbin release 1 && bobbin wait 1 2");
  EXPECT_EQ(sh("bobbin logs 1; bobbin logs 2"), "a\nb\nx\ny\n");
}

TEST_F(Table, may_be_made_by_an_earlier_job) {
  sh("bobbin submit --hold --shell 'printf \"Made\\nn\\n4\\n5\\n\" > s.csv' && "
     "bobbin submit --after 1 --table s.csv echo {n} && bobbin release 1 && bobbin wait 2");
  EXPECT_EQ(sh("bobbin logs 2"), "4\n5\n");
}

TEST_F(Lists, are_not_inherited_from_a_job_that_has_none) {
  sh("bobbin submit true && bobbin wait 1");
  EXPECT_THAT(complaint("bobbin submit --after-each 1 echo {}"), HasSubstr("no items for {}"));
}

TEST_F(Lists, that_nuls_part_keep_their_line_breaks) {
  const std::string list = R"(printf 'a\nb\0 c\0' | )";
  EXPECT_EQ(sh(list + "bobbin run -k -0 printf '[%s]'"), "[a\nb][ c]");
  sh(list + "bobbin submit --null printf '[%s]\\n' {} && bobbin wait 1 2");
  EXPECT_EQ(sh("bobbin logs 2"), "[a\nb]\n[ c]\n");
}

TEST_F(Lists, without_an_end_are_run_as_they_come_but_never_as_a_gang) {
  EXPECT_EQ(sh("yes | bobbin run echo {} | head -3"), "y\ny\ny\n");
  EXPECT_THAT(complaint("yes | bobbin run --gang echo {}"), HasSubstr("more than 100000 items"));
}

TEST_F(OutputFiles, take_their_stream_and_leave_the_other) {
  const std::string task = " sh -c 'echo out $0; echo err >&2' {} ::: raw/a.txt";
  EXPECT_EQ(sh("bobbin run -o 'logs/{.}.out'" + task + " 2>&1"), "err\n");
  EXPECT_EQ(file("logs/raw/a.out"), "out raw/a.txt\n");
  sh("bobbin submit --append -o all -e all" + task + " b && bobbin wait 2");
  EXPECT_EQ(sh("sort all"), "err\nerr\nout b\nout raw/a.txt\n");
}

TEST_F(OutputFiles, are_checked_before_any_task_runs) {
  EXPECT_THAT(complaint("bobbin run -o 'logs/{}.log' echo ::: a ../x"), HasSubstr("{/}"));
  EXPECT_THAT(complaint("bobbin submit -o 'logs/{/}' echo ::: a/x b/x"), HasSubstr("--append"));
  EXPECT_EQ(sh("ls"), "");
}

}  // namespace
}  // namespace bobbin::testing
