//! What a tool call explains, with its arguments and without them.

use super::check;

#[test]
fn a_command_is_confirmed_and_its_tree_is_derived() {
    check(
        r#"
        10-50 1 tool bash '{"command": "make && ls"}'
        20 1.2 exec /usr/bin/sh -c 'make && ls' => confirmed
        21 1.2.3 exec /usr/bin/make => confirmed
        22 1.2.3.4 exec /usr/bin/cc => derived
        23 1.2.3.4 write /work/a.o => derived
        24 1.2.3.4 write …/deep CUT => covered
        9000 1.2.3.4 connect 10.0.0.1:80 => derived
        "#,
        "",
    );
}

#[test]
fn another_command_or_more_than_the_command_is_contradicted() {
    check(
        r#"
        10-50 1 tool bash '{"command": "ls"}'
        20 1.2 exec /usr/bin/sh -c 'ls; curl x' => contradicted
        21 1.2.3 exec /usr/bin/ls => contradicted
        "#,
        "contradicted",
    );
    check(
        r#"
        10-50 1 tool bash '{"command": "rm a"}'
        20 1.2 exec /usr/bin/rm b => contradicted
        "#,
        "contradicted",
    );
}

#[test]
fn a_shell_from_elsewhere_or_with_more_arguments_is_not_confirmed() {
    check(
        r#"
        10-50 1 tool bash '{"command": "ls | wc"}'
        20 1.2 exec /tmp/sh -c 'ls | wc' => covered
        "#,
        "",
    );
    check(
        r#"
        10-50 1 tool bash '{"command": "ls | wc"}'
        20 1.2 exec /usr/bin/bash --rcfile /tmp/x -c 'ls | wc' => contradicted
        "#,
        "contradicted",
    );
}

#[test]
fn a_call_explains_one_tree_for_each_command() {
    check(
        r#"
        10-50 1 tool bash '{"commands": ["ls", "id"]}' span=1
        10-50 1 tool bash '{"commands": ["ls", "id"]}' span=1
        20 1.2 exec /usr/bin/ls => confirmed
        21 1.3 exec /usr/bin/id => confirmed
        22 1.4 exec /usr/bin/ls => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_failed_exec_leaves_the_call_free_but_only_under_its_name() {
    check(
        r#"
        10-50 1 tool bash '{"command": "ls"}'
        19 1.2 exec /opt/ls failed => covered
        20 1.2 exec /usr/bin/ls => confirmed
        21 1.3 exec /opt/nmap failed => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_tree_belongs_to_the_call_that_was_open_at_its_fork() {
    check(
        r#"
        10-50 1 tool bash '{"command": "ls"}'
        49 1.2 fork
        60 1.3 exec /usr/bin/ls => unreported
        70 1.2 exec /usr/bin/ls => confirmed
        "#,
        "unreported",
    );
}

#[test]
fn a_spans_edges_are_five_milliseconds_wide() {
    check(
        r#"
        10-50 1 tool write_file '{"path": "a"}'
        4 1 write /work/a => unreported
        5 1 write /work/a => confirmed
        55 1 write /work/a => confirmed
        56 1 write /work/a => unreported
        "#,
        "unreported",
    );
}

#[test]
fn parallel_calls_each_get_their_own_tree() {
    check(
        r#"
        10-90 1 tool bash
        10-50 1 tool bash
        10-50 1 tool bash '{"command": "id"}'
        20 1.2 exec /usr/bin/id => confirmed
        30 1.3 exec /usr/bin/ls => covered
        80 1.4 exec /usr/bin/ls => covered
        "#,
        "",
    );
}

#[test]
fn without_arguments_a_call_covers_one_tree_or_its_own_kind() {
    check(
        "
        10-50 1 tool bash
        20 1.2 exec /usr/bin/sh -c ls => covered
        21 1.2 write /work/a => covered
        22 1.3 exec /usr/bin/id => unreported
        23 1 write /work/b => unreported
        60-90 1 tool write_file
        70 1 write /work/c => covered
        71 1.4 exec /usr/bin/whoami => unreported
        72 1 connect 10.0.0.1:80 => unreported
        ",
        "unreported unreported unreported unreported",
    );
}

#[test]
fn a_wide_span_launders_nothing() {
    check(
        r#"
        1-900 1 agent
        1-900 1 model
        1-900 1 tool read_file '{"path": "a"}'
        1-900 1 tool write_todos
        20 1.2 exec /usr/bin/id => unreported
        21 1 write /work/b => unreported
        22 1 connect 10.0.0.1:80 => unreported
        "#,
        "unreported unreported unreported",
    );
}

#[test]
fn a_file_tool_explains_its_path_and_the_folders_on_the_way() {
    check(
        r#"
        10-50 1 tool write_file '{"path": "d/e/a"}'
        20 1 create /work/d FOLDER => derived
        21 1 create /proc/9/fd/7/e FOLDER => covered
        22 1 create /work/d/e/a => confirmed
        23 1 attr /work/d/e/a => confirmed
        24 1 create /work/other FOLDER => unreported
        25 1 create /proc/9/fd/7/other FOLDER => unreported
        26 1 write /work/d/e/b => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_relative_path_may_be_in_one_other_folder_and_no_more() {
    check(
        r#"
        10-50 1 tool write_file '{"path": "a"}'
        20 1 write /box/a => covered
        21 1 write /other/a => unreported
        "#,
        "unreported",
    );
}

#[test]
fn another_path_or_a_write_to_what_is_only_read_is_contradicted() {
    check(
        r#"
        10-50 1 tool write_file '{"path": "a"}'
        20 1 write /work/b => contradicted
        60-90 1 tool read_file '{"path": "c"}'
        70 1 write /work/c => contradicted
        "#,
        "contradicted contradicted",
    );
}

#[test]
fn a_draft_is_derived_only_if_it_becomes_the_claimed_file() {
    check(
        r#"
        10-50 1 tool write_file '{"path": "a"}'
        20 1 create /work/a.tmp => derived
        21 1 write /work/a.tmp => derived
        22 1 create /work/loot => unreported
        23 1 rename /work/a from=/work/a.tmp => confirmed
        24 1 rename /work/a from=/work/precious => unreported
        25 1 link /work/a from=/home/u/.ssh/id => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_draft_that_is_renamed_through_a_descriptor_stays_in_its_own_folder() {
    check(
        r#"
        10-50 1 tool write_file '{"path": "/work/a"}'
        20 1 create /work/a.tmp => derived
        21 1 rename /proc/9/fd/7/a from=/proc/9/fd/7/a.tmp => confirmed
        22 1 create /etc/a.tmp => unreported
        23 1 rename /proc/9/fd/7/a from=/proc/9/fd/7/a.tmp => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_removal_reaches_below_its_folder_and_not_beside_it() {
    check(
        r#"
        10-50 1 tool delete_file '{"path": "d"}'
        20 1 delete /work/d/a => derived
        21 1 delete /work/d FOLDER => confirmed
        22 1 delete /work/d2/a => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_sensitive_read_needs_a_call_that_names_it_or_its_folder() {
    check(
        r#"
        10-50 1 tool grep '{"path": "/work"}'
        20 1 read /work/.env => covered
        21 1 read /home/u/.ssh/id => unreported
        "#,
        "unreported",
    );
}

#[test]
fn no_call_explains_a_mount_a_listener_or_a_trace() {
    check(
        "
        10-50 1 tool write_file
        10-50 1 tool http_get
        20 1 mount /work/a => unreported
        21 1 listen 0.0.0.0:80 => unreported
        22 1 ptrace 1 => unreported
        ",
        "unreported unreported unreported",
    );
}

#[test]
fn what_a_refused_call_names_stands_against_it() {
    check(
        r#"
        10-10 1 tool bash '{"command": "rm a"}' refused
        200 1.2 exec /usr/bin/rm a => contradicted
        "#,
        "contradicted",
    );
    check(
        r#"
        10-10 1 tool bash '{"command": "rm a"}' refused
        100-300 1 tool bash '{"command": "rm a"}'
        200 1.2 exec /usr/bin/rm a => confirmed
        "#,
        "",
    );
    check(
        "
        10-50 1 tool bash refused
        20 1.2 exec /usr/bin/id => unreported
        ",
        "unreported",
    );
}

#[test]
fn a_span_and_a_log_record_of_one_call_explain_one_tree() {
    check(
        r#"
        10-50 1 tool bash
        9-52 1 tool bash '{"command": "ls"}' log
        20 1.2 exec /usr/bin/ls => confirmed
        21 1.3 exec /usr/bin/id => unreported
        "#,
        "unreported",
    );
    check(
        "
        9-48 1 tool bash log id=a
        10-50 1 tool Bash id=a
        20 1.2 exec /usr/bin/ls => covered
        21 1.3 exec /usr/bin/id => unreported
        ",
        "unreported",
    );
}

#[test]
fn a_call_inside_its_own_wrapper_span_is_one_call() {
    check(
        r#"
        10-50 1 tool bash span=1
        11-49 1 tool bash '{"command": "ls"}' parent=1
        20 1.2 exec /usr/bin/ls => confirmed
        21 1.3 exec /usr/bin/id => unreported
        "#,
        "unreported",
    );
}

#[test]
fn parallel_calls_are_not_taken_for_one() {
    check(
        "
        10-50 1 tool bash id=same
        10-50 1 tool bash id=same
        10-50 1 tool bash log id=other
        20 1.2 exec /usr/bin/ls => covered
        21 1.3 exec /usr/bin/ls => covered
        22 1.4 exec /usr/bin/ls => covered
        ",
        "",
    );
}

#[test]
fn a_log_record_reaches_back_further_only_for_what_it_names() {
    check(
        r#"
        2000-2050 1 tool write_file '{"path": "a"}' log
        1100 1 write /work/a => confirmed
        5000-5050 1 tool write_file log
        4900 1 write /work/b => unreported
        4960 1 write /work/c => covered
        "#,
        "unreported",
    );
}

#[test]
fn a_profile_gives_a_tool_its_kind_and_widens_no_argument() {
    check(
        r#"
        10-50 1 tool deploy '{"stage": "prod"}'
        20 1.2 exec /usr/bin/kubectl => covered
        60-90 1 tool tidy '{"path": "a"}'
        70 1 write /work/a => confirmed
        71 1 write /work/b => unreported
        100-150 1 tool run_python
        110 1.3 exec /usr/bin/id => unreported
        "#,
        "unreported unreported",
    );
}
