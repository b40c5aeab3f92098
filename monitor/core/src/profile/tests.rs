use super::*;

fn fault(profile: &str) -> String {
    Profiles::with(&[profile.to_owned()]).err().expect(profile).message
}

#[test]
fn each_stacks_profile_names_the_versions_that_it_was_tested_with() {
    let profiles = Profiles::with(&[]).unwrap();
    for stack in ["pydantic-ai", "langgraph", "openai-agents", "vercel-ai", "mcp", "codex", "gemini-cli", "claude-code"]
    {
        assert!(profiles.iter().any(|profile| profile.name == stack && !profile.tested.is_empty()), "{stack}");
    }
}

#[test]
fn a_users_profile_replaces_the_shipped_one_of_its_name() {
    let profiles = Profiles::with(&["{name: codex, programs: [/opt/mine]}".to_owned()]).unwrap();
    let selects = |program| profiles.includes(profiles.select(program, &[]), "codex");
    assert!(selects("/opt/mine") && !selects("/usr/bin/codex"));
}

#[test]
fn a_mistake_in_a_profile_is_refused_and_named() {
    let rule = |fields: &str| format!("{{name: a, housekeeping: [{{name: b, kinds: [exec], {fields}}}]}}");
    for (profile, word) in [
        ("programs: []".to_owned(), "`name`"),
        ("{name: a, program: []}".to_owned(), "program"),
        ("{name: a, tools: {b: {kind: magic, returns: local}}}".to_owned(), "magic"),
        ("{name: a, scripts: {b: 'x {{what}}'}}".to_owned(), "`what`"),
        (rule("targets: ['[']"), "glob"),
        (rule("targets: [$NOWHERE/a]"), "$NOWHERE"),
        (rule("targets: [/a], with: [nothing]"), "nothing"),
        (rule("targets: [/a], script: a/none"), "a/none"),
    ] {
        assert!(fault(&profile).contains(word), "{profile}: {}", fault(&profile));
    }
    let many: Vec<_> = (0..128).map(|number| format!("name: p{number}")).collect();
    assert!(Profiles::with(&many).err().unwrap().message.contains("more than 128"));
}
