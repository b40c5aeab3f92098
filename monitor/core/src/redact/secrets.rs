//! Finds secrets in text that is otherwise kept or shown.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::{Regex, RegexBuilder};

/// Where a secret is, and its class: `TOKEN`, `PASSWORD`, `KEY` or `EMAIL`.
pub type Secret = (Range<usize>, &'static str);

/// Well-known tokens: their prefixes, and a pattern for the rest.
const TOKENS: &[(&[&str], &str)] = &[
    (&["AKIA", "ASIA"], r"[A-Z0-9]{16}\b"),                                 // AWS
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], r"\w{30,}"), // GitHub
    (&["glpat-", "glrt-", "gldt-", "glptt-"], r"[\w-]{20,}"),               // GitLab
    (&["sk-"], r"(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[[:alnum:]]{32,})"), // OpenAI, Anthropic
    (&["xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-"], r"\d[[:alnum:]-]{10,}"), // Slack
    (&["AIza", "ya29.", "GOCSPX-"], r"[\w-]{28,}"),                         // Google
    (&["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], r"[[:alnum:]]{16,}"), // Stripe
    (&["npm_", "hf_"], r"[[:alnum:]]{34,}"),                                // npm, Hugging Face
    (&["pypi-Ag"], r"[\w-]{40,}"),                                          // PyPI
    (&["eyJ"], r"[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),                            // JWT
];

/// Pieces that patterns share. A word in `<>` stands for its piece.
const PIECES: &[(&str, &str)] = &[
    ("<password>", r"(?i:pass(?:word|wd|phrase)|[_-]pwd|(?:\b|_)pass)"),
    ("<token>", r"(?i:token|secret|credentials?|(?:\b|_)auth|signature|\bsig|session_?id)"),
    ("<key>", r"(?i:(?:api|access|secret|private|account|license|signing|encryption)[_-]?key|_key)"),
    // One shell word. A quote that never closes runs to the end, because the text may have been cut short.
    ("<word>", r#"((?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s"'\\;&|])(?:\\.|[^\s"'\\;&|])*)"#),
    ("<string>", r#"("(?:\\[^"]|\\"[^,}\s]|[^"\\])*\\?"?|'[^']*'?)"#),
    // The rest of the same command, up to a flag.
    ("<flags>", r"\b[^\n;&|]*?\s"),
    // Not every suffix: `getty@tty1.service`, `icon@2x.png` and `sr@latin.mo` are files.
    (
        "<tld>",
        "(?i:com|org|net|edu|gov|mil|int|info|biz|io|ai|co|dev|app|cloud|tech|xyz|me|eu|us|uk|ca|au|nz|de|fr|es|it|nl|\
         be|ch|at|se|no|dk|fi|ie|pt|pl|cz|ru|ua|tr|il|in|cn|jp|kr|tw|hk|sg|br|mx|ar|za)",
    ),
];

/// Each rule is a class, and a pattern whose one group is the secret. Every one of these needs a `=` or an `@`.
const NAME_RULES: &[(&str, &str)] = &[
    ("PASSWORD", r"://([^\s/?#]*:[^\s/?#]*|[\w-]{20,})@"),
    ("PASSWORD", r#"<password>=([^\s/&;"']+)"#),
    ("TOKEN", r#"<token>=([^\s/&;"']+)"#),
    ("KEY", r#"<key>=([^\s/&;"']+)"#),
    ("EMAIL", r"(\w[\w.%+-]*@(?:[[:alpha:]][[:alnum:]-]*\.|\d[[:alnum:]]{2,}\.)+<tld>)(?:[^[:alnum:]@]|$)"),
];

const COMMAND_RULES: &[(&str, &str)] = &[
    ("KEY", r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$))"),
    // Assignments, flags with `=`, and query parameters.
    ("PASSWORD", r"<password>=<word>"),
    ("TOKEN", r"<token>=<word>"),
    ("KEY", r"(?:<key>|[?&]key)=<word>"),
    // Flags whose value is the next word.
    ("PASSWORD", r"(?:^|\s)-[\w-]*<password> +<word>"),
    ("TOKEN", r"(?:^|\s)-[\w-]*(?:<token>|bearer) +<word>"),
    ("KEY", r"(?:(?:^|\s)-[\w-]*<key>|aws_secret_access_key) +<word>"),
    // JSON pairs, whose quotes may be escaped for the shell.
    ("PASSWORD", r#"<password>\\?["']\s*:\s*\\?<string>"#),
    ("TOKEN", r#"(?:<token>|(?i:authorization))\\?["']\s*:\s*\\?<string>"#),
    ("KEY", r#"<key>\\?["']\s*:\s*\\?<string>"#),
    // Headers.
    ("TOKEN", r#"(?i:authorization): *(?:(?i:bearer|basic|token|digest) +)?([^\n"']+)"#),
    ("TOKEN", r#"(?:(?i:cookie)|-<token>|<key>): *([^\n"']+)"#),
    ("TOKEN", r"\bBearer +([\w.~+/=-]{8,})"),
    // Programs whose short flags take a password.
    ("PASSWORD", r"\b(?:mysql\w*|mariadb[\w-]*|7za?)<flags>-p<word>"),
    ("PASSWORD", r"\b(?:sshpass|mongo\w*|(?:docker|podman|az|registry) login)<flags>-p *<word>"),
    ("PASSWORD", r"\bredis-cli<flags>-a +<word>"),
    ("PASSWORD", r"\bcurl<flags>(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =])<word>"),
    ("PASSWORD", r"\bpass:<word>"),
];

type Rules = Vec<(&'static str, Regex)>;

/// The scrubber's patterns. Each group is compiled when it is first needed.
pub struct Secrets {
    token_prefixes: AhoCorasick,
    token_rules: LazyLock<Rules>,
    name_rules: LazyLock<Rules>,
    command_rules: LazyLock<Rules>,
}

impl Secrets {
    pub fn new() -> Self {
        let prefixes = TOKENS.iter().flat_map(|(prefixes, _)| *prefixes);
        // Only the leftmost kinds use the vectorised search.
        let token_prefixes = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(prefixes);
        Secrets {
            token_prefixes: token_prefixes.expect("the prefixes are few"),
            token_rules: LazyLock::new(|| compile(&[("TOKEN", &token_pattern())])),
            name_rules: LazyLock::new(|| compile(NAME_RULES)),
            command_rules: LazyLock::new(|| compile(COMMAND_RULES)),
        }
    }

    pub(super) fn has_token_prefix(&self, text: &[u8]) -> bool {
        self.token_prefixes.find(text).is_some()
    }

    /// The secrets in a path, a host, or a program's or tool's name: in order, and not overlapping.
    pub fn in_name(&self, text: &str) -> Vec<Secret> {
        let (bytes, mut found) = (text.as_bytes(), Vec::new());
        if self.has_token_prefix(bytes) {
            search(&self.token_rules, text, &mut found);
        }
        // `node_modules/@scope` is too common to be worth a search.
        if memchr::memchr2_iter(b'=', b'@', bytes).any(|at| at > 0 && bytes[at - 1] != b'/') {
            search(&self.name_rules, text, &mut found);
        }
        merged(found)
    }

    /// The secrets in a command line or a URL: in order, and not overlapping.
    pub fn in_command(&self, text: &str) -> Vec<Secret> {
        let mut found = self.in_name(text);
        search(&self.command_rules, text, &mut found);
        merged(found)
    }
}

impl Default for Secrets {
    fn default() -> Self {
        Self::new()
    }
}

fn token_pattern() -> String {
    let shapes = TOKENS.iter().map(|(prefixes, rest)| format!("(?:{}){rest}", prefixes.join("|").replace('.', r"\.")));
    // A token starts a word, so `task-…` holds none, but may follow `_` or a percent escape.
    format!("(?:^|[^[:alnum:]]|%[[:xdigit:]]{{2}})({})", shapes.collect::<Vec<_>>().join("|"))
}

fn compile(rules: &[(&'static str, &str)]) -> Rules {
    let compile = |pattern: &str| {
        let pattern = PIECES.iter().fold(pattern.to_owned(), |pattern, (name, piece)| pattern.replace(name, piece));
        RegexBuilder::new(&pattern).unicode(false).dot_matches_new_line(true).build().expect("the patterns are valid")
    };
    rules.iter().map(|&(class, pattern)| (class, compile(pattern))).collect()
}

fn search(rules: &Rules, text: &str, found: &mut Vec<Secret>) {
    // Unlike a search for groups, `is_match` does not allocate.
    for (class, regex) in rules.iter().filter(|(_, regex)| regex.is_match(text.as_bytes())) {
        let secrets = regex.captures_iter(text.as_bytes()).filter_map(|groups| groups.get(1));
        // `git@github.com` is nobody's address.
        let secrets = secrets.filter(|secret| *class != "EMAIL" || !secret.as_bytes().starts_with(b"git@"));
        found.extend(secrets.map(|secret| (secret.range(), *class)));
    }
}

/// Joins ranges that overlap, under the class of the first.
fn merged(mut found: Vec<Secret>) -> Vec<Secret> {
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(next, class), (kept, _)| {
        let overlaps = next.start < kept.end;
        // An address that starts within another secret is the `password@host` of a URL.
        if overlaps && *class != "EMAIL" {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

#[cfg(test)]
mod tests;
