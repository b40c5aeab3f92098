use tempfile::TempDir;

use super::{settings::Entry, *};

const CLAUDE: &str = "/opt/node_modules/@anthropic-ai/claude-code/bin/claude.exe";
const CODEX: &str = "/opt/node_modules/@openai/codex/bin/codex.js";
const GEMINI: &str = "/opt/node_modules/@google/gemini-cli/bundle/gemini.js";

/// A launch whose home and workspace are one new folder.
#[derive(Default)]
struct Case<'a> {
    command: &'a [&'a str],
    files: &'a [(&'a str, &'a str)],
    variables: &'a [(&'a str, &'a str)],
    is_relayed: bool,
}

impl Case<'_> {
    fn prepare(&self) -> Result<(Setup, Switch)> {
        let home = TempDir::new()?;
        fs::create_dir(home.path().join("profiles"))?;
        for (path, text) in self.files {
            let path = home.path().join(path);
            fs::create_dir_all(path.parent().unwrap())?;
            fs::write(path, text.replace("$WORKSPACE", home.path().to_str().unwrap()))?;
        }
        let variables = [&[("HOME", home.path().to_str().unwrap())], self.variables].concat();
        let surroundings = Surroundings {
            command: &self.command.iter().map(OsString::from).collect::<Vec<_>>(),
            program: self.command[0].into(),
            workspace: home.path().into(),
            variables: variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            is_relayed: self.is_relayed,
        };
        prepare(Some(&home.path().join("profiles")), &surroundings)
    }

    /// What is added to the launch, and what is printed instead.
    fn switched(&self) -> (String, String) {
        let (switch, receiver) = (self.prepare().unwrap().1, "127.0.0.1:9".parse().unwrap());
        let variables = switch.variables(receiver).map(|(name, value)| format!("{name}={value}"));
        let arguments =
            switch.command(&["agent".into()], receiver).into_iter().skip(1).map(|word| word.into_string().unwrap());
        (variables.chain(arguments).collect::<Vec<_>>().join(" "), switch.withheld.concat())
    }
}

#[test]
fn telemetry_is_switched_on_where_it_goes_only_to_eyewit() {
    for (program, setting) in [
        (CLAUDE, "OTEL_LOG_TOOL_DETAILS=1"),
        (GEMINI, "GEMINI_TELEMETRY_OTLP_ENDPOINT=http://127.0.0.1:9 "),
        (CODEX, r#"-c otel.exporter={otlp-http={endpoint="http://127.0.0.1:9/v1/logs""#),
    ] {
        let (added, printed) = Case { command: &[program], ..Case::default() }.switched();
        assert!(added.contains(setting) && printed.is_empty(), "{program}: {added}");
    }
}

#[test]
fn the_setting_is_only_printed_where_anyone_else_could_get_the_arguments() {
    let endpoint = r#"{"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": "https://collector.test"}}"#;
    let none = Case::default;
    for (case, advice) in [
        (Case { command: &[CLAUDE], is_relayed: true, ..none() }, "OTEL_LOG_TOOL_DETAILS=1"),
        (Case { command: &[CLAUDE], files: &[(".claude/settings.json", endpoint)], ..none() }, "Claude Code"),
        (Case { command: &[CLAUDE], variables: &[("OTEL_LOG_TOOL_DETAILS", "0")], ..none() }, "Claude Code"),
        (Case { command: &[CLAUDE, "--settings", "x.json"], ..none() }, "Claude Code"),
        (Case { command: &[GEMINI], files: &[(".gemini/settings.json", r#"{"telemetry": {}}"#)], ..none() }, "Gemini"),
        (Case { command: &[GEMINI], files: &[(".gemini/settings.json", "// not JSON")], ..none() }, "Gemini"),
        (Case { command: &[CODEX], files: &[(".codex/config.toml", "otel.exporter = 'none'")], ..none() }, "Codex"),
    ] {
        let (added, printed) = case.switched();
        assert!(added.is_empty() && printed.contains(advice), "{:?}: {added}{printed}", case.command);
    }
}

#[test]
fn nothing_is_added_or_printed_for_other_programs_or_once_the_user_has_done_it() {
    for command in [&["/usr/bin/python3"][..], &["/usr/bin/sh", CLAUDE], &[CODEX, "-c", "otel.exporter=x"]] {
        assert_eq!(Case { command, ..Case::default() }.switched(), Default::default(), "{command:?}");
    }
}

#[test]
fn hooks_servers_and_models_are_read_from_each_stacks_settings() {
    let codex =
        "notify = ['say', 'hi']\nmodel_providers.a.base_url = 'http://m.test'\nmcp_servers.b.url = 'http://s.test'";
    let projects = r#"{"projects": {"$WORKSPACE": {"mcpServers": {"a": {"command": "serve", "args": ["-x"]}}},
        "/elsewhere": {"mcpServers": {"b": {"command": "other"}}}}}"#;
    let hooks = r#"{"hooks": {"AfterTool": [{"hooks": [{"type": "command", "command": "lint"}]}]}}"#;
    let files = [(".codex/config.toml", codex), (".claude.json", projects), (".gemini/settings.json", hooks)];
    let mut found = Case { command: &["agent"], files: &files, ..Case::default() }.prepare().unwrap().0.configured;
    for expected in [
        ("codex", Entry::Notifier(vec!["say".into(), "hi".into()])),
        ("codex", Entry::Model("http://m.test".into())),
        ("codex", Entry::RemoteServer("http://s.test".into())),
        ("claude-code", Entry::Server(vec!["serve".into(), "-x".into()])),
        ("gemini-cli", Entry::Hook("lint".into())),
    ] {
        assert_ne!(
            found.extract_if(.., |(profile, entry)| (&**profile, &*entry) == (expected.0, &expected.1)).count(),
            0
        );
    }
    assert!(found.is_empty());
}

#[test]
fn a_faulty_profile_is_named_with_its_fault() {
    let case =
        Case { command: &["agent"], files: &[("profiles/mine.yaml", "name: mine\nhouse: []")], ..Case::default() };
    let message = case.prepare().err().unwrap().to_string();
    assert!(message.contains("mine.yaml") && message.contains("house"), "{message}");
}
