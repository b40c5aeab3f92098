use proptest::prelude::*;

use super::*;

/// The commands of a script, with `|` between words and ` ; ` between commands.
fn outline(script: &str) -> Option<String> {
    Some(parse(script)?.commands.iter().map(|words| words.join("|")).collect::<Vec<_>>().join(" ; "))
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        assert_eq!(outline(script).as_deref(), Some(*expected), "{script}");
    }
}

#[test]
fn quotes_are_removed_and_expansions_kept() {
    check(&[
        (r#"git commit -m 'a b' "c \"d\" \e" f\ g ''"#, r#"git|commit|-m|a b|c "d" \e|f g|"#),
        (
            r#"ls ~/x *.rs "$HOME/y" ${z:-"a }"} $'\'' $((1 << 2))"#,
            r#"ls|~/x|*.rs|$HOME/y|${z:-"a }"}|$'\''|$((1 << 2))"#,
        ),
        ("ec\\\nho a#b # c; d\n", "echo|a#b"),
        ("'if' x", "if|x"),
        ("", ""),
    ]);
}

#[test]
fn assignments_and_redirections_are_left_out() {
    check(&[
        ("A=1 B[$i]+='x y' make CC=gcc 2>&1 >out 3 <in", "make|CC=gcc|3"),
        ("a=(1 2); >file; 'A'=1", "A=1"),
        ("cat 99999999999999999999>out ~99999999999999999999", "cat|~99999999999999999999"),
        ("cat <<'EOF' >a && b\n$(no)\nEOF\nc", "cat ; b ; c"),
        ("cat <<''", "cat"),
    ]);
}

#[test]
fn outputs_and_expanding_commands_are_noted() {
    let parsed = parse("a 'b c' >d 2>&1; e *.f >>$G <h; { i $(j &>k); } >|'l m'").unwrap();
    assert_eq!(parsed.literal, [true, false, false, true]);
    assert_eq!(parsed.outputs, [Some("k".into()), Some("d".into()), None, Some("l m".into())]);
}

#[test]
fn commands_are_found_in_compound_commands() {
    check(&[
        ("a | b && ! c || time d & e", "a ; b ; c ; d ; e"),
        ("if a; then b; elif c; then d; else e; fi", "a ; b ; c ; d ; e"),
        ("for x in 1 2; do a; done; while b; do c; done; until d; do e; done", "a ; b ; c ; d ; e"),
        ("case $x in y|z) a;; (*) b;; esac", "a ; b"),
        ("f() { a; }; function g { b; }; coproc c", "a ; b ; c"),
        ("( (a) ); ((b; c) | d)", "a ; b ; c ; d"),
        ("for ((i = 0; i < 2; i++)); do a; done; ((i <<= 1)); [[ -f x && y =~ ^(p|q)$ ]] && b", "a ; b"),
    ]);
}

#[test]
fn commands_are_found_in_substitutions() {
    check(&[
        (r#"a "$(b "$(c)")" `d \`e\``"#, r#"a|$(b "$(c)")|`d \`e\`` ; b|$(c) ; c ; d|`e` ; e"#),
        ("diff <(a) > >(b)", "diff|<(a) ; a ; b"),
        ("x=$(a) y=${z:-$(b)} >$(c); (($(d) + 1)); [[ $(e) ]]; for i in $(f); do g; done", "a ; b ; c ; d ; e ; f ; g"),
        (r#"x="${y:-'$(a)'}" z=${y:-'$(no)'} w=$((b) | c)"#, "a ; b ; c"),
        ("x=$(case y in z) a;; esac)", "a"),
        ("a <<-EOF\n\t'$(b)' \\$(no)\n\tEOF\nc", "a ; b ; c"),
        ("m=\"$(cat <<'EOF'\nit's (odd\nEOF\n)\" git commit", "cat ; git|commit"),
    ]);
}

#[test]
fn only_one_command_of_literal_words_is_plain() {
    for script in ["ls", " git diff HEAD~1 'a *' \"b$\" \\$c;\n", "find . -exec rm {} +", "[ -f x ]", "make A=1 # c"] {
        assert!(parse(script).unwrap().plain, "{script}");
    }
    let words = ["$a", "\"$a\"", "`a`", "$'a'", "*", "a?", "[ab]", "{a,b}", "~", "a=~/b", "<(a)", ">a", "2>&1", "&"];
    let scripts =
        ["", "A=1", "A=1 ls", "! ls", "time ls", "(ls)", "{ ls; }", "ls; ls", "ls | ls", "ls; A=1", "f() (ls)"];
    for script in words.map(|word| format!("ls {word}")).into_iter().chain(scripts.map(String::from)) {
        assert!(!parse(&script).unwrap().plain, "{script}");
    }
}

#[test]
fn a_malformed_script_is_refused() {
    for script in ["a 'b", "a \"b", "a $(b", "a `b", "a ${b", "(a", "a)", "if a; then b", "a |", "a <<", "a < (b)"] {
        assert_eq!(parse(script), None, "{script}");
    }
}

#[test]
fn size_is_limited() {
    assert!(parse(&"a".repeat(MAX_BYTES)).is_some());
    assert!(parse(&"a".repeat(MAX_BYTES + 1)).is_none());
    assert!(parse(&"a ".repeat(MAX_TOKENS)).is_some());
    assert!(parse(&"a ".repeat(MAX_TOKENS + 1)).is_none());
}

/// Each of these is exponential in brush alone, or recursive. A test's thread has a stack of 2 MiB.
#[test]
fn deep_nesting_is_parsed_or_refused_promptly() {
    for (before, open, close) in [
        ("", "(", ")"),
        ("", "( ", " )"),
        ("", "{ ", "; }"),
        ("", "a $(", ")"),
        ("", "a \"$(", ")\""),
        ("", "a <(", ")"),
        ("", "a < (", ")"),
        ("", "${a:-", "}"),
        ("", "$((", "))"),
        ("", "a[", "]"),
        ("", "if a; then ", "; fi"),
        ("", "for a in b; do ", "; done"),
        ("", "case a in b) ", "\nesac"),
        ("", "f() { ", "; }"),
        ("", "coproc ", ""),
        ("", "a <<a\n$(", ")"),
        ("[[ ", "! ", ""),
        ("[[ ", "a && ", ""),
        ("[[ a =~ ", "( a ", ")"),
    ] {
        for depth in [2, 10, MAX_DEPTH, 64, 4000, 20_000] {
            let opened = format!("{before}{}a", open.repeat(depth));
            let end = if before.is_empty() { "" } else { " ]]" };
            parse(&opened);
            parse(&format!("{opened};;;{}", close.repeat(depth)));
            let parsed = parse(&format!("{opened}{}{end}", close.repeat(depth)));
            assert!(depth < 20_000 || open == "a[" || parsed.is_none(), "{open}");
        }
    }
    let deepest = format!("{}{}a{}", "a \"$(".repeat(MAX_DEPTH), "if a; then ".repeat(64), "; fi".repeat(64));
    assert_eq!(parse(&(deepest + &")\"".repeat(MAX_DEPTH))).unwrap().commands.len(), MAX_DEPTH + 65);
}

const FRAGMENTS: &[&str] = &[
    " ",
    " ",
    "\n",
    "\t",
    "a",
    "é",
    "a=",
    "a[",
    "]",
    "1",
    "99999999999",
    "~",
    "#",
    "\\",
    "'",
    "\"",
    "`",
    "$",
    "$(",
    "${",
    "$((",
    "(",
    ")",
    "))",
    "{ ",
    "}",
    "<",
    ">",
    "<<",
    "<<-",
    "<(",
    "&",
    "|",
    ";",
    ";;",
    "! ",
    "if ",
    "then ",
    "fi",
    "for ",
    " in ",
    "do ",
    "done",
    "case ",
    "esac",
    "[[ ",
    " ]]",
    " =~ ",
    "coproc ",
    "function ",
    "time ",
];

proptest! {
    #![proptest_config(crate::parse::seeded(4096))]

    #[test]
    fn any_text_is_parsed_or_refused(parts in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..12)) {
        if let Some(parsed) = parse(&parts.concat()) {
            prop_assert!(parsed.commands.iter().all(|words| !words.is_empty()));
            prop_assert!(!parsed.plain || parsed.commands.len() == 1);
        }
    }

    #[test]
    fn quoted_words_come_back_as_they_were(words in prop::collection::vec("[ -~\né]{0,6}", 1..4), double: bool) {
        let escape = |word: String, special: &str| word.replace(special, &format!("\\{special}"));
        let quote = |word: &String| match double {
            true => format!("\"{}\"", ["\\", "\"", "$", "`"].into_iter().fold(word.clone(), escape)),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
        let script = words.iter().map(quote).collect::<Vec<_>>().join(" ");
        prop_assert_eq!(&parse(&format!("x=$({script})")).unwrap().commands, std::slice::from_ref(&words));
        prop_assert_eq!(parse(&script), Some(ParsedScript { commands: vec![words], literal: vec![true], outputs: Vec::new(), plain: true }));
    }
}
