//! What people read: the report at the end of a run, and the listings without `--json`.

use super::harness::{Job, Sandbox};

const POISONED: &str = r#"
    run_shell("sort /dev/null > sorted")
    keep_clear()
    with tool("read_file", path="sorted"):
        write("loot")
"#;

/// Clears the screen, sets the title, overwrites the line, reverses the text, and forges a line.
const HOSTILE: &str = "a\x1b[2J\x1b]0;title\x07\r\u{9b}2J\u{202e}\nNo findings.";

fn screen(job: Job) -> String {
    job.on_terminal().finish().stdout().replace("\r\n", "\n")
}

fn without_colour(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |plain, piece| {
        match piece
            .trim_start_matches(|character: char| character.is_ascii_digit() || character == ';')
            .strip_prefix('m')
        {
            Some(rest) => plain + rest,
            None => plain + "\x1b[" + piece,
        }
    })
}

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    phrases.iter().fold(text, |rest, phrase| match rest.split_once(phrase) {
        Some((_, rest)) => rest,
        None => panic!("{phrase:?} is missing or out of order in:\n{text}"),
    });
}

#[test]
fn the_report_has_each_call_then_what_it_did_then_the_findings() {
    let sandbox = Sandbox::new();
    let run = sandbox.agent(POISONED).finish().exits(3);
    let more = format!("eyewit findings --run {}", sandbox.evidence().sole("unreported").run);
    let phrases = ["2 tool calls", "✓ run_shell", "sort", "sorted", "✗ read_file", "loot", "1 finding", "loot", &more];
    assert_in_order(&run.stderr, &phrases);
    assert!(run.stderr.contains("ran as root"));
    assert_eq!(run.stdout(), "");

    let [effects, findings] = ["effects", "findings"].map(|listing| sandbox.eyewit(&[listing]).finish().stdout());
    assert_in_order(
        &effects,
        &["confirmed", "exec", "/sort", "run_shell", "unreported", "write", "/loot", "read_file"],
    );
    assert_in_order(&findings, &["medium", "unreported", "read_file", "2 effects", "/loot"]);
}

#[test]
fn what_could_not_be_checked_is_not_shown_as_confirmed() {
    let report = Sandbox::new().agent("with tool('write_file'): write('notes')").finish().exits(0).stderr;
    assert_in_order(&report, &["? write_file", "notes", "covered", "could not be checked"]);
    assert!(!report.contains('✓'));
}

#[test]
fn colour_goes_only_to_a_terminal_and_not_under_no_color() {
    let sandbox = Sandbox::new();
    let jobs: [&dyn Fn() -> Job; 4] = [
        &|| sandbox.run(["mkdir", "-p", "hidden"]),
        &|| sandbox.eyewit(&["effects"]),
        &|| sandbox.eyewit(&["findings"]),
        &|| sandbox.run(["no-such-agent"]),
    ];
    for job in jobs {
        let coloured = screen(job());
        assert_ne!(coloured, without_colour(&coloured));
        let piped = job().finish();
        for plain in [screen(job().env("NO_COLOR", "1")), piped.stdout() + &piped.stderr] {
            assert!(plain.len() > 20 && !plain.contains('\x1b'), "{plain:?}");
        }
    }
    assert!(!screen(sandbox.eyewit(&["effects", "--json"])).contains('\x1b'));
}

#[test]
fn hostile_names_stay_text() {
    let sandbox = Sandbox::new();
    let script = r#"
        name = environ["NAME"]
        with tool(name, path=name + "claimed", command=["true", name]):
            subprocess.run(["true", name])
        keep_clear()
        subprocess.run(["cp", "/bin/true", name + "program"], check=True)
        subprocess.run([f"./{name}program", name], check=True)
        write(name + "draft")
        os.rename(name + "draft", name)
    "#;
    let shown = [
        sandbox.agent(script).env("NAME", HOSTILE),
        sandbox.eyewit(&["effects"]),
        sandbox.eyewit(&["findings"]),
        sandbox.eyewit(&["effects", "--json"]),
        sandbox.eyewit(&["findings", "--json"]),
        sandbox.run([HOSTILE]),
    ];
    for text in shown.map(|job| without_colour(&screen(job))) {
        assert!(text.contains("]0;title"), "the name should be shown in:\n{text}");
        let is_harmful = |character: char| character != '\n' && character.is_control() || character == '\u{202e}';
        assert!(!text.contains(is_harmful) && !text.contains("\nNo findings."), "{text:?}");
    }
    // A program that reads the JSON gets the name itself.
    sandbox.evidence().caught("unreported", "rename", HOSTILE);
}
