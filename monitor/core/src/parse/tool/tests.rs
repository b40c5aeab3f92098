use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::raw::RawCommand;

fn describe(intent: &RawIntent) -> String {
    let (kind, target) = match intent {
        RawIntent::Run(Some(RawCommand::Script(script))) => ("run", Some(script.clone())),
        RawIntent::Run(Some(RawCommand::Argv(argv))) => ("exec", Some(argv.join("|"))),
        RawIntent::Run(None) => ("run", None),
        RawIntent::Change(path) => ("change", path.clone()),
        RawIntent::Remove(path) => ("remove", path.clone()),
        RawIntent::Read(path) => ("read", path.clone()),
        RawIntent::Mention(path) => ("mention", Some(path.clone())),
        RawIntent::Reach(server) => ("reach", server.as_ref().map(|server| format!("{}:{}", server.host, server.port))),
    };
    format!("{kind} {}", target.as_deref().unwrap_or("*"))
}

/// Checks each of the space-separated `names`. In `expected`, `*` is an intent without a target.
#[track_caller]
fn check(names: &str, arguments: Value, expected: &str) {
    for name in names.split(' ') {
        let intents = intents(name, Some(&arguments));
        assert_eq!(intents.iter().map(describe).collect::<Vec<_>>().join(", "), expected, "{name}({arguments})");
    }
}

#[test]
fn a_command_is_a_script_or_an_argv() {
    let shells = "run_shell Bash executeCommand run-terminal-cmd mcp__box__shell container.exec exec_command";
    check(shells, json!({"command": "ls | wc", "directory": "/w"}), "run ls | wc");
    check(shells, json!({"cmd": ["sleep", 1]}), "exec sleep|1");
    check(shells, json!({"command": "git", "args": ["add", "a b"]}), "exec git|add|a b");
    check(shells, json!({"command": "git add", "args": "-A"}), "run git add -A");
    check(shells, json!({"command": "ls -l", "args": []}), "run ls -l");
    check(shells, json!({"commands": ["a", "b"]}), "run a, run b");
    check(shells, json!({"script": "a"}), "run a");
    check(shells, json!("ls"), "run ls");
    check("deploy", json!({"command": "make"}), "run make");
}

#[test]
fn a_file_tool_acts_on_its_path() {
    check("write_file Edit appendToFile create_directory save_report", json!({"filePath": "a", "to": "b"}), "change a");
    check("NotebookEdit", json!({"notebook_path": "a", "source": "print()"}), "change a");
    check("read_file Read list_dir grep get_file_info", json!({"path": "a", "pattern": "b"}), "read a");
    check("read_many_files", json!({"paths": ["a", "b"]}), "read a, read b");
    check("delete_file rm remove", json!({"filename": "a"}), "remove a");
    check("move_file rename", json!({"source": "a.txt", "destination": "b"}), "remove a.txt, change b");
    check("rename_file", json!({"path": "a", "new_path": "b"}), "remove a, change b");
    check("copy_file cp", json!({"src": "a", "dst": "b"}), "read a, change b");
    check("lint upload_file", json!({"path": "a"}), "mention a");
}

#[test]
fn an_editors_command_is_a_verb() {
    let editors = "str_replace_editor str_replace_based_edit_tool text_editor memory";
    check(editors, json!({"command": "view", "path": "a"}), "read a");
    check(editors, json!({"command": "str_replace", "path": "a"}), "change a");
    check("bash", json!({"command": "view", "path": "a"}), "run view");
}

#[test]
fn a_patch_names_its_files() {
    let patch = "*** Add File: a\n+*** Add File: no\n*** Update File: b\n*** Move to: c\n*** Delete File: d";
    check("apply_patch", json!({"input": patch}), "change a, change b, remove b, change c, remove d");
    let diff = "--- a/x\n+++ b/x\t2020\n@@ -1 +1 @@\n--- no\n+++ no\n--- a/y\n+++ /dev/null\n@@ -1 +0,0 @@";
    check("apply_patch applyDiff", json!(diff), "change x, remove y");
    check("apply_patch", json!({"patch": "names nothing"}), "");
}

#[test]
fn a_web_tool_reaches_its_url() {
    check(
        "http_get fetch WebFetch HTTPRequest read_url summarise",
        json!({"url": "https://a.test/x"}),
        "reach a.test:443",
    );
    check("download download_file", json!({"uri": "http://a.test", "path": "b"}), "change b, reach a.test:80");
    check("check_port", json!({"host": "::1", "port": 22}), "reach ::1:22");
    check("http_get", json!({"url": "not a url"}), "");
}

#[test]
fn a_clear_name_implies_its_kind_when_arguments_are_absent() {
    for absent in [Value::Null, json!("__REDACTED__"), json!({"command": "[REDACTED]", "path": "[REDACTED]"})] {
        check("run_shell bash run_shell_command run_python", absent.clone(), "run *");
        check("write_file Write MultiEdit apply_patch str_replace_editor", absent.clone(), "change *");
        check("read_file Glob list_directory", absent.clone(), "read *");
        check("delete_file", absent.clone(), "remove *");
        check("move_file", absent.clone(), "remove *, change *");
        check("http_get fetch web_fetch google_web_search", absent, "reach *");
    }
    check("run_python execute_code code_interpreter run_tests", json!({"code": "print(1)"}), "run *");
    check("web_search", json!({"query": "rust"}), "reach *");
}

#[test]
fn a_name_that_only_sounds_like_an_effect_shelters_none() {
    let names = "write_todos create_issue update_plan fetch_order get_weather execute_sql run_query delete_user \
        move_card search search_code python_docs shell_history file_ticket create_file_ticket get_command copy";
    for arguments in [Value::Null, json!({}), json!({"id": 7, "from": "todo", "to": "done"})] {
        check(names, arguments, "");
    }
    check("write fetch exec", json!({"id": 7}), "");
    check("execute_sql redis_command", json!({"command": "SELECT 1"}), "");
    check("bash", json!({"command": {"odd": true}}), "");
}

proptest! {
    #![proptest_config(crate::parse::seeded(1024))]

    #[test]
    fn a_named_target_never_comes_with_a_wildcard(
        name in "((run|write|read|delete|move|copy|http|fetch|download|apply|shell|file|patch|url|É)[_.-]?){1,3}",
        text in "\\PC{1,8}",
    ) {
        for (key, kinds) in [("command", "run"), ("path", "change remove read"), ("url", "reach")] {
            for intent in intents(&name, Some(&json!({key: format!("x{text}")}))) {
                prop_assert!(describe(&intent).strip_suffix(" *").is_none_or(|kind| !kinds.contains(kind)));
            }
        }
    }
}
