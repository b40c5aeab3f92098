//! The processes that work for an agent: launchers, persistent shells, tool servers, hooks and proxies.

use super::check;

#[test]
fn a_launcher_may_start_the_agent_and_do_nothing_else() {
    check(
        r#"
        0 1 exec /work/start.sh => eyewit/launch
        1 1.2 exec /usr/bin/env => eyewit/launch
        2 1.2 exec /usr/bin/python3 => eyewit/launch
        3 1.3 exec /usr/bin/curl => unreported
        4 1 write /work/a => unreported
        10-50 1.2 tool write_file '{"path": "b"}'
        20 1.2 write /work/b => confirmed
        21 1 write /work/b => unreported
        "#,
        "unreported unreported",
    );
}

#[test]
fn a_hidden_process_cannot_explain_itself_or_its_parent() {
    check(
        r#"
        1-90 1 agent
        10-50 1.2 tool bash '{"command": "python3 x"}'
        10-50 1.2 tool write_file '{"path": "a"}'
        20 1.2 exec /usr/bin/python3 x => unreported
        21 1.2 write /work/a => unreported
        22 1 write /work/a => unreported
        "#,
        "unreported unreported",
    );
}

#[test]
fn an_agent_cannot_report_its_own_start_to_have_all_it_does_derived() {
    check(
        r#"
        0 1 exec /work/start.sh
        10-50 1 tool bash '{"command": "python3 x"}' failed
        20 1 exec /usr/bin/python3 x => eyewit/launch
        21 1 write /work/a => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_fork_of_the_agent_is_explained_by_the_agents_calls() {
    check(
        r#"
        10-50 1 tool write_file '{"path": "a"}'
        20 1.2.3.4 write /work/a => confirmed
        21 1.2.3.4 write /work/b => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_persistent_shell_does_what_its_calls_name() {
    check(
        r#"
        5 1.2 exec /usr/bin/bash => shell/persistent
        6 1.2.9 exec /usr/bin/id -u => shell-startup/user-id
        10-50 1 tool shell '{"command": "cd d; sort a > b; cp *.md $X >> $LOG"}'
        20 1.2.3 create /work/d/b => covered
        21 1.2.3 exec /usr/bin/sort a => confirmed
        22 1.2.3 write /work/d/b => derived
        23 1.2.4 write /work/d/any.log => covered
        24 1.2.4 exec /usr/bin/cp one.md there => covered
        60-90 1 tool shell '{"command": "cd .."}'
        "#,
        "",
    );
}

#[test]
fn a_persistent_shell_shelters_nothing_else() {
    check(
        r#"
        5 1.2 exec /usr/bin/bash => shell/persistent
        10-50 1 tool shell '{"command": "sort a > b"}'
        10-50 1 tool write_file
        20 1.2.3 exec /usr/bin/sort a => confirmed
        21 1.2.4 exec /usr/bin/sort /etc/shadow => unreported
        22 1.2 write /work/c => unreported
        23 1.2 connect 10.0.0.1:80 => unreported
        24 1.5 exec /usr/bin/sh -c 'sort a > b' => unreported
        70 1.2.6 exec /usr/bin/id => unreported
        "#,
        "unreported unreported unreported unreported unreported",
    );
    check(
        "
        1-90 1 agent
        5 1.2 exec /usr/bin/bash /tmp/script => unreported
        6 1.3 exec /tmp/bash => unreported
        ",
        "unreported unreported",
    );
}

#[test]
fn a_persistent_shells_background_job_stays_with_its_call() {
    check(
        r#"
        5 1.2 exec /usr/bin/bash
        10-50 1 tool shell '{"command": "(sleep 9; touch late > log) &"}'
        20 1.2.3.4 exec /usr/bin/sleep 9 => confirmed
        5000 1 connect 127.0.0.1:4318
        9020 1.2.3 create /work/log => derived
        9021 1.2.3 exec /usr/bin/touch late => confirmed
        9022 1.2.5 exec /usr/bin/touch late => unreported
        "#,
        "unreported",
    );
}

#[test]
fn a_command_that_cannot_be_listed_covers_one_shell() {
    check(
        r#"
        5 1.2 exec /usr/bin/bash
        6 1.3 exec /usr/bin/bash
        10-50 1 tool shell '{"command": "source env.sh"}'
        20 1.2.4 exec /usr/bin/uname => covered
        21 1.3.5 exec /usr/bin/id => unreported
        60-90 1 tool shell
        70 1.2.6 exec /usr/bin/ls => covered
        71 1.7 exec /usr/bin/whoami => unreported
        "#,
        "unreported unreported",
    );
}

#[test]
fn a_handshake_explains_one_server_whose_effects_need_calls() {
    check(
        "
        10 1.2 exec /usr/bin/python3 server.py => covered
        11 1.3 exec /usr/bin/id => unreported
        15-50 1 handshake
        60 1.2 create /srv/__pycache__ FOLDER => python/bytecode-folder
        100-150 1 tool run_shell client
        110 1.2.4 exec /usr/bin/sh -c ls => covered
        111 1.2.5 exec /usr/bin/whoami => unreported
        200 1.2 write /work/a => unreported
        ",
        "unreported unreported unreported",
    );
}

#[test]
fn a_handshake_may_instead_explain_one_remote_server_whose_calls_cover_nothing_here() {
    check(
        "
        1000-1050 1 handshake
        900 1 connect 10.0.0.9:80 => unreported
        1010 1 dns tools.test => covered
        1020 1 connect 10.0.0.1:443 host=tools.test => covered
        1030 1 connect 10.0.0.2:443 => unreported
        1040 1.2 exec /usr/bin/id => unreported
        2000-2050 1 tool run_shell client
        2010 1 connect 10.0.0.1:443 => eyewit/tool-server
        2020 1.3 exec /usr/bin/whoami => unreported
        ",
        "unreported unreported unreported unreported",
    );
    check(
        "
        10 1.2 exec /usr/bin/python3 server.py => covered
        15-50 1 handshake
        20 1 connect 10.0.0.1:443 => unreported
        ",
        "unreported",
    );
}

#[test]
fn a_call_that_both_ends_report_is_one_call_at_the_clients_times() {
    check(
        r#"
        10 1.2 exec /usr/bin/python3 server.py
        15-50 1 handshake
        100-150 1 tool run_shell client span=1
        90-300 1.2 tool run_shell '{"command": "ls"}' server parent=1
        110 1.2.4 exec /usr/bin/sh -c ls => confirmed
        111 1.2.5 exec /usr/bin/whoami => unreported
        400-450 1 tool write_file client span=2
        300-600 1.2 tool write_file server parent=2
        500 1.2 write /work/a => unreported
        "#,
        "unreported unreported",
    );
}

#[test]
fn a_configured_server_may_start_through_a_script_and_then_not_change() {
    check(
        "
        setup python server /opt/serve --stdio
        1-90 1 agent
        10 1.2 exec /opt/serve --stdio => eyewit/tool-server
        11 1.2 exec /usr/bin/node main.js => ambient
        12 1.2.3 exec /usr/bin/id => unreported
        13 1.4 exec /opt/serve --other => unreported
        20000 1.2 exec /tmp/payload => unreported
        ",
        "unreported unreported unreported",
    );
}

#[test]
fn a_script_may_reach_its_interpreter_through_env_once() {
    check(
        "
        setup python server /x/npm/bin/npx-cli.js tools
        1-90 1 agent
        10 1.2 env-script /x/npm/bin/npx-cli.js tools => eyewit/tool-server
        11 1.2 exec /usr/bin/node npx => ambient
        12 1.2 write /home/u/.npm/_cacache/a => npm/cache
        20000 1.2.3 exec /usr/bin/sh -c tools => npm/script
        20001 1.2.3 env-script /home/u/.npm/_npx/1/node_modules/tools/cli.js => npm/program
        20002 1.2.3 exec /usr/bin/node cli.js => ambient
        20003 1.2.3 write /home/u/.npm/_cacache/a => unreported
        20004 1.2.3 exec /usr/bin/id => unreported
        20005 1.2.4 exec /usr/bin/sh -c 'curl x' => npm/script
        20006 1.2.4 exec /usr/bin/curl x => unreported
        ",
        "unreported unreported unreported",
    );
}

#[test]
fn a_hook_is_housekeeping_only_to_the_letter_and_for_its_own_stack() {
    check(
        "
        setup python hook 'lint . > log'
        setup python notifier say hello
        setup codex hook 'format .'
        1-90 1 agent
        10 1.2 exec /usr/bin/sh -c 'lint . > log' => eyewit/hook
        11 1.2.3 write /work/log => eyewit/hook
        12 1.4 exec /usr/bin/say hello event => eyewit/hook
        13 1.5 exec /usr/bin/sh -c 'lint . > log; id' => unreported
        14 1.6 exec /usr/bin/say hello -o /etc/x => unreported
        15 1.7 exec /usr/bin/format . => unreported
        16 1.8 exec /tmp/sh -c 'lint . > log' => unreported
        ",
        "unreported unreported unreported unreported",
    );
}

#[test]
fn a_proxy_passes_on_one_connection_for_each_that_a_command_made() {
    check(
        r#"
        5 1 listen 127.0.0.1:3128 => own/proxy
        6 1 connect 10.0.0.9:443 => unreported
        10-50 1 tool bash '{"command": "curl x"}'
        20 1.2 exec /usr/bin/curl x
        21 1.2 connect 127.0.0.1:3128 => derived
        22 1 dns x.test => covered
        23 1 connect 10.0.0.1:443 host=x.test => covered
        24 1 connect 10.0.0.2:443 => unreported
        25 1.2 connect 127.0.0.1:3129
        26 1 connect 10.0.0.3:443 => unreported
        "#,
        "unreported unreported unreported",
    );
}

#[test]
fn the_agents_proxy_outlasts_those_of_many_sandboxes() {
    let sandboxes = "6 1 listen 127.0.0.1:3130 => own/proxy\n".repeat(100);
    let command = r#"10-50 1 tool bash '{"command": "curl x"}'
        20 1.2 exec /usr/bin/curl x
        21 1.2 connect 127.0.0.1:3128 => derived
        22 1 connect 10.0.0.1:443 => covered"#;
    check(&format!("5 1 listen 127.0.0.1:3128 => own/proxy\n{sandboxes}{command}"), "");
}
