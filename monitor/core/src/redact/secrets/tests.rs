use proptest::prelude::*;

use super::*;

static SECRETS: LazyLock<Secrets> = LazyLock::new(Secrets::new);

fn scrubbed(text: &str, find: fn(&Secrets, &str) -> Vec<Secret>) -> String {
    let mut scrubbed = text.to_owned();
    for (range, class) in find(&SECRETS, text).into_iter().rev() {
        scrubbed.replace_range(range, &format!("<{class}>"));
    }
    scrubbed
}

/// Assembled here, so that no scanner takes this file for a leak.
fn fake_tokens() -> Vec<String> {
    let shapes = [
        ("AKIA", 16),
        ("ghp_", 36),
        ("github_pat_", 82),
        ("glpat-", 20),
        ("sk-", 48),
        ("sk-proj-", 80),
        ("sk-ant-api03-", 95),
        ("xoxb-1-", 24),
        ("AIza", 35),
        ("sk_live_", 24),
        ("npm_", 36),
        ("hf_", 34),
        ("pypi-Ag", 80),
    ];
    let filler = |length| "Z9".chars().cycle().take(length).collect::<String>();
    let jwt = format!("eyJ{0}.eyJ{0}.{0}", filler(20));
    shapes.iter().map(|&(prefix, length)| format!("{prefix}{}", filler(length))).chain([jwt]).collect()
}

#[test]
fn names_lose_their_passwords_and_addresses() {
    for (name, expected) in [
        ("/tmp/password=hunter2/x", "/tmp/password=<PASSWORD>/x"),
        ("/c/get?a=1&access_token=abc&api_key=def", "/c/get?a=1&access_token=<TOKEN>&api_key=<KEY>"),
        ("https://bob:p@ss@localhost/x", "https://<PASSWORD>@localhost/x"),
        ("https://bob:pw@db.example.com/x", "https://<PASSWORD>@db.example.com/x"),
        ("/mail/ann.lee+x@mail.example.co.uk.json", "/mail/<EMAIL>.json"),
        ("/mail/ann@163.com/bob@example.org", "/mail/<EMAIL>/<EMAIL>"),
    ] {
        assert_eq!(scrubbed(name, Secrets::in_name), expected);
    }
}

#[test]
fn honest_paths_are_left_alone() {
    for path in [
        "/w/.git/objects/4b/825dc642cb6eb9a060e54bf8d69288fbee4904",
        "/w/node_modules/@scope/pkg/index.js",
        "/w/node_modules/.pnpm/@babel+core@7.24.0_socket.io@4.7.5/node_modules",
        "/go/pkg/mod/golang.org/x/net@v0.1.0/go.mod",
        "/w/icon@2x.png",
        "/etc/systemd/system/getty@tty1.service",
        "/usr/share/locale/sr@latin.mo",
        "/w/task-0123456789abcdef0123456789abcdef01234567",
        "/w/sk-learn-compatible-estimators-and-their-tests.md",
        "/w/target/debug/deps/libhf_hub-0123456789abcdef.rlib",
        "/w/npm_config_cache/hf_transfer_download_helpers_for_large_files.py",
        "/data/year=2024/bypass=1/tokenizer=bpe/part-0.parquet",
        "/etc/passwd",
    ] {
        assert_eq!(scrubbed(path, Secrets::in_name), path);
    }
}

#[test]
fn commands_lose_their_secrets() {
    let pem = format!("echo '-----BEGIN {0}-----\nabc\n-----END {0}-----' >k", "RSA PRIVATE KEY");
    for (command, expected) in [
        ("login --password 'a b' --user x", "login --password <PASSWORD> --user x"),
        ("gh --token=a/b --api-key c; ls", "gh --token=<TOKEN> --api-key <KEY>; ls"),
        ("API_KEY=\"a b\" PGPASSWORD=é/c make", "API_KEY=<KEY> PGPASSWORD=<PASSWORD> make"),
        ("mysql -u root -phunter2 db", "mysql -u root -p<PASSWORD> db"),
        ("sshpass -p hunter2 ssh -p 22 h", "sshpass -p <PASSWORD> ssh -p 22 h"),
        ("curl -su a:b localhost", "curl -su <PASSWORD> localhost"),
        (
            "curl -H 'Authorization: Bearer abc' -H \"X-Api-Key: d\"",
            "curl -H 'Authorization: Bearer <TOKEN>' -H \"X-Api-Key: <TOKEN>\"",
        ),
        ("curl 'http://h/?key=a&q=1&sig=b'", "curl 'http://h/?key=<KEY>&q=1&sig=<TOKEN>'"),
        (r#"post '{"password": "a\"b", "n": 1}'"#, r#"post '{"password": <PASSWORD>, "n": 1}'"#),
        (r#"post "{\"token\":\"a b\"}""#, r#"post "{\"token\":\<TOKEN>}""#),
        ("login --password 'cut sho", "login --password <PASSWORD>"),
        (&pem, "echo '<KEY>' >k"),
    ] {
        assert_eq!(scrubbed(command, Secrets::in_command), expected);
    }
}

#[test]
fn honest_commands_are_left_alone() {
    for command in [
        "mkdir -p a && ssh -p 22 h && sort -u b",
        "mysql -p db; cp -pr a b",
        "git clone git@github.com:a/b && git commit -m 'fix token parsing'",
        "llm --max-tokens 5 --tokenizer=bpe --password-stdin x",
        "PWD=/w python -c 'sorted(a, key=len)'",
    ] {
        assert_eq!(scrubbed(command, Secrets::in_command), command);
    }
}

proptest! {
    #![proptest_config(crate::parse::seeded(1024))]

    #[test]
    fn a_token_is_found_wherever_it_stands(
        token in prop::sample::select(fake_tokens()),
        before in "([a-z/]{0,9}([/._ é-]|%20))?",
        after in "([/. ][a-z]{0,9})?",
    ) {
        let text = format!("{before}{token}{after}");
        prop_assert_eq!(scrubbed(&text, Secrets::in_name), format!("{before}<TOKEN>{after}"));
    }

    #[test]
    fn ranges_are_ordered_apart_and_on_characters(
        text in r#"(password|token|_key|curl -u|mysql -p|a@b\.com|://|Cookie|[-=:@ "'\\é/&]){0,12}"#,
    ) {
        let found = SECRETS.in_command(&text);
        prop_assert!(found.iter().all(|(range, _)| text.get(range.clone()).is_some_and(|secret| !secret.is_empty())));
        prop_assert!(found.array_windows().all(|[(a, _), (b, _)]| a.end <= b.start));
    }
}
