// From what the user typed to tasks: lists, sources, placeholders and sizes.
#include <gtest/gtest.h>

#include "am/batch/lines.h"
#include "am/batch/plan.h"
#include "am/batch/sheet.h"
#include "am/batch/work_order.h"
#include "core/channel/stored.h"
#include "core/model/units.h"

namespace bobbin::batch {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Texts = std::vector<std::string>;

Result<Texts> split(std::string_view bytes, std::size_t block, bool skip_comments = false,
                    bool nul = false) {
  Texts lines;
  const auto add = [&](std::string_view line) { lines.emplace_back(line); };
  LineSplitter splitter("list.txt", skip_comments, nul);
  for (std::size_t at = 0; at < bytes.size(); at += block) {
    BOBBIN_TRY(splitter.feed(bytes.substr(at, block), add));
  }
  BOBBIN_TRY(splitter.feed({}, add));
  return lines;
}

template <class T>
::testing::AssertionResult refused_with(const Result<T>& result, std::string_view part) {
  if (result) return ::testing::AssertionFailure() << "was accepted";
  if (result.error().text().find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << result.error().text();
}

Source source(const Texts& texts, bool paired = false) {
  Source made{.name = "a list", .paired = paired};
  for (const std::string& text : texts) made.items.add(text);
  made.items.close();
  return made;
}

Texts numbers(std::string_view spec) {
  const ItemList list = *ItemList::of_array(spec);
  Texts texts;
  for (std::uint64_t i = 0; i < list.size(); ++i) texts.push_back(list.at(i));
  return texts;
}

const Machine kMachine{.capacity = Resource::of(8192, 8 * kMilli)};
const Machine kGpuMachine{.capacity = {{8192, 8 * kMilli, 2 * kMilli, 4096}},
                          .resource_names = {"gpu", "scratch"}};

Result<Plan> make_plan(const RecipeText& text, std::vector<Source> sources,
                       const Machine& machine = kMachine) {
  auto recipe = BOBBIN_TRY(Recipe::parse(text));
  BOBBIN_TRY(recipe.bind(sources));
  auto items = BOBBIN_TRY(Items::combine(std::move(sources)));
  Plan plan(std::move(recipe), std::move(items));
  plan.set_machine(machine);
  BOBBIN_TRY(plan.check());
  BOBBIN_TRY(plan.check_files());
  return plan;
}

Texts items_of(std::vector<Source> sources) {
  Plan plan = *make_plan({.command = {"echo"}}, std::move(sources));
  Texts items;
  while (const auto task = plan.next()) items.push_back(task->item);
  EXPECT_TRUE(plan.exhausted());
  return items;
}

Texts first_command(const RecipeText& text, std::vector<Source> sources) {
  return make_plan(text, std::move(sources))->peek(0).arguments;
}

TEST(Lines, a_list_as_people_save_it_equals_a_clean_one_however_it_arrives) {
  for (const std::string saved : {"a b\n é\nc\n", "a b\r\n é\r\nc\r\n", "a b\r é\rc\r",
                                  "\xEF\xBB\xBF"
                                  "a b\n é\nc",
                                  "\n\na b\n \t\n é\r\n\r\n\xEF\xBB\xBF"
                                  "c\n\n"}) {
    for (const std::size_t block : {1, 2, 1000}) {
      EXPECT_EQ(*split(saved, block), (Texts{"a b", " é", "c"})) << saved;
    }
  }
}

TEST(Lines, comments_are_dropped_only_from_command_files) {
  EXPECT_EQ(*split("#!/bin/sh\n  # x\necho # y\n", 7, true), Texts{"echo # y"});
  EXPECT_EQ(*split("#1\n", 7), Texts{"#1"});
}

TEST(Lines, what_is_no_list_is_named) {
  EXPECT_TRUE(refused_with(split("\xFF\xFEx\0\n\0"s, 1), "list.txt is UTF-16"));
  EXPECT_TRUE(refused_with(split("\xFE\xFF\0x\0\n"s, 100), "list.txt is UTF-16"));
  EXPECT_TRUE(refused_with(split("a\r\n\r\nb\0c\0"s, 1), "line 3 of list.txt holds a NUL"));
  EXPECT_TRUE(refused_with(split(std::string(kMaxLineBytes + 1, 'x'), 4096), "longer than"));
}

TEST(Arrays, take_ranges_lists_steps_and_widths) {
  EXPECT_EQ(numbers("3"), Texts{"3"});
  EXPECT_EQ(numbers("0-2,7, 10-20:5"), (Texts{"0", "1", "2", "7", "10", "15", "20"}));
  EXPECT_EQ(numbers("1-6:4"), (Texts{"1", "5"}));
  EXPECT_EQ(numbers("098-100"), (Texts{"098", "099", "100"}));
  EXPECT_EQ(ItemList::of_array("1-1000000000000")->at(999'999'999'999), "1000000000000");
}

TEST(Arrays, refuse_what_is_malformed) {
  for (const char* spec : {"", "a", "1-", "-3", "1,,2", "1,", "1-5:0", "1..5", "1.5", "3:2"}) {
    EXPECT_TRUE(refused_with(ItemList::of_array(spec), "as in 1-100")) << spec;
  }
  EXPECT_TRUE(refused_with(ItemList::of_array("9-1"), "write 1-9"));
  EXPECT_TRUE(refused_with(ItemList::of_array("1-9%2"), "-j"));
  EXPECT_TRUE(refused_with(ItemList::of_array("0-18446744073709551615"), "more than"));
}

TEST(Sources, multiply_with_the_last_changing_fastest_or_pair) {
  EXPECT_EQ(items_of({source({"a", "b"}), source({"1", "2"})}),
            (Texts{"a 1", "a 2", "b 1", "b 2"}));
  EXPECT_EQ(items_of({source({"a", "b"}), source({"A", "B"}, true), source({"1", "2"}),
                      source({"i", "ii"}, true)}),
            (Texts{"a A 1 i", "a A 2 ii", "b B 1 i", "b B 2 ii"}));
  EXPECT_EQ(items_of({source({"a"}), source({})}), Texts{});
  EXPECT_EQ(items_of({}), Texts{""});
}

TEST(Sources, that_would_lose_items_or_overflow_are_refused) {
  EXPECT_TRUE(refused_with(Items::combine({source({"a", "b"}), source({"1"}, true)}), "2 and 1"));
  EXPECT_TRUE(refused_with(Items::combine({source({"a"}, true)}), "there are none"));
  const Source wide{.items = *ItemList::of_array("1-4294967296")};
  EXPECT_TRUE(refused_with(Items::combine({wide, wide}), "more than"));
  EXPECT_TRUE(refused_with(Items::combine({wide, wide, wide}), "more than"));
}

TEST(Sources, a_growing_list_gives_tasks_as_it_grows_and_keeps_none_that_were_taken) {
  Plan plan = *make_plan({.command = {"echo"}}, {Source{}, source({"x", "y"})});
  ItemList& list = plan.items().first_list();
  for (int i = 0; i < 1000; ++i) {
    EXPECT_FALSE(plan.next());
    list.add(std::to_string(i));
    EXPECT_EQ(plan.next()->item, std::to_string(i) + " x");
    EXPECT_EQ(plan.next()->item, std::to_string(i) + " y");
    EXPECT_EQ(list.held_bytes(), 0);
  }
  EXPECT_FALSE(plan.exhausted());
  EXPECT_FALSE(plan.items().total());
  list.close();
  EXPECT_TRUE(plan.exhausted());
  EXPECT_EQ(plan.items().total(), 2000);
}

TEST(Placeholders, take_paths_apart) {
  const auto parts = [](const std::string& item) {
    return first_command({.command = {"{.}", "{/}", "{//}", "{/.}"}}, {source({item})});
  };
  EXPECT_EQ(parts("d.x/e/f.tar.gz"), (Texts{"d.x/e/f.tar", "f.tar.gz", "d.x/e", "f.tar"}));
  EXPECT_EQ(parts("d.x/f"), (Texts{"d.x/f", "f", "d.x", "f"}));
  EXPECT_EQ(parts("f.c"), (Texts{"f", "f.c", ".", "f"}));
  EXPECT_EQ(parts("/f"), (Texts{"/f", "f", "/", "f"}));
  EXPECT_EQ(parts("a//b/"), (Texts{"a//b/", "", "a", ""}));
}

TEST(Placeholders, name_sources_the_task_and_the_grant) {
  const RecipeText text{
      .command = {"x", "{}", "<{}>", "{2/.}-{1}", "{#}", "{@cores}", "{@memory_mb}"},
      .cores = "1.5"};
  EXPECT_EQ(make_plan(text, {source({"a b"}), source({"z", "d/e.f"})})->peek(1).arguments,
            (Texts{"x", "a b", "d/e.f", "<a b d/e.f>", "e-a b", "2", "2", "1536"}));
  EXPECT_EQ(
      first_command({.command = {"{@cores}", "{@memory_mb}"}, .cores = "all", .memory = "1G"}, {}),
      (Texts{"8", "1024"}));
}

TEST(Placeholders, other_braces_stay_and_doubled_ones_escape) {
  const Texts kept{"{print $1}", "{a,b}", "{0}", "{1,2}", "{ }",
                   "{{x}}",      "{1#}",  "{",   "}{",    "${x}"};
  Texts expected = kept;
  expected.emplace_back("item");
  EXPECT_EQ(first_command({.command = kept}, {source({"item"})}), expected);
  EXPECT_EQ(first_command({.command = {"{{}}", "A{{2}}", R"({"k":{}})"}}, {source({"{1}"})}),
            (Texts{"{}", "A{2}", R"({"k":{1}})"}));
  EXPECT_EQ(first_command({.command = {"{}", "{{2}}", "{9}"}, .literal = true}, {source({"a"})}),
            (Texts{"{}", "{{2}}", "{9}", "a"}));
}

TEST(Placeholders, without_one_items_are_appended_but_not_an_arrays_numbers) {
  const Source array{.items = *ItemList::of_array("5"), .array = true};
  EXPECT_EQ(
      first_command({.command = {"make", "-j{@cores}"}}, {array, source({"a"}), source({""})}),
      (Texts{"make", "-j1", "a", ""}));
  EXPECT_EQ(first_command({.command = {"echo", "{#}"}}, {source({"a"})}), (Texts{"echo", "1"}));
}

TEST(Placeholders, a_number_past_the_sources_is_refused_with_its_escape) {
  EXPECT_TRUE(refused_with(make_plan({.command = {"grep", "A{2}", "{1}"}}, {source({"f"})}),
                           "write {{2}}"));
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .time = "{3}"}, {source({"f"})}), "{3}"));
}

TEST(Sizes, may_come_from_the_items) {
  const RecipeText text{.command = {"x", "{1}"}, .cores = "{1}", .memory = "{2}G", .time = "{#}m"};
  const Plan plan = *make_plan(text, {source({"0.5", "all"}), source({"1", "2"}, true)});
  EXPECT_EQ(plan.peek(0).request.size, Resource::of(1024, 500));
  EXPECT_EQ(plan.peek(1).request.size, Resource::of(2048, 8000));
  EXPECT_EQ(plan.peek(1).time_limit, 2min);
  EXPECT_EQ(plan.longest_time_limit(), 2min);
}

TEST(Sizes, that_are_malformed_or_too_large_are_refused_before_anything_runs) {
  EXPECT_TRUE(refused_with(Recipe::parse({.memory = "4"}), "-m: the size '4' has no unit"));
  EXPECT_TRUE(refused_with(Recipe::parse({.cores = "many"}), "-c: "));
  EXPECT_TRUE(refused_with(Recipe::parse({.time = "1:30"}), "-t: "));
  EXPECT_TRUE(refused_with(Recipe::parse({.memory = "{@cores}G"}), "depends on the grant"));
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .cores = "9"}, {}), "only 8 cores"));
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .memory = "{}"}, {source({"1G", "lots"})}),
                           "task 2 (lots): -m"));
}

TEST(Sizes, count_gpus_in_devices_and_named_resources_in_units_or_mb) {
  const auto plan = [](const std::string& gpus, const Texts& resources,
                       const Machine& machine = kGpuMachine) {
    return make_plan({.command = {"x"}, .gpus = gpus, .resources = resources}, {}, machine);
  };
  EXPECT_EQ(plan("0.5", {"scratch=7", "scratch=2G"})->peek(0).request.size,
            (Resource{{0, kMilli, 500, 2048}}));
  EXPECT_TRUE(plan("0", {}, kMachine));
  EXPECT_TRUE(refused_with(plan("1", {}, kMachine), "declare how many in bobbin.toml"));
  EXPECT_TRUE(refused_with(plan("1.5", {}), "1.5 GPUs; ask for whole devices"));
  EXPECT_TRUE(refused_with(plan("3", {}), "3 GPUs, but this machine can grant only 2 GPUs"));
  EXPECT_TRUE(refused_with(plan("a100", {}), "--gpus: 'a100'"));
  EXPECT_TRUE(refused_with(plan("1", {"scrach=1"}), "did you mean scratch?"));
  EXPECT_TRUE(refused_with(plan("1", {"scratch=0.5"}), "--resource scratch: '0.5'"));
  EXPECT_TRUE(refused_with(plan("1", {"scratch"}), "NAME=N"));
  EXPECT_TRUE(refused_with(plan("1", {"gpu=1"}), "use --gpus"));
}

TEST(Sizes, leave_auto_memory_to_the_am) {
  const Task task = make_plan({.command = {"x"}, .memory = "auto"}, {})->peek(0);
  EXPECT_TRUE(task.auto_memory);
  EXPECT_EQ(task.request.size.memory_mb(), 0);
  EXPECT_TRUE(refused_with(Recipe::parse({.command = {"x", "{@memory_mb}"}, .memory = "auto"}),
                           "BOBBIN_MEMORY_MB"));
}

TEST(WorkOrder, that_was_stored_without_the_later_fields_is_read) {
  const WorkOrder order{.recipe = {.command = {"x"}}, .retries = 2};
  std::string bytes = wire::encode(order);
  bytes.resize(bytes.size() - wire::size_of(order.gang) - wire::size_of(order.recipe.gpus) -
               wire::size_of(order.recipe.resources) - 2 * wire::size_of(order.recipe.out) - 1);
  EXPECT_EQ(wire::encode(wire::decode_stored<WorkOrder>(bytes).value_or(WorkOrder())),
            wire::encode(order));
}

TEST(Lines, that_end_in_nul_keep_every_other_byte) {
  for (const std::string& saved :
       {"a\nb\0 \0c\r\0d\0"s, "a\nb\0\0 \0c\r\0d"s, "a\nb\0 \0c\r\0d\0\r\n"s}) {
    for (const std::size_t block : {1, 1000}) {
      EXPECT_EQ(*split(saved, block, false, true), (Texts{"a\nb", " ", "c\r", "d"}));
    }
  }
  EXPECT_TRUE(refused_with(split("a\nb\n", 1000, false, true), "leave out -0"));
}

using Columns = std::vector<Texts>;

Result<Columns> sheet(const std::string& text, const Texts& wanted = {"sample"}) {
  return BOBBIN_TRY(parse_sheet(text, "s.csv", wanted)).columns;
}

std::vector<Source> table(const std::string& text, const std::vector<Source>& after = {}) {
  std::vector<Source> sources;
  const Columns columns = *sheet(text);
  for (const Texts& column : columns) {
    sources.push_back(source({column.begin() + 1, column.end()}, !sources.empty()));
    sources.back().column = column.front();
  }
  sources.insert(sources.end(), after.begin(), after.end());
  return sources;
}

TEST(Sheets, as_spreadsheets_save_them_equal_a_clean_one) {
  const Columns clean{{"sample", "x", "y\nz"}, {"dose", "1,5", ""}, {"note", "5\" é", ""}};
  for (const char* saved : {
           "sample,dose,note\nx,\"1,5\",\"5\"\" é\"\n\"y\nz\",,\n",
           "sample;dose;note\r\nx;1,5;5\" é\r\n\"y\r\nz\";;",
           "\xEF\xBB\xBF\"sample\"\tdose\tnote\rx\t1,5\t5\" é\r\"y\rz\"\t\t\r",
           "sep=|\nsample|dose|note\nx|1,5|5\" é\n\"y\nz\"||\n",
           "\n;;;;\n sample ; dose\xC2\xA0;note;;\n\nx ; 1,5; 5\" é;;\n;;;;\n\"y\nz\";;;;\n\n",
           "Doses, by sample;;\nMarch\n\nsample;dose;note\nx;1,5;5\" é\n\"y\nz\";;\n",
           "Sample\nsample;dose;note\nx;1,5;5\" é\nsample;dose;note\n\"y\nz\";;\n",
           ";sample;dose;note\n0;x;1,5;5\" é\n1;\"y\nz\";;\n",
       }) {
    for (const Texts& wanted : {Texts{"SAMPLE"}, Texts{"dose", "note", "print"}}) {
      const auto read = sheet(saved, wanted);
      ASSERT_TRUE(read) << saved << read.error().text();
      EXPECT_EQ(*read, clean) << saved;
    }
  }
  EXPECT_EQ(*sheet("My list\nsample\na;b\n"), (Columns{{"sample", "a;b"}}));
  const Sheet unasked = *parse_sheet("My list\na;b\n1,5;2\n", "s.csv", {});
  EXPECT_EQ(unasked.columns, (Columns{{"a", "1,5"}, {"b", "2"}}));
  EXPECT_NE(unasked.warning.find("row 2 of s.csv is taken for its header"), std::string::npos);
}

TEST(Sheets, lose_no_row_to_the_search_for_the_header_without_saying_so) {
  EXPECT_EQ(*sheet("id,group\na,tumor\nb,normal\n", {"normal"}),
            (Columns{{"id", "a", "b"}, {"group", "tumor", "normal"}}));
  const Texts wanted{"sample"};
  const Sheet titled = *parse_sheet("Run 5, lane 2, Ann\nsample,n\na,1\nSample,N\n", "s", wanted);
  EXPECT_EQ(titled.columns, (Columns{{"sample", "a"}, {"n", "1"}}));
  EXPECT_TRUE(titled.warning.starts_with("row 2 of s"));
  EXPECT_TRUE(parse_sheet("a,1\nb,2\n", "s", {})->warning.starts_with("row 1 of s"));
  EXPECT_EQ(parse_sheet("Title\nsample,n\na,1\n", "s", wanted)->warning, "");
  EXPECT_TRUE(refused_with(make_plan({.command = {"x", "{a}"}}, table("a|b\n1|2\n")), "sep=|"));
}

TEST(OutputFiles, spare_the_input_and_belong_to_the_tasks_identity) {
  const auto plan = [](const std::string& pattern) {
    return make_plan({.command = {"cat"}, .out = pattern}, {source({"a.txt"})});
  };
  EXPECT_TRUE(refused_with(plan("{.}.txt"), "would overwrite a.txt"));
  EXPECT_TRUE(refused_with(plan("~/{}"), "~/'{}'"));
  EXPECT_NE(plan("l/{}")->peek(0).identity, plan("m/{}")->peek(0).identity);
}

TEST(Sheets, that_are_ambiguous_or_no_text_are_refused_with_the_cause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sample,a, Sample\n1,2,3\n", "columns 1 and 3 in row 1 of s.csv are both named 'Sample'"},
      {"sample,a\n\"1\n\",2\n\n3\n", "row 4 of s.csv has 1 cell, but the header in row 1 has 2"},
      {"sample,a\nx,1,5\n", "row 2 of s.csv has 3 cells"},
      {"sample\nx,1\n", "put quotes around a cell that holds a comma"},
      {"a,b;c\n1,2;3\n", "at each comma or at each semicolon; say which in a first line"},
      {"sample,a\n1,\"2\n3,4\n", "row 2 of s.csv has a quote that is never closed"},
      {"sample,a\n1,\"2\"x\n", "row 2 of s.csv has text after the quote"},
      {"sample\na\ncaf\xE9\n", "line 3 of s.csv is not UTF-8"},
      {"\xFF\xFEs\0a\0"s, "UTF-16"},
      {"s\0a\0"s, "NUL"},
      {"sample,a\nx,1\nA,sample\n2,y\n", "row 3 of s.csv repeats the header in another order"},
      {"PK\x03\x04", "xlsx"},
      {"\n,,\n", "is empty"}};
  for (const auto& [text, part] : cases) EXPECT_TRUE(refused_with(sheet(text), part)) << part;
}

TEST(Tables, give_their_columns_by_name_and_multiply_with_other_sources) {
  const std::string text = "Sample ID,reads,No.\na,raw/x.fq,7\nb,,8\n";
  const RecipeText named{
      .command = {"{sample_id}", "{READS/.}", "{reads//}", "{No.}", "{}", "{1}"}};
  const Plan plan = *make_plan(named, table(text, {source({"p", "q"})}));
  EXPECT_EQ(plan.known(), 4);
  EXPECT_EQ(plan.peek(1).arguments, (Texts{"a", "x", "raw", "7", "q", "q"}));
  EXPECT_EQ(plan.peek(2).arguments, (Texts{"b", "", "", "8", "p", "p"}));
  ASSERT_EQ(plan.recipe().warnings().size(), 1);
  EXPECT_TRUE(plan.recipe().warnings()[0].starts_with("{reads} is empty in data row 2"));
  EXPECT_EQ(first_command({.command = {"{3}", "{}"}}, table(text)),
            (Texts{"7", "a", "raw/x.fq", "7"}));
  EXPECT_EQ(first_command({.command = {"x"}, .cores = "{No.}"}, table(text)),
            (Texts{"x", "a", "raw/x.fq"}));
}

TEST(Tables, refuse_a_near_miss_and_leave_other_braces) {
  const std::string text = "sample,mem\na,1G\n";
  EXPECT_TRUE(refused_with(make_plan({.command = {"echo", "{smaple/}"}}, table(text)),
                           "did you mean {sample}?"));
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .time = "{limit}"}, table(text)),
                           "its columns are {sample} {mem}"));
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .memory = "{mem}"}, {}), "--table"));
  const Plan plan = *make_plan(
      {.command = {"{print $1}", "${sample}", "{{sample}}", "{{smaple}}", "{reads}", "{sample}"}},
      table(text));
  EXPECT_EQ(plan.peek(0).arguments,
            (Texts{"{print $1}", "${sample}", "{sample}", "{smaple}", "{reads}", "a"}));
  ASSERT_EQ(plan.recipe().warnings().size(), 1);
  EXPECT_TRUE(plan.recipe().warnings()[0].starts_with("{reads} is no column"));
}

TEST(Tables, size_each_row_and_an_empty_cell_is_the_default) {
  const RecipeText text{.command = {"x", "{sample}"},
                        .cores = "{c}",
                        .memory = "{m}G",
                        .time = "{t}",
                        .gpus = "{g}",
                        .resources = {"scratch={s}"}};
  const Plan plan =
      *make_plan(text, table("sample,c,m,t,g,s\na,2,1,5m,2,1G\nb,,,,,\n"), kGpuMachine);
  EXPECT_EQ(plan.peek(0).request.size, (Resource{{1024, 2000, 2000, 1024}}));
  EXPECT_EQ(plan.peek(0).time_limit, 5min);
  EXPECT_EQ(plan.peek(1).request, Request());
  EXPECT_EQ(plan.peek(1).time_limit, 0s);
}

TEST(Tables, know_a_row_again_when_it_has_moved_or_has_another_size) {
  const RecipeText text{.command = {"x", "{sample}", "{n}", "{@memory_mb}"}, .memory = "{mem}"};
  const Plan before = *make_plan(text, table("sample,n,mem\na,1,1G\nb,1,1G\n"));
  const Plan after = *make_plan(text, table("mem,note,N,sample\n1G,,2,b\n2G,again,1,a\n"));
  EXPECT_EQ(before.peek(0).item, "a 1");
  EXPECT_EQ(before.peek(0).identity, after.peek(1).identity);
  EXPECT_NE(before.peek(1).identity, after.peek(0).identity);
}

TEST(OutputFiles, stay_within_the_folder_of_their_pattern) {
  const auto plan = [](const std::string& pattern, const std::string& item) {
    return make_plan({.command = {"x"}, .out = pattern}, {source({item})});
  };
  EXPECT_EQ(plan("logs/{}.log", "raw/a..b")->peek(0).out_path, "logs/raw/a..b.log");
  EXPECT_EQ(plan("../logs/{/}.log", "/data/a")->peek(0).out_path, "../logs/a.log");
  for (const char* item : {"/data/a.txt", "../x", "a/../../x"}) {
    EXPECT_TRUE(refused_with(plan("logs/{}.log", item), "within logs/; take an item's file name"));
    EXPECT_TRUE(refused_with(plan("{}.out", item), "within the working folder"));
  }
  EXPECT_TRUE(refused_with(plan("logs/.{}/out", "."), "within logs/"));
  EXPECT_TRUE(refused_with(plan("{}/out", ""), "within the working folder"));
  EXPECT_TRUE(refused_with(plan("logs/", "a"), "names no file"));
  EXPECT_TRUE(refused_with(plan("{@cores}", "a"), "the grant"));
  EXPECT_TRUE(refused_with(plan("{@job}.out", "a"), "{@job} is no placeholder"));
}

TEST(OutputFiles, are_shared_only_for_appending) {
  const std::vector<Source> items{source({"a/x", "./b/y", "b//y"})};
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .out = "{}.o"}, items),
                           "tasks 2 and 3 would both write to b//y"));
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .out = "{#}", .err = "1"}, items),
                           "tasks 1 and 2"));
  EXPECT_TRUE(make_plan({.command = {"x"}, .out = "all", .append = true}, items));
  EXPECT_TRUE(make_plan({.command = {"x"}, .out = "{#}", .err = "{#}"}, items));
  EXPECT_TRUE(make_plan({.command = {"x"}, .out = "/dev/null"}, items));

  std::vector<Source> stream(1);
  stream[0].items.add("a/x");
  EXPECT_TRUE(refused_with(make_plan({.command = {"x"}, .out = "all"}, stream), "tasks 1 and 2"));
  Plan plan = *make_plan({.command = {"x"}, .out = "{/}"}, stream);
  plan.items().first_list().add("b/x");
  EXPECT_FALSE(plan.next().value_or(Task()).fault);
  EXPECT_TRUE(plan.next().value_or(Task()).fault);
}

TEST(Sizes, stay_under_the_ceiling_of_the_queue_and_label) {
  const Resource half = Resource::of(4096, 4 * kMilli);
  const auto capped = [](std::int64_t memory_mb, std::int64_t millicores) {
    return Ceiling{.nodes = kMachine.capacity,
                   .maximums = {{"root.a", "its-setting", Resource::of(memory_mb, millicores)}}};
  };
  struct Case {
    Ceiling ceiling;
    std::string cores;
    std::optional<std::string> memory;
    std::string outcome;  // the cores and {@memory_mb}, or a part of the refusal
  };
  const std::vector<Case> cases{
      {capped(8192, 2500), "all", {}, "2 cores 2048"},
      {capped(8192, 500), "all", {}, "0.5 cores 512"},
      {capped(3072, 8000), "all", {}, "3 cores 3072"},
      {capped(3071, 8000), "all", {}, "2 cores 2048"},
      {capped(3072, 8000), "all", "1G", "8 cores 1024"},
      {capped(0, 0), "all", {}, "root.a may hold only 0 cores"},
      {capped(8192, 2000),
       "3",
       {},
       "only 2 cores; ask for less, use another queue, or raise its-setting"},
      {capped(3072, 8000), "4", {}, "4 cores with no memory limit counts as 4096M of memory"},
      {capped(3072, 8000), "1", "4G", "asks for 4096M of memory, but the queue root.a"},
      {{"big", Resource::of(6000, 2000)}, "all", {}, "2 cores 6000"},
      {{"big", half}, "5", {}, "the nodes labelled 'big' have only 4 cores"},
      {{"", half}, "1", "5G", "the nodes without a label have only 4096M of memory"},
      {{.borrowed = {half, Resource::of(1024, 1000)}}, "all", {}, "4 cores 4096"},
  };
  for (const Case& each : cases) {
    Recipe recipe =
        *Recipe::parse({.command = {"{@memory_mb}"}, .cores = each.cores, .memory = each.memory});
    ASSERT_TRUE(recipe.bind({}));
    const Task task =
        recipe.make({}, 1, Machine{.capacity = kMachine.capacity, .ceiling = each.ceiling});
    if (task.fault) {
      EXPECT_NE(task.fault->text().find(each.outcome), std::string::npos) << task.fault->text();
    } else {
      EXPECT_EQ(format_cores(task.request.size.millicores()) + " " + task.arguments[0],
                each.outcome);
    }
  }
}

TEST(Sizes, more_jobs_than_cores_share_the_idle_ones) {
  const auto share = [](std::uint32_t jobs, std::optional<std::uint64_t> tasks, std::int64_t idle) {
    return default_request(jobs, tasks, kMachine.capacity, idle);
  };
  const auto elastic = [](std::int64_t millicores) {
    return Request{Resource::of(0, millicores), true};
  };
  EXPECT_EQ(share(0, 100, 8000), Request{});
  EXPECT_EQ(share(8, 100, 1000), Request{});
  EXPECT_EQ(share(32, std::nullopt, 8000), elastic(250));
  EXPECT_EQ(share(32, 10, 5000), elastic(500));
  EXPECT_EQ(share(32, 4, 8000), Request{});
  EXPECT_EQ(share(10, 100, 0), elastic(100));
  EXPECT_EQ(share(100'000, std::nullopt, 8000), elastic(1));
}

}  // namespace
}  // namespace bobbin::batch
