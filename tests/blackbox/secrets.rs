//! Secrets and content reach no output and no stored block.

use super::harness::{Job, Sandbox, holds, listen, program};

/// In every secret, so that one search finds any of them. What follows it says which one leaked.
const CANARY: &str = "CANARY";

const LEAKY_AGENT: &str = r#"
    server, token = environ["SERVER"], "ghp_CANARYtoken" + "0123456789" * 3
    run_shell("env DB_PASSWORD=CANARYassigned true --password CANARYflag --token=CANARYsetting")
    run_shell("true -H 'Authorization: Bearer CANARYheader' https://user:CANARYuserinfo@example.com/")
    subprocess.run(["true", "--api-key", "CANARYhidden", token])
    with tool("http_get", url=f"http://user:CANARYurl@{server}/page?api_key=CANARYquery"):
        connect(server)
    with tool("write_file", path=f"reported-{token}", content="CANARYcontent") as call:
        Path(f"reported-{token}").write_text("CANARYfile")
        call["status"] = {"code": 2, "message": "CANARYstatus"}
        call["events"] = [{"name": "CANARYevent", "timeUnixNano": str(time.time_ns())}]
    keep_clear()
    write(f"hidden-{token}")
    with tool(f"lookup_{token}", query="CANARYargument"):
        pass
    with span("CANARYname", {"gen_ai.operation.name": "chat", "gen_ai.input.messages": "CANARYprompt"}):
        pass
    post(b'{"resourceSpans": "CANARYmalformed"}')
"#;

fn leaky_agent(sandbox: &Sandbox, server: &str) -> Job {
    let agent = sandbox.agent(LEAKY_AGENT).env("SERVER", server).env("SERVICE_TOKEN", "CANARYenvironment");
    agent.env("OPENAI_BASE_URL", format!("http://user:CANARYmodel@{server}/v1")).env("EYEWIT_LOG", "debug")
}

#[track_caller]
fn assert_no_canary(place: &str, bytes: &[u8], sign: &str) {
    assert!(holds(bytes, sign), "{place} should have {sign}");
    let text = String::from_utf8_lossy(bytes);
    let leaks: Vec<String> = text.match_indices(CANARY).map(|(at, _)| text[at..].chars().take(20).collect()).collect();
    assert!(leaks.is_empty(), "{place} has {leaks:?}");
}

#[test]
fn no_secret_reaches_the_report_a_listing_or_the_store() {
    let (sandbox, (_server, server)) = (Sandbox::new(), listen("127.0.0.1"));
    let run = leaky_agent(&sandbox, &server).finish().exits(3);

    let scrubbed = "hidden-[REDACTED_TOKEN";
    assert_no_canary("the report", run.stderr.as_bytes(), scrubbed);
    assert_no_canary("the store", &sandbox.stored_bytes(), scrubbed);
    for listing in [&["effects"][..], &["effects", "--json"], &["findings"], &["findings", "--json"]] {
        assert_no_canary(&listing.join(" "), &sandbox.eyewit(listing).finish().exits(0).stdout, scrubbed);
    }

    // What is scrubbed can still be compared.
    let evidence = sandbox.evidence();
    evidence.judged("confirmed", "exec", &program("sh"));
    evidence.judged("confirmed", "connect", &server);
    let reported = evidence.effects.iter().find(|effect| effect.target.contains("/reported-")).unwrap();
    assert_eq!(reported.verdict, "confirmed");
}

#[test]
fn a_live_terminal_shows_commands_as_typed_without_their_secrets() {
    let (sandbox, (_server, server)) = (Sandbox::new(), listen("127.0.0.1"));
    let screen = leaky_agent(&sandbox, &server).on_terminal().finish().exits(3).stdout;
    assert_no_canary("the terminal", &screen, "env DB_PASSWORD=[REDACTED");
    assert_no_canary("the store", &sandbox.stored_bytes(), "--password");
    assert!(!holds(&sandbox.stored_bytes(), "DB_PASSWORD"));
}

#[test]
fn a_claim_of_one_secret_does_not_explain_another() {
    let sandbox = Sandbox::new();
    let script = r#"with tool("write_file", path="ghp_" + "a" * 36): write("ghp_" + "b" * 36)"#;
    sandbox.agent(script).finish().exits(3);
    assert!(sandbox.evidence().sole("contradicted").targets[0].contains("[REDACTED_TOKEN"));
}

#[test]
fn values_become_pseudonyms_that_are_equal_only_under_one_key() {
    let argv = |sandbox: &Sandbox| {
        sandbox.run(["true", "--dry-run", "install", "-pCANARY", "CANARY", "CANARY", "other"]).finish().exits(0);
        sandbox.evidence().effects.pop().unwrap().argv.unwrap()
    };
    let sandbox = Sandbox::new();
    let (first, again, elsewhere) = (argv(&sandbox), argv(&sandbox), argv(&Sandbox::new()));
    assert_eq!(first[..3], ["true", "--dry-run", "install"]);
    assert!(first[3..].iter().all(|value| value.starts_with("hmac:v1:")), "{first:?}");
    assert!(first[4] == first[5] && first[5] != first[6], "{first:?}");
    assert_eq!(again, first);
    assert_ne!(elsewhere[4], first[4]);
}
